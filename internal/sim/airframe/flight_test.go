package airframe

import (
	"math"
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/sim/route"
)

// conditions has turns both ways, a climb and a descent, in a gusty wind.
func conditions(origin geo.Point, airspeed float64) flight.Conditions {
	c := flight.Conditions{Wind: flight.Wind{Speed: 0.3 * airspeed, FromDeg: 250, Gusts: airspeed / 20}, GroundAltM: 230, Seed: 7}
	c.Route.Airspeed = airspeed
	k := max(airspeed*airspeed/400, 1) // the radius of a turn grows so
	for _, w := range [][3]float64{{0, 0, 100}, {700, 0, 100}, {1300, 0, 140}, {1300, 500, 140}, {800, 500, 110}, {500, 900, 100}} {
		c.Route.Waypoints = append(c.Route.Waypoints, flight.Waypoint{Point: route.Plane{Origin: origin}.Point(k*w[0], k*w[1]), HeightM: w[2]})
	}
	return c
}

var ohio = geo.Point{Lat: 41.03, Lon: -83.3}

func TestFliesTheRouteLapAfterLap(t *testing.T) {
	for _, airspeed := range []float64{MinAirspeed, 14, 20, 30, MaxAirspeed} {
		c := conditions(ohio, airspeed)
		f := NewFlight(c)
		var off, leg, height, bank, crab, speed float64
		for at := time.Duration(0); f.Reached() < 8; at += 500 * time.Millisecond {
			if at > 20*time.Minute {
				t.Fatalf("at %g m/s: reached %d waypoints", airspeed, f.Reached())
			}
			s, _ := f.At(at)
			metres, turning, wanted := route.Distance(c.Route, s.Position)
			if off = max(off, metres); !turning {
				leg = max(leg, metres)
			}
			height, bank = max(height, math.Abs(s.AltM-c.GroundAltM-wanted)), max(bank, math.Abs(s.RollDeg))
			crab = max(crab, math.Abs(math.Remainder(math.Atan2(s.Velocity[1], s.Velocity[0])/degree-s.HeadingDeg, 360)))
			speed = max(speed, math.Abs(s.Airspeed/airspeed-1))
		}
		t.Logf("%g m/s: off %.1f m, on legs %.1f m, height %.1f m, bank %.0f°, crab %.0f°, airspeed %.2f", airspeed, off, leg, height, bank, crab, speed)
		k := max(airspeed*airspeed/400, 1)
		if off > 40*k || (k == 1 && leg > 20) || height > 6*k || bank < 20 || bank > 36 || crab < 15 || speed > 0.25 {
			t.Errorf("at %g m/s the flight is outside its limits", airspeed)
		}
	}
}

func BenchmarkEightHours(b *testing.B) {
	for b.Loop() {
		f := NewFlight(conditions(ohio, 20))
		for at := time.Duration(0); at < 8*time.Hour; at += 100 * time.Millisecond {
			f.At(at)
		}
	}
}
