package fixcheck

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/output"
)

// circling is at 20 m/s on a circle of 100 m, and rises and falls by 8 m.
func circling(at time.Duration) flight.State {
	sin, cos := math.Sincos(at.Seconds() / 5)
	rise, climb := math.Sincos(at.Seconds() / 8)
	return flight.State{
		At: at, Position: Moved(geo.Point{Lat: -33, Lon: 179.9995}, 100*sin, -100*cos), AltM: 240 + 8*rise,
		Velocity: [3]float64{20 * cos, 20 * sin, -climb},
	}
}

func TestEachFieldIsJudged(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		age    time.Duration
		change func(*output.Fix)
		failed []string
		hint   string
	}{
		"right":               {},
		"as old as it may be": {age: 500 * time.Millisecond},
		"noisy, and says so": {change: func(f *output.Fix) {
			f.Point, f.AccuracyM = Moved(f.Point, 10*random.NormFloat64(), 10*random.NormFloat64()), 14
			f.AltM, f.Velocity[2] = f.AltM+5*random.NormFloat64(), f.Velocity[2]+0.8*random.NormFloat64()
		}},
		"nothing but a position": {change: func(f *output.Fix) {
			nan := math.NaN()
			f.AltM, f.AccuracyM, f.Velocity = nan, nan, [3]float64{nan, nan, nan}
		}},
		"too old":        {age: 800 * time.Millisecond, failed: []string{"fix_age"}},
		"feet":           {change: func(f *output.Fix) { f.AltM /= 0.3048 }, failed: []string{"fix_altitude_error_p95"}, hint: "in feet"},
		"level":          {change: func(f *output.Fix) { f.AltM = 240 }, failed: []string{"fix_altitude_gain"}, hint: "does not follow"},
		"up is positive": {change: func(f *output.Fix) { f.Velocity[2] *= -0.9 }, failed: []string{"fix_climb_gain"}, hint: "negated"},
		"swapped": {
			change: func(f *output.Fix) { f.Velocity[0], f.Velocity[1] = f.Velocity[1], f.Velocity[0] },
			failed: []string{"fix_velocity_error_p80"}, hint: "swapped",
		},
		"overconfident": {change: func(f *output.Fix) { f.Point, f.AccuracyM = Moved(f.Point, 15, 0), 1 }, failed: []string{"fix_overconfidence_p95"}},
		"stopped clock": {change: func(f *output.Fix) { f.GPSTime = time.Hour }, failed: []string{"fix_time_error"}, hint: "time_week_ms"},
	} {
		var truth Truth
		var tally Tally
		for at := time.Duration(0); at < time.Minute; at += 50 * time.Millisecond {
			if truth.Add(circling(at)); at < time.Second || at%(200*time.Millisecond) != 0 {
				continue
			}
			was := circling(at - c.age)
			fix := output.Fix{
				At: time.Unix(0, 0).Add(at), Point: was.Position, Type: 3, Satellites: 12, AccuracyM: 3,
				AltM: was.AltM, Velocity: was.Velocity, YawDeg: math.NaN(), GPSTime: time.Hour + at,
			}
			if c.change != nil {
				c.change(&fix)
			}
			truth.Judge(&fix, at)
			tally.Add(fix, truth.At(at))
		}
		var failed []string
		var hints string
		for _, m := range tally.Measurements("") {
			if !m.OK() {
				failed, hints = append(failed, m.Name), hints+m.Hint
			}
		}
		if !slices.Equal(failed, c.failed) || !strings.Contains(hints, c.hint) {
			t.Errorf("%s: failed %v with %q, want %v with %q", name, failed, hints, c.failed, c.hint)
		}
	}
}
