// Package resilience holds the scenarios in which the SUT must recover.
package resilience

import (
	"time"

	"tierloop/e2e"
	"tierloop/e2e/stats"
)

// Restart cuts the SUT's power after two fifths of the flight. The flight then
// waits for it, and the flight controller tells it the pose there, as one that
// had coasted on its IMU would.
var Restart = e2e.Scenario{
	ID:       "NFT-RES-02",
	Name:     "after a restart in flight, the SUT is back within 30 s and 100 m",
	TracesTo: []string{"AC-5.3"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 8 * time.Second, Full: 5 * time.Minute},
	Budget:   3 * time.Minute,
	Run: func(t *e2e.T) {
		f := t.Flight()
		// Whole seconds, on which a frame and a row fall together. A short flight
		// needs most of its length to get 100 m away from that pose.
		cut := max(f.Length*2/5, time.Second).Truncate(time.Second)
		if f.Length < 10*time.Second {
			cut = time.Second
		}
		before, after := f.Cut(cut), f.Slice(cut, f.Length)
		if len(after.Frames) == 0 {
			t.Abortf("a flight of %v has nothing after the restart: give a longer --duration", f.Length)
		}
		t.Replay(before)

		t.SUT().Kill()
		back, killed := t.Declare("recovery_time", "s", e2e.AtMost(30)), time.Now()
		t.SUT().Launch()
		if _, seconds := t.LeadIn(after, killed, e2e.Allowed(back)); !back.Set(seconds) {
			return
		}
		replay := t.Replay(after)
		fixes := t.Link().Fixes().Since(killed).Usable()
		t.Measure("fixes_after_restart", float64(len(replay.Fixes())), "", e2e.AtLeast(10))
		t.Measure("error_after_restart", stats.Max(stats.Of(fixes, replay.Error)), "m", e2e.AtMost(100))
	},
}
