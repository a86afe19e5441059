package stats

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestPercentile(t *testing.T) {
	values := []float64{10, 9, 8, 7, 6, 5, 4, 3, 2, math.Inf(1)}
	for p, want := range map[float64]float64{0: 2, 10: 2, 11: 3, 50: 6, 90: 10, 95: math.Inf(1)} {
		if got := Percentile(values, p); got != want {
			t.Errorf("p%v is %v, want %v", p, got, want)
		}
	}
	if values[0] != 10 {
		t.Error("the values were reordered")
	}
}

func TestNothingPassesForLackOfData(t *testing.T) {
	for name, got := range map[string]float64{
		"Max": Max(nil), "Min": Min(nil), "Percent": Percent(nil, func(int) bool { return true }),
		"Max with a NaN": Max([]float64{1, math.NaN(), 2}),
	} {
		if !math.IsNaN(got) {
			t.Errorf("%s is %v, want NaN", name, got)
		}
	}
}

var zero = time.Unix(1e9, 0)

func at(seconds float64) time.Time { return zero.Add(time.Duration(seconds * float64(time.Second))) }

func stream(from, to, hz float64) (times []time.Time) {
	for n := 0.0; from+n/hz < to; n++ {
		times = append(times, at(from+n/hz))
	}
	return times
}

func TestRateOfASteadyStreamIgnoresItsPhase(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		hz, span := 1+9*random.Float64(), Span{at(0), at(3 + random.Float64())}
		if got := span.RateHz(stream(-1-random.Float64(), 6, hz)); math.Abs(got-hz) > 1e-6 {
			t.Fatalf("%v Hz, want %v", got, hz)
		}
	}
}

func TestSilenceShows(t *testing.T) {
	span := Span{at(0), at(10)}
	for name, c := range map[string]struct {
		times    []time.Time
		hz, wait float64
	}{
		"stops early": {stream(0, 2, 5), 1, 8.2},
		"starts late": {stream(8, 10, 5), 1, 8},
		"one burst":   {stream(5, 5.01, 1000), 1, 5},
		"one event":   {[]time.Time{at(4)}, 0, 6},
		"none":        {stream(10, 20, 5), 0, 10},
	} {
		if hz, wait := span.RateHz(c.times), Max(span.Gaps(c.times)); math.Abs(hz-c.hz) > 0.11 || math.Abs(wait-c.wait) > 0.01 {
			t.Errorf("%s: %v Hz with a gap of %v s, want %v and %v", name, hz, wait, c.hz, c.wait)
		}
	}
}
