// Package negative holds the scenarios in which the SUT is given bad input.
package negative

import (
	"math"
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
)

// Outliers replaces one frame in ten, or as many as one in three where a short
// flight needs that to hold ten of them.
var Outliers = e2e.Scenario{
	ID:       "FT-N-01",
	Name:     "a frame from 350 m away adds at most 50 m of error",
	TracesTo: []string{"AC-3.1", "RESTRICT-CAM-1"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 11 * time.Second, Full: 8 * time.Minute},
	Budget:   2 * time.Minute,
	Run: func(t *e2e.T) {
		f := t.Flight()
		every := min(max(len(f.Frames)/11, flight.Heavy), flight.Medium)
		f, outliers, err := f.WithOutliers(t.Tiles(), flight.Outliers{Every: every, Seed: t.Rand().Uint64()})
		t.Must(err)
		outliers = slices.DeleteFunc(outliers, func(o flight.Replacement) bool { return o.Frame+2 >= len(f.Frames) })
		replay := t.Replay(f)
		fixes := replay.Fixes()

		var added, kept []float64
		for _, o := range outliers {
			before, after := fixes.During(replay.Frames(o.Frame-2, o.Frame)), fixes.During(replay.Frames(o.Frame, o.Frame+3))
			added = append(added, stats.Max(stats.Of(after, replay.Error))-stats.Min(stats.Of(before, replay.Error)))
			kept = append(kept, accuracyKept(before, after))
		}
		t.Measure("outliers", float64(len(outliers)), "", e2e.AtLeast(10))
		t.Measure("error_added", stats.Max(added), "m", e2e.AtMost(50))
		t.Measure("accuracy_kept", stats.Min(kept), "%", e2e.AtLeast(95))
		t.Measure("error_p80", stats.Percentile(stats.Of(fixes, replay.Error), 80), "m", e2e.AtMost(50))
	},
}

// accuracyKept compares the best accuracy claimed after an event with the best
// before it. Under 100 %, the SUT has become more certain.
func accuracyKept(before, after output.Fixes) float64 {
	was, is := stats.Min(before.Accuracies()), stats.Min(after.Accuracies())
	if was == is && was > 0 {
		return 100 // also when both are past what MSP can hold
	}
	return 100 * is / was
}

// BlackoutAndSpoof flies windows of 5, 15 and 35 s. A shorter flight has those
// that fit, and at the least one that is cut to fit.
var BlackoutAndSpoof = e2e.Scenario{
	ID:       "FT-N-04",
	Name:     "in a blackout with spoofed GPS, the SUT dead reckons and says so",
	TracesTo: []string{"AC-3.5", "AC-NEW-8"},
	Needs:    e2e.Flying | e2e.GroundStation,
	Length:   e2e.Length{Quick: 6 * time.Second, Full: 115 * time.Second},
	Budget:   2 * time.Minute,
	Run: func(t *e2e.T) {
		f, blackouts := spoofedFlight(t)
		replay := t.Replay(f)
		fixes, labels, alerts := t.Link().Fixes(), t.Labels(), t.GCS().Announcements("VISUAL_BLACKOUT_IMU_ONLY")

		var switched, deadReckoned, jumps, growth, alertRates, recovered []float64
		var blind output.Fixes
		for _, w := range blackouts {
			dark, settled := replay.Frames(w.First, w.Last+1), replay.Frames(w.First+2, w.Last+1)
			switched = append(switched, labels.Delay(output.DeadReckoned, dark))
			deadReckoned = append(deadReckoned, labels.Percent(output.DeadReckoned, settled))
			alertRates = append(alertRates, math.Round(10*settled.RateHz(alerts))/10)
			recovered = append(recovered, labels.Delay(output.Anchored, replay.Frames(w.Last+1, len(f.Frames))))
			growth = append(growth, stats.Min(fixes.During(replay.Frames(w.Last-1, w.Last+1)).Accuracies())-
				stats.Min(fixes.During(replay.Frames(w.First-2, w.First)).Accuracies()))
			// Each spoofed fix is 200 m or more from the truth, and from the one before.
			jumps = append(jumps, fixes.During(replay.Frames(w.First-1, w.Last+1)).Usable().LongestStep())
			blind = append(blind, fixes.During(settled).Usable()...)
		}
		understated := stats.Of(blind, func(fix output.Fix) float64 { return replay.Error(fix) / fix.AccuracyM })

		t.Measure("dead_reckoned_after", 1000*stats.Max(switched), "ms", e2e.AtMost(333)) // one frame is less than 400 ms
		t.Measure("dead_reckoned_in_blackout", stats.Min(deadReckoned), "%", e2e.AtLeast(100))
		t.Measure("blackout_fixes", float64(len(blind)), "", e2e.AtLeast(5))
		t.Measure("jump_under_spoof", stats.Max(jumps), "m", e2e.AtMost(100))
		t.Measure("accuracy_growth", stats.Min(growth), "m", e2e.AtLeast(0.1))
		t.Measure("error_over_accuracy_p95", stats.Percentile(understated, 95), "", e2e.AtMost(2))
		t.Measure("slowest_alert_rate", stats.Min(alertRates), "Hz", e2e.AtLeast(1))
		t.Measure("fastest_alert_rate", stats.Max(alertRates), "Hz", e2e.AtMost(2))
		t.Measure("anchored_after", stats.Max(recovered), "s", e2e.AtMost(15))
	},
}

func spoofedFlight(t *e2e.T) (flight.Flight, []flight.Window) {
	f, gap := t.Flight(), min(15*time.Second, t.Length()/6)
	var windows []flight.Window
	start := gap
	for i, length := range []time.Duration{5 * time.Second, 15 * time.Second, 35 * time.Second} {
		room := f.Length - start - gap
		if i > 0 && room < length {
			break
		}
		var window flight.Window
		var err error
		f, window, err = f.WithBlackout(flight.Blackout{Start: start, Length: min(length, room), Spoof: true, Seed: t.Rand().Uint64()})
		t.Must(err)
		windows, start = append(windows, window), start+length+gap
	}
	return f, windows
}

// StaleTiles flies the same ground twice, since a SUT that never anchors would
// pass the second flight for the wrong reason.
var StaleTiles = e2e.Scenario{
	ID:       "FT-N-05",
	Name:     "stale tiles never give satellite_anchored",
	TracesTo: []string{"AC-8.2", "AC-NEW-6"},
	Needs:    e2e.Flying | e2e.GroundStation,
	Length:   e2e.Length{Quick: 4 * time.Second, Full: 2 * time.Minute},
	Budget:   3 * time.Minute,
	Run: func(t *e2e.T) {
		f := t.FlightOf(t.Length() / 2)
		t.Step("fresh tiles", func() {
			replay := t.Replay(f)
			t.Measure("anchored_on_fresh_tiles", t.Labels().Percent(output.Anchored, replay.Span), "%", e2e.AtLeast(1))
		})
		t.Step("tiles 13 months old", func() {
			t.SUT().Stop()
			t.AgeTiles(13)
			restarted := time.Now()
			t.SUT().Start()
			replay := t.Replay(f)
			labels := t.Labels().Since(restarted)
			t.Measure("fixes_on_stale_tiles", float64(len(replay.Fixes())), "", e2e.AtLeast(5))
			t.Measure("labels_on_stale_tiles", float64(len(labels)), "", e2e.AtLeast(1))
			t.Measure("anchored_on_stale_tiles", labels.Percent(output.Anchored, stats.Span{From: restarted, To: replay.To}), "%", e2e.Exactly(0))
		})
	},
}
