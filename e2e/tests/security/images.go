package security

import (
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

// MalformedImages exercises the decoder's error paths. It carries no exploit,
// and does not stand in for fuzzing under a sanitizer.
var MalformedImages = e2e.Scenario{
	ID:       "NFT-SEC-04",
	Name:     "malformed JPEG and JPEG 2000 frames neither crash nor stall the SUT",
	TracesTo: []string{"RESTRICT-CVE-1"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 3 * time.Second, Full: time.Minute},
	Budget:   2 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"restarts":             "Starts of the SUT that the harness did not ask for.",
		"anchored_after":       "Time from the last malformed frame until a usable fix that is called anchored.",
		"error_afterwards_p80": "Distance from the true track that 80 % of the fixes after that frame stay within.",
	},
	Run: func(t *e2e.T) {
		anchored := t.Declare("anchored_after", "s", e2e.AtMost(15))
		each := time.Duration(len(flight.BadImages(0))+1) * t.Env().FramePeriod
		f := judge.FlyThrough(t, e2e.Allowed(anchored), flight.Fault{Kind: flight.MalformedFrames, For: max(t.Length(), each)})
		after, health := f.Fixes().Since(f.Faults[0].To), t.SUT().Health()
		t.Check("still_running", health.Running, "it exited with status %d", health.ExitCode)
		t.Measure("restarts", float64(health.Restarts), "", e2e.Exactly(0))
		anchored.Set(judge.FirstAfter(f.Faults[0].To, after.Where(judge.Anchored).Times()))
		t.Measure("error_afterwards_p80", stats.Percentile(judge.TrackErrors(after), 80), "m", e2e.AtMost(50))
	},
}
