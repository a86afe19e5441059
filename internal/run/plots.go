package run

import (
	"time"

	"tierloop/internal/api"
	"tierloop/internal/api/sut"
	"tierloop/internal/evidence/results"
)

// plotSamples draws the SUT's memory and temperature in its row.
func (a *attempt) plotSamples(since time.Time) {
	if a.sut == nil {
		return
	}
	samples := a.stack.host.Samples()
	for _, kind := range []struct {
		title, unit string
		per         float64
		value       func(sut.Sample) *float64
	}{
		{"SUT memory", "MiB", 1 << 20, func(s sut.Sample) *float64 { return s.MemoryBytes }},
		{"hottest sensor", "°C", 1, func(s sut.Sample) *float64 { return s.MaxTempC }},
	} {
		series := results.Series{Name: kind.title}
		for _, sample := range samples {
			if value := kind.value(sample); value != nil {
				series.Points = append(series.Points, results.Point{results.Number(sample.At.Sub(since).Seconds()), results.Number(*value / kind.per)})
			}
		}
		if len(series.Points) > 1 {
			a.outcome.Record(api.Finding{Event: api.Event{Plot: &results.Plot{Title: kind.title, Unit: kind.unit, Series: []results.Series{series}}}})
		}
	}
}
