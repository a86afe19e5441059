package run

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/stats"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

// flying is a stepped scenario of 12 s.
func flying(id string, run func(*e2e.T)) e2e.Scenario {
	return e2e.Scenario{ID: id, Name: id, Needs: e2e.Flying, Stepped: true, Length: e2e.Length{Quick: 12 * time.Second}, Budget: 3 * time.Minute, Run: run}
}

func accurate(t *e2e.T, f *e2e.Flown) {
	t.Measure("error_p80", stats.Percentile(f.Fixes().Errors(), 80), "m", e2e.AtMost(10))
}

func want(t *testing.T, row results.Row, result results.Result, parts ...string) {
	t.Helper()
	if row.Result != result {
		t.Errorf("%s is %s, want %s: %s", row.Label(), row.Result, result, row.Message)
	}
	for _, part := range parts {
		if !strings.Contains(row.Message, part) {
			t.Errorf("%s says %q, want %q in it", row.Label(), row.Message, part)
		}
	}
}

func TestEveryKindOfFlightJudgesASoundSUT(t *testing.T) {
	loop := flying("LOOP", func(t *e2e.T) {
		track := t.Fly(flight.Plan{}).Track()
		t.Measure("estimate_error", stats.Max(stats.Of(track, func(s flight.Sample) float64 { return s.EstimateErrorM })), "m", e2e.AtMost(12))
	})
	loop.Needs = e2e.ClosedLoop
	scenarios := []e2e.Scenario{
		flying("FLY", func(t *e2e.T) { accurate(t, t.Fly(flight.Plan{Demanding: true})) }),
		flying("REPLAY", func(t *e2e.T) { accurate(t, &t.Replay(t.Flight()).Flown) }),
		loop,
	}
	rows, _ := runLocally(t, scenarios, "run.fc_adapter=ardupilot,inav", "run.pattern=FLY or REPLAY or LOOP")
	for _, row := range rows {
		want(t, row, results.Pass)
	}
}

func TestPerFixErrorsEqualThoseComputedInPython(t *testing.T) {
	python := testenv.Tool(t, "python3")
	fly := flying("FLY", func(t *e2e.T) { accurate(t, t.Fly(flight.Plan{})) })
	rows, dir := runLocally(t, []e2e.Scenario{fly}, "run.pattern=FLY", "sut.defects=roll-inverted") // for errors of every size
	out, err := exec.Command(python, "testdata/errors.py", filepath.Join(dir, rows[0].Dir())).CombinedOutput()
	var fixes int
	var position, altitude, velocity float64
	if _, scanErr := fmt.Sscan(string(out), &fixes, &position, &altitude, &velocity); err != nil || scanErr != nil || fixes < 50 || position > 0.02 || altitude > 0.02 || velocity > 0.3 {
		t.Errorf("%v: fixes, and the largest differences in position, altitude and velocity error: %s", err, out)
	}
}

// iNav is polled, so the answer of a flight's last moment would otherwise stand until the next flight.
func TestASpoofEndsWithItsFlight(t *testing.T) {
	twice := flying("TWICE", func(t *e2e.T) {
		t.Fly(flight.Plan{Length: time.Second, Faults: []flight.Fault{{Kind: flight.Spoof, OffsetM: 450}}})
		t.SUT().Kill()
		t.SUT().Start()
		t.Sleep(time.Second)
		accurate(t, t.Fly(flight.Plan{Length: 2 * time.Second}))
	})
	rows, _ := runLocally(t, []e2e.Scenario{twice}, "run.fc_adapter=ardupilot,inav", "run.pattern=TWICE")
	for _, row := range rows {
		want(t, row, results.Pass)
	}
}

func TestAPredictedFrameShowsWhereTheAircraftTrulyIsAtItsTime(t *testing.T) {
	loop := flying("LOOP", func(t *e2e.T) {
		f := hop(t)
		track, frames := f.Track(), f.Pictures()
		var errors []float64
		for _, frame := range frames {
			i := slices.IndexFunc(track, func(s flight.Sample) bool { return s.At.After(frame.Captured) })
			if i > 0 {
				from, to := track[i-1], track[i]
				share := float64(frame.Captured.Sub(from.At)) / float64(to.At.Sub(from.At))
				truth := geo.Offset(from.Truth.Position, geo.Bearing(from.Truth.Position, to.Truth.Position), share*geo.Distance(from.Truth.Position, to.Truth.Position))
				errors = append(errors, geo.Distance(truth, frame.Position))
			}
		}
		t.Measure("pose_error", stats.Max(errors), "m", e2e.AtMost(0.1)) // 5 ms of flight
	})
	loop.Needs = e2e.ClosedLoop
	row, _ := only(t, loop, "run.clock=wall", "run.fc_adapter=ardupilot")
	want(t, row, results.Pass)
}
