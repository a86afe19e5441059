package airframe

import (
	"fmt"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/sim/route"
)

// The airspeeds that a route may have, in m/s. Zero means the default.
const (
	MinAirspeed     = 8.0
	DefaultAirspeed = 20.0
	MaxAirspeed     = 60.0
)

// Check says why conditions cannot be flown, or returns nil.
func Check(c flight.Conditions) error {
	if err := route.Check(c.Route); err != nil {
		return err
	}
	cruise := designFor(c.Route.Airspeed).cruise
	switch {
	case !(cruise >= MinAirspeed && cruise <= MaxAirspeed):
		return fmt.Errorf("the airspeed is %g m/s, want %g to %g", cruise, MinAirspeed, MaxAirspeed)
	case !(c.Wind.Speed >= 0 && c.Wind.Speed <= 0.75*cruise):
		return fmt.Errorf("the wind is %g m/s, want 0 to %g: three quarters of the airspeed", c.Wind.Speed, 0.75*cruise)
	case !(c.Wind.Gusts >= 0 && c.Wind.Gusts <= cruise/5):
		return fmt.Errorf("the gusts are %g m/s, want 0 to %g: a fifth of the airspeed", c.Wind.Gusts, cruise/5)
	}
	return nil
}

// steerSteps is how many steps a generated flight makes with the same controls: 40 ms.
const steerSteps = 16

// Flight is a generated flight without end, which the autopilot flies on the
// truth. It is not safe for concurrent use; equal conditions give equal flights.
type Flight struct {
	conditions flight.Conditions
	model      *Model
	autopilot  *Autopilot
	controls   Controls
}

// NewFlight starts at time zero, at cruise. The conditions must pass Check.
func NewFlight(c flight.Conditions) *Flight {
	return &Flight{conditions: c, model: NewCruising(c), autopilot: NewAutopilot(c.Route)}
}

// At returns the truth at a time, and what a flight controller would report
// then (see Model.Row). They do not depend on the other times asked for. Ask in
// order: going back in time flies again from the start.
func (f *Flight) At(t time.Duration) (flight.State, flight.Row) {
	if max(t, 0) < f.model.Time() {
		*f = *NewFlight(f.conditions)
	}
	m := f.model
	for m.Time()+Period <= t {
		if m.steps%steerSteps == 0 {
			f.controls = f.autopilot.Steer(m, Estimate{m.Position(), m.Velocity()})
		}
		m.Step(f.controls)
	}
	b := m.body
	b.advance((t - m.Time()).Seconds())
	truth := m.state(&b, t)
	return truth, m.row(&b, truth)
}

// Reached counts the waypoints reached by the time last asked for.
func (f *Flight) Reached() int { return f.autopilot.Reached() }
