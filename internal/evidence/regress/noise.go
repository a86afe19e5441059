package regress

import (
	"cmp"
	"math"
	"slices"

	"tierloop/internal/evidence/results"
)

func mean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// towards is how far a value has moved towards the nearer end of a limit.
func towards(limit results.Limit, from, to float64) float64 {
	margin := func(value float64) float64 {
		least := math.Inf(1)
		if limit.Min != nil {
			least = value - float64(*limit.Min)
		}
		if limit.Max != nil {
			least = min(least, float64(*limit.Max)-value)
		}
		return least
	}
	return margin(from) - margin(to)
}

// Changes that always matter, however wide the limit is.
var mattersByUnit = map[string]float64{"m": 2, "m/s": 0.5, "ms": 50, "%": 5, "deg": 2, "°": 2}

// defaultTolerance stands in for noise when there are too few samples to tell it.
// It is an eighth of the limit, up to what always matters in that unit, or 15 %
// of the baselines' mean if that is more.
func defaultTolerance(m results.Measurement, before []float64) float64 {
	tolerance := math.Abs(float64(*cmp.Or(m.Max, m.Min))) / 8
	if most, ok := mattersByUnit[m.Unit]; ok {
		tolerance = min(tolerance, most)
	}
	if m.Unit != "%" {
		tolerance = max(tolerance, 0.15*math.Abs(mean(before)))
	}
	return tolerance
}

// isCount reports whether a measurement moves in steps of one, so that one step may be chance.
func isCount(m results.Measurement, values []float64) bool {
	_, continuous := mattersByUnit[m.Unit]
	return !continuous && m.Unit != "s" && m.Unit != "Hz" && !slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) })
}

// Student's t that chance exceeds once in 1000, by degrees of freedom from 1.
var studentT = []float64{318.3, 22.33, 10.21, 7.173, 5.893, 5.208, 4.785, 4.501, 4.297, 4.144, 4.025}

// noise is how far the run's mean may lie from the baselines' by chance, and
// where that figure comes from. A few samples can only widen the default
// tolerance, to four standard errors; more of them can also halve it.
func noise(m results.Measurement, before, now []float64) (amount float64, source string) {
	tolerance := defaultTolerance(m, before)
	amount = tolerance
	if freedom := len(before) + len(now) - 2; freedom > 0 {
		squares := 0.0
		for _, side := range [][]float64{before, now} {
			middle := mean(side)
			for _, v := range side {
				squares += (v - middle) * (v - middle)
			}
		}
		standardError := math.Sqrt(squares / float64(freedom) * (1/float64(len(before)) + 1/float64(len(now))))
		amount = max(tolerance, 4*standardError)
		if freedom >= 4 {
			amount = min(amount, max(tolerance/2, studentT[min(freedom, len(studentT))-1]*standardError))
		}
	}
	source = "noise"
	if amount == tolerance {
		source = "default tolerance"
	}
	if isCount(m, slices.Concat(before, now)) {
		amount = max(amount, 1)
	}
	return amount, source
}
