// Package performance holds the scenarios about how soon the SUT answers.
package performance

import (
	"math"
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/geo"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
)

// Latency is from a frame's appearing until its estimate reaches the flight
// controller. The FDR says which estimate that is; the times are the harness's.
var Latency = e2e.Scenario{
	ID:       "NFT-PERF-01",
	Name:     "frame to fix takes at most 400 ms at p95, with at most 10 % dropped",
	TracesTo: []string{"AC-4.1"},
	Needs:    e2e.Flying | e2e.Bench | e2e.QuietMachine,
	Length:   e2e.Length{Quick: 9 * time.Second, Full: 330 * time.Second},
	Budget:   2 * time.Minute,
	Run: func(t *e2e.T) {
		replay := t.Replay(t.FlightOf(t.Length()))
		fixes := replay.Fixes()
		t.SUT().Stop() // which flushes its FDR
		estimates := t.SUT().Estimates()

		// The first eleventh warms up, and the last frames have too little time to be answered.
		first, end := max(len(replay.Shown)/11, 1), len(replay.Shown)-2
		var latencies []e2e.Reading
		previous, _ := t.Link().Fixes().Held(replay.From)
		before := previous.Point
		for frame := range max(end, 0) {
			estimate, made := estimates[replay.FirstFrame+frame]
			if !made {
				continue
			}
			// The repeats of the estimate before it are not yet its answer.
			later := fixes.Since(replay.Due(frame))
			answer := slices.IndexFunc(later, func(f output.Fix) bool {
				return geo.Distance(f.Point, estimate) <= geo.Distance(f.Point, before)
			})
			if answer >= 0 && frame >= first {
				latency := max(later[answer].At.Sub(replay.Shown[frame]), 0)
				latencies = append(latencies, e2e.Reading{At: replay.Shown[frame], Value: 1000 * latency.Seconds()})
			}
			before = estimate
		}

		p95 := t.Declare("latency_p95", "ms", e2e.AtMost(400))
		p95.Set(stats.Percentile(stats.Of(latencies, func(r e2e.Reading) float64 { return r.Value }), 95))
		t.Plot("latency", "ms", p95.Limit(), latencies)
		t.Measure("frames", float64(end-first), "", e2e.AtLeast(20))
		t.Measure("frames_dropped", 100*float64(end-first-len(latencies))/float64(end-first), "%", e2e.AtMost(10))
	},
}

// Streaming shows that estimates are not batched.
var Streaming = e2e.Scenario{
	ID:       "NFT-PERF-02",
	Name:     "fixes are at most 350 ms apart at p95, and never miss three frames in a row",
	TracesTo: []string{"AC-4.4"},
	Needs:    e2e.Flying | e2e.QuietMachine,
	Length:   e2e.Length{Quick: 4 * time.Second, Full: 5 * time.Minute},
	Budget:   2 * time.Minute,
	Run: func(t *e2e.T) {
		replay := t.Replay(t.FlightOf(t.Length()))
		fixes := replay.Fixes()
		gaps := replay.Gaps(fixes.Times())
		t.Measure("fixes", float64(len(fixes)), "", e2e.AtLeast(10))
		t.Measure("gap_p95", 1000*stats.Percentile(gaps, 95), "ms", e2e.AtMost(350))
		t.Measure("missed_in_a_row", math.Max(math.Round(stats.Max(gaps)/e2e.FramePeriod.Seconds())-1, 0), "frames", e2e.AtMost(2))
	},
}

// ColdStart times ten starts, from the request to start until the first fix.
var ColdStart = e2e.Scenario{
	ID:       "NFT-PERF-03",
	Name:     "the first fix comes within 30 s of a cold start at p95, and 45 s at worst",
	TracesTo: []string{"AC-NEW-1"},
	Needs:    e2e.Flying | e2e.Bench,
	Budget:   12 * time.Minute,
	Run: func(t *e2e.T) {
		const starts = 10
		p95, worst := t.Declare("first_fix_p95", "s", e2e.AtMost(30)), t.Declare("first_fix_max", "s", e2e.AtMost(45))
		f := t.FlightOf(time.Second)
		var seconds []float64
		// The p95 of ten is their maximum, so one slow start settles it.
		for len(seconds) < starts && !(stats.Max(seconds) > e2e.Allowed(p95).Seconds()) {
			t.SUT().Kill()
			launched := time.Now()
			t.SUT().Launch()
			_, after := t.LeadIn(f, launched, e2e.Allowed(worst))
			seconds = append(seconds, after)
		}
		t.Logf("seconds to the first fix: %.3f", seconds)
		if p95.Set(stats.Percentile(seconds, 95)) {
			t.Measure("starts", float64(len(seconds)), "", e2e.AtLeast(starts))
		}
		worst.Set(stats.Max(seconds))
	},
}
