package positive

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

const (
	timePerStill  = 5 * time.Second
	settleTime    = 500 * time.Millisecond // for a SUT that smooths its output
	plannedStills = 60
)

// StillAccuracy ends early, when quick, only for a SUT that has missed none. So
// a quick run never fails a SUT that the whole set would pass.
var StillAccuracy = e2e.Scenario{
	ID:       "FT-P-01",
	Name:     "stills are located: 80 % within 50 m, 50 % within 20 m",
	TracesTo: []string{"AC-1.1", "AC-1.2"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 12 * timePerStill, Full: plannedStills * timePerStill},
	Budget:   7 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"within_50m": "Share of the stills that the SUT located within 50 m, in 5 s each; a position that it only held does not count.",
		"within_20m": "The same share within 20 m.",
	},
	Run: func(t *e2e.T) {
		all := stills(t, plannedStills)
		atLeast := len(all)
		if t.Shortened() {
			atLeast = int(t.Length() / timePerStill)
		}
		errors := stats.Of(locate(t, all, atLeast), func(a answer) float64 { return a.errorM })
		t.Measure("within_50m", judge.Within(errors, 50), "%", e2e.AtLeast(80))
		t.Measure("within_20m", judge.Within(errors, 20), "%", e2e.AtLeast(50))
	},
}

// Retrieval shows a still for each 5 s of its length.
var Retrieval = e2e.Scenario{
	ID:       "FT-P-19",
	Name:     "for each still, one of the ten best tiles is within 100 m",
	TracesTo: []string{"AC-8.6", "AC-2.1b"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 4 * timePerStill, Full: plannedStills * timePerStill},
	Budget:   2 * time.Minute,
	Stepped:  true,
	Settings: []string{"sut.fdr.candidates_field"},
	Defines: map[string]string{
		"retrieved": "Share of the stills for which the first ten candidates of one of their estimates in the FDR include a tile within 100 m of the truth.",
	},
	Run: func(t *e2e.T) {
		count := max(int(t.Length()/timePerStill), 2)
		all := stills(t, count)
		answers := locate(t, all[:min(count+1, len(all))], count)
		t.SUT().Stop() // which flushes its FDR
		names := t.Env().Records
		estimates := t.SUT().Positions(names.Estimate)
		t.Measure("retrieved", stats.Percent(answers, func(a answer) bool {
			return slices.ContainsFunc(estimates, func(e e2e.Estimate) bool {
				var candidates [][2]float64
				return a.firstFrame <= e.Frame && e.Frame < a.firstFrame+a.frames && json.Unmarshal(e.Fields[names.CandidatesField], &candidates) == nil &&
					slices.ContainsFunc(candidates[:min(len(candidates), 10)], func(c [2]float64) bool {
						return geo.Distance(geo.Point{Lat: c[0], Lon: c[1]}, a.truth) <= 100
					})
			})
		}), "%", e2e.AtLeast(100))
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
	Stepped:  true,
	Defines: map[string]string{
		"worst_error":          "The larger error of the two stills whose scene has changed.",
		"scene_change_matches": "Records in which the SUT says that it matched a changed scene; it is only the SUT's word.",
	},
	Run: func(t *e2e.T) {
		all := stills(t, 3)
		answers := locate(t, []flight.Still{all[2], all[1], all[0]}, 2)
		t.Measure("worst_error", max(answers[0].errorM, answers[1].errorM), "m", e2e.AtMost(100))
		t.SUT().Stop() // which flushes its FDR
		t.Measure("scene_change_matches", float64(len(t.SUT().Records(t.Env().Records.SceneChange))), "", e2e.AtLeast(2))
	},
}

func stills(t *e2e.T, atLeast int) []flight.Still {
	all := t.Stills()
	if len(all) < atLeast {
		t.Abortf("the input data has %d stills, and the scenario needs %d", len(all), atLeast)
	}
	return all
}

// answer is what the SUT made of one still.
type answer struct {
	truth              geo.Point
	errorM             float64 // Never without an answer
	firstFrame, frames int
}

// locate starts the SUT over the first still, and shows it each of the others.
// A fix does not name its frame, so the answer is the one that the SUT gives half
// a second after it first comes within 20 m, or else when the time is up.
// It stops after atLeast answers if they are all within those 20 m.
func locate(t *e2e.T, stills []flight.Still, atLeast int) (answers []answer) {
	var level *flight.Row
	over := func(still flight.Still) flight.Flight {
		if still.Pose == nil && level == nil {
			level = new(t.FlightOf(time.Second).ColdBoot())
			level.RollDeg, level.PitchDeg = 0, 0
			t.Notef("the stills have no poses, so the SUT is told that each is level, at the flight's first height and heading")
		}
		pose := cmp.Or(still.Pose, level).AtRest()
		pose.Position = still.Position
		return e2e.Hover(pose, still.Frame(0), timePerStill+settleTime)
	}
	held := t.Prime(over(stills[0])).Point
	var truth, estimates []geo.Point
	var table strings.Builder
	table.WriteString("still,true_lat,true_lon,lat,lon,error_m\n")
	for _, still := range stills[1:] {
		// A SUT that stays where it was has not located the still, however near that is.
		moved := func(f output.Fix) bool { return geo.Distance(f.Point, held) >= geo.Distance(still.Position, held)/2 }
		shown := t.Play(over(still))
		if _, near := t.Link().AwaitFix(shown.From, timePerStill, func(f output.Fix) bool { return moved(f) && geo.Distance(f.Point, still.Position) <= 20 }); near {
			t.Sleep(settleTime)
		}
		shown.Stop()

		a, given := answer{still.Position, e2e.Never, shown.FirstFrame, len(shown.Shown)}, ",,"
		if fixes := shown.Fixes(); len(fixes) > 0 {
			last := fixes[len(fixes)-1]
			if moved(last) {
				a.errorM = geo.Distance(last.Point, still.Position)
				estimates, given = append(estimates, last.Point), fmt.Sprintf("%.7f,%.7f,%.2f", last.Lat, last.Lon, a.errorM)
			}
			held = last.Point
		}
		answers, truth = append(answers, a), append(truth, still.Position)
		fmt.Fprintf(&table, "\"%s\",%.7f,%.7f,%s\n", strings.ReplaceAll(still.Name, `"`, `""`), still.Position.Lat, still.Position.Lon, given)
		if len(answers) >= atLeast && !slices.ContainsFunc(answers, func(a answer) bool { return a.errorM > 20 }) {
			break
		}
	}
	t.PlotTrack(truth, estimates)
	t.Attach("stills.csv", []byte(table.String()))
	return answers
}
