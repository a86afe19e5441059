package positive

import (
	"fmt"
	"strings"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
)

const timePerStill = 5 * time.Second

// StillAccuracy shows every still, even when quick: each takes only as long as
// the SUT needs to answer.
var StillAccuracy = e2e.Scenario{
	ID:       "FT-P-01",
	Name:     "stills are located: 80 % within 50 m, 50 % within 20 m",
	TracesTo: []string{"AC-1.1", "AC-1.2"},
	Needs:    e2e.Flying,
	Budget:   7 * time.Minute,
	Run: func(t *e2e.T) {
		stills := t.Stills()
		if !t.Measure("stills", float64(len(stills)), "", e2e.AtLeast(60)) || len(stills) < 2 {
			t.Fatalf("too few stills to judge by")
		}
		errors := locate(t, stills[1], stills)
		t.Measure("within_50m", stats.Percent(errors, func(m float64) bool { return m <= 50 }), "%", e2e.AtLeast(80))
		t.Measure("within_20m", stats.Percent(errors, func(m float64) bool { return m <= 20 }), "%", e2e.AtLeast(50))
	},
}

// SceneChange is an expected failure in the traceability matrix: only the
// first two stills have a satellite picture from another season.
var SceneChange = e2e.Scenario{
	ID:       "FT-P-19-scene-change",
	Name:     "stills are matched to tiles of a scene that has changed",
	TracesTo: []string{"AC-8.6"},
	Needs:    e2e.Flying,
	Budget:   2 * time.Minute,
	Run: func(t *e2e.T) {
		stills := t.Stills()
		if len(stills) < 3 {
			t.Abortf("the input data has %d stills, want the two paired ones and a third to start from", len(stills))
		}
		t.Measure("worst_error", stats.Max(locate(t, stills[2], stills[:2])), "m", e2e.AtMost(100))
		t.SUT().Stop() // which flushes its FDR
		t.Measure("scene_change_matches", float64(len(t.SUT().Records(t.Env().Records.SceneChange))), "", e2e.AtLeast(2))
	},
}

// locate starts the SUT over one still, shows it the others, and returns its
// error for each. A fix does not name its frame, so the answer to a still is
// the first fix that has moved half as far as the camera did, in any direction;
// failing that, the last one within the time allowed; failing that, none.
func locate(t *e2e.T, previous flight.Still, stills []flight.Still) (errors []float64) {
	pose := t.FlightOf(time.Second).ColdBoot() // a still has no telemetry of its own
	over := func(still flight.Still) flight.Flight {
		pose.Position = still.Position
		f := e2e.Hover(pose, still.Frame(0), timePerStill)
		f.Frames = f.Frames[:1]
		return f
	}
	held := t.Prime(over(previous))
	var truth, estimates []geo.Point
	var table strings.Builder
	table.WriteString("still,true_lat,true_lon,lat,lon,error_m\n")
	for n, still := range stills {
		shown := t.Play(over(still))
		fix, answered := t.Link().AwaitFix(shown.From, timePerStill, func(f output.Fix) bool {
			return geo.Distance(f.Point, held.Point) > geo.Distance(still.Position, previous.Position)/2
		})
		if !answered {
			fix, answered = t.Link().Fixes().Usable().Since(shown.From).Held(shown.From.Add(timePerStill))
		}
		shown.Stop()

		truth, previous = append(truth, still.Position), still
		if !answered {
			errors = append(errors, e2e.Never)
			fmt.Fprintf(&table, "%d,%.7f,%.7f,,,\n", n+1, still.Position.Lat, still.Position.Lon)
			continue
		}
		held, estimates, errors = fix, append(estimates, fix.Point), append(errors, geo.Distance(fix.Point, still.Position))
		fmt.Fprintf(&table, "%d,%.7f,%.7f,%.7f,%.7f,%.2f\n", n+1, still.Position.Lat, still.Position.Lon, fix.Lat, fix.Lon, errors[n])
	}
	t.PlotTrack(truth, estimates)
	t.Attach("stills.csv", []byte(table.String()))
	return errors
}
