// Package performance holds the scenarios about how soon the SUT answers.
package performance

import (
	"math"
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

// Latency is from a frame's appearing until its estimate reaches the flight
// controller. The FDR says which estimate that is; fix_age does not depend on it.
var Latency = e2e.Scenario{
	ID:       "NFT-PERF-01",
	Name:     "frame to fix takes at most 400 ms at p95, with at most 10 % dropped",
	TracesTo: []string{"AC-4.1"},
	Needs:    e2e.Flying | e2e.Bench | e2e.QuietMachine,
	Length:   e2e.Length{Quick: 9 * time.Second, Full: 330 * time.Second},
	Budget:   2 * time.Minute,
	Defines: map[string]string{
		"latency_p95":    "Time from a frame's appearing until its estimate is recorded and a fix is nearer to that than to the one before, at p95.",
		"frames_dropped": "Share of the frames that got no such answer.",
	},
	Run: func(t *e2e.T) {
		f := t.Fly(flight.Plan{Repeats: true})
		fixes := f.Fixes()
		frames := slices.DeleteFunc(f.Pictures(), func(s flight.Shown) bool { return s.Kind == flight.Missing })
		// The first eleventh warms up, and the last frames have too little time to be answered.
		first, end := max(len(frames)/11, 1), len(frames)-2
		if end-first < 20 {
			t.Abortf("%v of flight has %d frames to judge, want 20: give a longer --duration", t.Length(), max(end-first, 0))
		}
		t.SUT().Stop() // which flushes its FDR
		estimates, recorded := t.SUT().Estimates(), recordTimes(t, f)

		var latencies []e2e.Reading
		var before geo.Point
		for i, frame := range frames[:end] {
			estimate, made := estimates[frame.Number]
			if !made {
				continue
			}
			// The repeats of the estimate before it are not yet its answer.
			later := fixes.Since(frame.Due)
			answer := slices.IndexFunc(later, func(f output.Fix) bool { return geo.Distance(f.Point, estimate) <= geo.Distance(f.Point, before) })
			if answer >= 0 && i >= first {
				latency := max(later[answer].At.Sub(frame.Appeared), recorded[frame.Number].Sub(frame.Appeared), 0)
				latencies = append(latencies, e2e.Reading{At: frame.Appeared, Value: 1000 * latency.Seconds()})
			}
			before = estimate
		}

		p95 := t.Declare("latency_p95", "ms", e2e.AtMost(400))
		p95.Set(stats.Percentile(stats.Of(latencies, func(r e2e.Reading) float64 { return r.Value }), 95))
		t.Plot("latency", "ms", p95.Limit(), latencies)
		t.Measure("frames_dropped", 100*float64(end-first-len(latencies))/float64(end-first), "%", e2e.AtMost(10))
	},
}

// recordTimes says when each frame's first estimate was recorded, on the run's clock. A SUT
// that predicts is near an estimate before it has made it, so the fixes alone flatter it.
// Their GPS time gives the SUT's clock. Without that, or if the FDR has another, there are no times.
func recordTimes(t *e2e.T, f *e2e.Flown) map[int]time.Time {
	ahead := stats.Max(stats.Of(f.Fixes(), judge.ClockAhead))
	names, times := t.Env().Records, map[int]time.Time{}
	for _, record := range slices.Backward(t.SUT().Records(names.Estimate)) {
		if e, ok := names.Read(record); ok {
			times[e.Frame] = record.Time.Add(-time.Duration(ahead * float64(time.Second)))
		}
	}
	for _, frame := range f.Pictures() {
		if at, ok := times[frame.Number]; ok && at.Sub(frame.Due).Abs() < 10*time.Second {
			return times
		}
	}
	t.Notef("the FDR's clock is not that of the fixes' GPS time, so latency is judged by the fixes alone")
	return nil
}

// Streaming shows that estimates are not batched.
var Streaming = e2e.Scenario{
	ID:       "NFT-PERF-02",
	Name:     "fixes are at most 350 ms apart at p95, and never miss three frames in a row",
	TracesTo: []string{"AC-4.4"},
	Needs:    e2e.Flying | e2e.QuietMachine,
	Length:   e2e.Length{Quick: 4 * time.Second, Full: 5 * time.Minute},
	Budget:   2 * time.Minute,
	Defines: map[string]string{
		"gap_p95":         "Time between two usable fixes, at p95.",
		"missed_in_a_row": "Most frames that went by between two usable fixes, at 350 ms for each.",
	},
	Run: func(t *e2e.T) {
		f := t.Fly(flight.Plan{Repeats: true})
		gaps := f.Gaps(f.Fixes().Times())
		// The test plan's frames come at 3 Hz, and a faster camera asks for no faster output.
		const frameMS = 350
		t.Measure("gap_p95", 1000*stats.Percentile(gaps, 95), "ms", e2e.AtMost(frameMS))
		t.Measure("missed_in_a_row", max(math.Ceil(1000*stats.Max(gaps)/frameMS)-1, 0), "frames", e2e.AtMost(2))
	},
}

// ColdStart times ten starts, from the request to start until the first fix.
var ColdStart = e2e.Scenario{
	ID:       "NFT-PERF-03",
	Name:     "the first fix comes within 30 s of a cold start at p95, and 45 s at worst",
	TracesTo: []string{"AC-NEW-1"},
	Needs:    e2e.Flying | e2e.Bench,
	Budget:   12 * time.Minute,
	Defines: map[string]string{
		"first_fix_p95": "Time from the request to start until the first usable fix, at p95 of ten starts.",
		"first_fix_max": "The longest such time.",
		"starts":        "Starts that were timed.",
	},
	Run: func(t *e2e.T) {
		const starts = 10
		p95, worst := t.Declare("first_fix_p95", "s", e2e.AtMost(30)), t.Declare("first_fix_max", "s", e2e.AtMost(45))
		f := t.FlightOf(time.Second)
		var seconds []float64
		// The p95 of ten is their maximum, so one slow start settles it.
		for len(seconds) < starts && !(stats.Max(seconds) > e2e.Allowed(p95).Seconds()) {
			t.SUT().Kill()
			launched := t.Now()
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

// SpoofReaction has an event for each second of its length. Each has a newly
// started SUT, since one that has seen a spoof need not trust the GPS again.
var SpoofReaction = e2e.Scenario{
	ID:       "NFT-PERF-04",
	Name:     "a GPS that jumps is rejected within 600 ms at p95",
	TracesTo: []string{"AC-NEW-2"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 2 * time.Second, Full: 20 * time.Second},
	Budget:   15 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"rejected_after_p95": "Time from a GPS fix that is 200 to 500 m off until the SUT says that it rejects it, at p95.",
	},
	Run: func(t *e2e.T) {
		p95 := t.Declare("rejected_after_p95", "ms", e2e.AtMost(600))
		var times []float64
		for event := range max(t.Length()/time.Second, 1) {
			if event > 0 {
				t.SUT().Kill()
				t.SUT().Start()
			}
			// On whole seconds a frame and a row of telemetry fall together.
			spoof := flight.Fault{Kind: flight.Spoof, At: time.Duration(t.Rand().IntN(2)) * time.Second, OffsetM: 200 + 300*t.Rand().Float64(), BearingDeg: 360 * t.Rand().Float64()}
			f := t.Fly(flight.Plan{Length: spoof.At + e2e.Allowed(p95)/1000 + 500*time.Millisecond, Faults: []flight.Fault{spoof}})
			times = append(times, 1000*judge.FirstAfter(f.Faults[0].From, t.GCS().Announcements(t.Env().Texts.SpoofRejected)))
		}
		p95.Set(stats.Percentile(times, 95))
	},
}
