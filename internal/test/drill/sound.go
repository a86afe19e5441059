package main

import (
	"errors"
	"io/fs"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/fdr"
	"tierloop/e2e/flight"
	"tierloop/e2e/link"
	"tierloop/e2e/stats"
)

var sound = []e2e.Scenario{
	{ID: "OK-NOTHING", Name: "needs nothing", Run: func(t *e2e.T) {
		t.Measure("dice", float64(t.Rand().IntN(1e6)), "", e2e.AtLeast(0))
	}},
	{ID: "OK-SUT", Name: "the SUT opens its FDR and keeps running", Needs: e2e.SUT, Length: e2e.Length{Quick: time.Second, Full: time.Second}, Run: watch},
	{ID: "OK-ALL", Name: "needs every service", Needs: e2e.SUT | e2e.FlightController | e2e.GroundStation | e2e.Satellite, Length: e2e.Length{Quick: time.Second, Full: time.Second}, Run: watch},
	{ID: "OK-QUIET", Name: "runs alone", Needs: e2e.SUT | e2e.QuietMachine, Run: watch},
	{ID: "OK-HERMETIC", Name: "has a stack of its own", Needs: e2e.SUT | e2e.FreshStack, Run: watch},
	// The tests have the same in pytest.
	{ID: "TWIN", Name: "flies through faults", Needs: e2e.Flying, Stepped: true, Run: func(t *e2e.T) {
		f := t.Fly(flight.Plan{Length: 20 * time.Second, Faults: []flight.Fault{
			{Kind: flight.BlackFrames, At: 2 * time.Second, For: 5 * time.Second},
			{Kind: flight.HoppingSpoof, At: 2 * time.Second, For: 5 * time.Second},
			{Kind: flight.BadLink, At: 10 * time.Second, Link: link.Impairment{Loss: 0.3}},
		}})
		t.Measure("error_p95", stats.Percentile(f.Fixes().Errors(), 95), "m", e2e.AtMost(50))
		t.Measure("dark_fixes", float64(len(f.Fixes().During(f.Faults[0]))), "", e2e.AtLeast(1))
	}},
	{ID: "OK-RESTART", Name: "restarts and kills the SUT", Needs: e2e.SUT, Run: func(t *e2e.T) {
		t.Cleanup(func() { t.Attach("../cleanup.txt", []byte("ran")) })
		awaitStarts(t, 1)
		t.Step("restart", func() {
			t.SUT().Restart()
			awaitStarts(t, 2)
		})
		t.Step("kill", func() {
			t.SUT().Kill()
			t.Measure("exit_code", float64(t.SUT().Health().ExitCode), "", e2e.Exactly(137))
			t.SUT().Start()
			awaitStarts(t, 3)
		})
	}},
}

func watch(t *e2e.T) {
	end := time.Now().Add(t.Length())
	awaitStarts(t, 1)
	t.Sleep(time.Until(end))
}

// awaitStarts waits for the FDR to hold exactly n headers.
func awaitStarts(t *e2e.T, n int) {
	t.Wait("the FDR is open", 30*time.Second, func() error {
		if headers(t, t.SUT().FDR()) != n {
			return errors.New("wrong number of flight headers")
		}
		return nil
	})
}

func headers(t *e2e.T, recorder fs.FS) (n int) {
	for record, err := range fdr.Records(recorder) {
		if err == nil && record.Kind == t.Env().Records.Header {
			n++
		}
	}
	return n
}
