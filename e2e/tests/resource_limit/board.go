// Package resourcelimit holds the scenarios about memory, storage and heat.
package resourcelimit

import (
	"cmp"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

const fixRate = "Mean rate of the fixes, which shows that the SUT was at work."

// Memory is that of the whole board, which the GPU shares.
var Memory = e2e.Scenario{
	ID:       "NFT-LIM-01",
	Name:     "memory stays within 4.5 GiB at the median and 5 GiB at the peak, with no swap",
	TracesTo: []string{"AC-4.2", "RESTRICT-HW-1"},
	Needs:    e2e.Flying | e2e.Bench,
	Length:   e2e.Length{Quick: 6 * time.Second, Full: 330 * time.Second},
	Budget:   2 * time.Minute,
	Defines: map[string]string{
		"memory_median": "Median of the board's memory in use.",
		"memory_peak":   "The most of it that was in use.",
		"swap_growth":   "Largest rise of the swap in use over its lowest until then.",
		"fix_rate":      fixRate,
	},
	Run: func(t *e2e.T) {
		samples := underLoad(t)
		memory := readings(t, samples, "memory", "GiB", func(s e2e.Sample) *float64 { return s.MemoryBytes }, judge.Gibibyte)
		swap := readings(t, samples, "swap", "MiB", func(s e2e.Sample) *float64 { return s.SwapBytes }, 1<<20)
		t.Measure("memory_median", stats.Percentile(memory, 50), "GiB", e2e.AtMost(4.5))
		t.Measure("memory_peak", stats.Max(memory), "GiB", e2e.AtMost(5))
		growth, lowest := 0.0, swap[0]
		for _, used := range swap {
			growth, lowest = max(growth, used-lowest), min(lowest, used)
		}
		t.Measure("swap_growth", growth, "MiB", e2e.AtMost(0))
		t.Check("no_oom_kill", !t.SUT().Health().OOMKilled, "the kernel killed a process of the SUT's for memory")
	},
}

// Thermal is at room temperature. The limits are 5 °C under the throttle points.
var Thermal = e2e.Scenario{
	ID:       "NFT-LIM-04",
	Name:     "the board does not throttle, and stays 5 °C below that at p99",
	TracesTo: []string{"AC-NEW-5", "RESTRICT-HW-2"},
	Needs:    e2e.Flying | e2e.Bench,
	Length:   e2e.Length{Quick: 6 * time.Second, Full: 30 * time.Minute},
	Budget:   2 * time.Minute,
	Defines: map[string]string{
		"cpu_temp_p99": "The CPU's temperature at p99.",
		"soc_temp_p99": "That of the SoC or, on a board with no such sensor, of the hottest.",
		"throttled":    "Samples in which the board was throttled.",
		"fix_rate":     fixRate,
	},
	Run: func(t *e2e.T) {
		samples := underLoad(t)
		cpu := readings(t, samples, "cpu_temp", "°C", func(s e2e.Sample) *float64 { return s.CPUTempC }, 1)
		soc := readings(t, samples, "soc_temp", "°C", func(s e2e.Sample) *float64 { return cmp.Or(s.SoCTempC, s.MaxTempC) }, 1)
		t.Measure("cpu_temp_p99", stats.Percentile(cpu, 99), "°C", e2e.AtMost(92))
		t.Measure("soc_temp_p99", stats.Percentile(soc, 99), "°C", e2e.AtMost(90))
		enough(t, "throttle", stats.Count(samples, func(s e2e.Sample) bool { return s.Throttled != nil }))
		t.Measure("throttled", stats.Count(samples, func(s e2e.Sample) bool { return s.Throttled != nil && *s.Throttled }), "samples", e2e.Exactly(0))
	},
}

// underLoad flies, shows that the SUT was at work, and returns the samples of that time.
func underLoad(t *e2e.T) []e2e.Sample {
	f := t.Fly(flight.Plan{Repeats: true})
	t.Measure("fix_rate", f.RateHz(t.Link().During(f.Span).Times()), "Hz", e2e.AtLeast(1))
	var samples []e2e.Sample
	for _, sample := range t.SUT().Samples() {
		if f.Contains(sample.At) {
			samples = append(samples, sample)
		}
	}
	return samples
}

// readings takes one field from the samples that have it, and plots it.
func readings(t *e2e.T, samples []e2e.Sample, name, unit string, field func(e2e.Sample) *float64, per float64) (values []float64) {
	var plot []e2e.Reading
	for _, sample := range samples {
		if value := field(sample); value != nil {
			values, plot = append(values, *value/per), append(plot, e2e.Reading{At: sample.At, Value: *value / per})
		}
	}
	t.Plot(name, unit, e2e.Unlimited(), plot)
	enough(t, name, float64(len(values)))
	return values
}

// enough wants at least half of the samples that one a second would give.
func enough(t *e2e.T, name string, samples float64) {
	if want := max(3, float64(t.Length()/time.Second/2)); samples < want {
		t.Abortf("the bench gave %.0f readings of %s in %v, want %.0f", samples, name, t.Length(), want)
	}
}
