package aircraft

import (
	"math"
	"math/rand/v2"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/sim/airframe"
)

// drift is the error of a stand-in's inertial navigation, in m/s². It loses
// about as much in a gap as ArduPlane does: 6 m in 15 s, and 30 m in 35 s.
const drift = 0.05

// Simple is how a stand-in flies: by the flight model's own autopilot, on an
// estimate that coasts on the accelerometers. The stand-in corrects it with fixes.
type Simple struct {
	*Aircraft
	// Position and Velocity are the estimate: north and east, in the model's axes.
	Position, Velocity [2]float64
	// Acceleration is that of the last Coast.
	Acceleration [2]float64

	autopilot *airframe.Autopilot
	controls  airframe.Controls
	bias      [2]float64
}

// NewSimple starts at cruise on the route's first leg, with a right estimate.
func NewSimple(c flight.Conditions, start time.Duration) *Simple {
	s := &Simple{
		Aircraft:  &Aircraft{Model: airframe.NewCruising(c), Conditions: c, Start: start},
		autopilot: airframe.NewAutopilot(c.Route),
	}
	s.autopilot.MaxBankDeg = 45 // as ArduPlane's, and enough for short legs in wind
	velocity := s.Model.Velocity()
	s.Velocity = [2]float64(velocity[:])
	sin, cos := math.Sincos(2 * math.Pi * rand.New(rand.NewPCG(c.Seed, math.MaxUint64)).Float64())
	s.bias = [2]float64{drift * cos, drift * sin}
	s.Steer(s.Position, s.Velocity)
	return s
}

// Coast flies up to a time on the firmware's clock, and carries the estimate along.
func (s *Simple) Coast(to time.Duration) {
	began, before := s.Time(), s.Model.Velocity()
	s.Fly(to, s.controls)
	seconds, after := (s.Time() - began).Seconds(), s.Model.Velocity()
	if seconds == 0 {
		return
	}
	for i := range s.Position {
		s.Acceleration[i] = (after[i]-before[i])/seconds + s.bias[i]
		s.Position[i] += (s.Velocity[i] + s.Acceleration[i]*seconds/2) * seconds
		s.Velocity[i] += s.Acceleration[i] * seconds
	}
}

// Steer sets the controls by a horizontal estimate. The height is the barometer's.
func (s *Simple) Steer(position, velocity [2]float64) {
	s.controls = s.autopilot.Steer(s.Model, airframe.Estimate{
		Position: [3]float64{position[0], position[1], s.Model.Position()[2]},
		Velocity: [3]float64{velocity[0], velocity[1], s.Model.Velocity()[2]},
	})
}

// Reached counts the waypoints that the autopilot has passed.
func (s *Simple) Reached() int { return s.autopilot.Reached() }

// Local puts a fix into the model's axes. The firmwares do not check a fix's
// range, so one that is off the globe counts as very far away, and not as NaN.
func (s *Simple) Local(p geo.Point) [2]float64 {
	p.Lat, p.Lon = min(max(p.Lat, -90), 90), min(max(p.Lon, -180), 180)
	north, east := s.Plane.Local(p)
	return [2]float64{north, east}
}

// Believed is what the flight controller reports, given its horizontal estimate.
func (s *Simple) Believed(position, velocity [2]float64) flight.Row {
	row := s.Row()
	row.Position, row.Velocity[0], row.Velocity[1] = s.Plane.Point(position[0], position[1]), velocity[0], velocity[1]
	return row
}
