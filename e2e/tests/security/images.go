package security

import (
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/stats"
)

// MalformedImages exercises the decoder's error paths. It carries no exploit,
// and does not stand in for fuzzing under a sanitizer.
var MalformedImages = e2e.Scenario{
	ID:       "NFT-SEC-04",
	Name:     "malformed JPEG and JPEG 2000 frames neither crash nor stall the SUT",
	TracesTo: []string{"RESTRICT-CVE-1"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 5 * time.Second, Full: time.Minute},
	Budget:   2 * time.Minute,
	Run: func(t *e2e.T) {
		f, images := t.Flight(), flight.BadImages(t.Rand().Uint64())
		if len(f.Frames) < len(images)+3 {
			t.Abortf("a flight of %v has too few frames to go between %d malformed ones: give a longer --duration", f.Length, len(images))
		}
		for i, image := range images { // each half way between two good frames
			f.Frames = slices.Insert(f.Frames, 2*i+1, image.Frame((f.Frames[2*i].At+f.Frames[2*i+1].At)/2))
		}
		replay := t.Replay(f)
		after := replay.Fixes().During(replay.Frames(2*len(images), len(f.Frames)))

		health := t.SUT().Health()
		t.Check("still_running", health.Running, "it exited with status %d", health.ExitCode)
		t.Measure("restarts", float64(health.Restarts), "", e2e.Exactly(0))
		t.Measure("fixes_afterwards", float64(len(after)), "", e2e.AtLeast(3))
		t.Measure("error_afterwards_p80", stats.Percentile(stats.Of(after, replay.Error), 80), "m", e2e.AtMost(50))
	},
}
