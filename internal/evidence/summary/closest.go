package summary

import (
	"math"

	"tierloop/internal/evidence/results"
)

// Closest returns the measurement of a passing row that came closest to its limit.
func Closest(row *results.Row) (closest results.Measurement, ok bool) {
	most := 0.0
	for _, m := range row.Measurements {
		if share := Used(m); row.Result == results.Pass && share > most {
			closest, most = m, share
		}
	}
	return closest, most > 0
}

// Used is the share of its limit that a measurement takes up: 1 at the limit,
// and more beyond it. It is NaN for a limit that leaves no room to measure in,
// such as "exactly 0" or "at least 100 %".
func Used(m results.Measurement) float64 {
	if m.Value == nil {
		return math.NaN()
	}
	value := float64(*m.Value)
	switch {
	case m.Min != nil && m.Max != nil && *m.Min < *m.Max:
		return math.Abs(2*value-float64(*m.Min+*m.Max)) / float64(*m.Max-*m.Min)
	case m.Min == nil && m.Max != nil && *m.Max > 0:
		return value / float64(*m.Max)
	case m.Max != nil || m.Min == nil || *m.Min <= 0:
		return math.NaN()
	case m.Unit == "%" && *m.Min < 100 && value <= 100:
		return (100 - value) / float64(100-*m.Min)
	case m.Unit == "%" && value == 100, m.Unit == "" && value == float64(*m.Min): // all there is, or a code such as fix type 3
		return math.NaN()
	}
	return float64(*m.Min) / max(value, 0)
}
