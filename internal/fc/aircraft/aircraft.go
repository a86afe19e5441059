// Package aircraft is what surrounds a flight controller in a closed loop: the
// flight model on the firmware's clock, and the aircraft's own GPS receiver.
package aircraft

import (
	"math"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/fc/control"
	"tierloop/internal/sim/airframe"
	"tierloop/internal/sim/route"
)

// FixPeriod is the time between the fixes of the aircraft's own receiver.
const FixPeriod = 200 * time.Millisecond

// What the aircraft's own receiver claims. It is well inside both firmwares' limits.
const (
	Satellites    = 14
	HDOP          = 0.8
	AccuracyM     = 1.5
	SpeedAccuracy = 0.3 // m/s
)

const degree = math.Pi / 180

// Aircraft is one closed loop's truth. It is not safe for concurrent use.
type Aircraft struct {
	*airframe.Model
	flight.Conditions
	GPS   control.GPS
	Hoist Hoist
	// Start is the time on the firmware's clock at which the model's began.
	Start time.Duration
	// KeepsGPS says that the SUT is a second receiver, so the aircraft's own outlasts the hand-over.
	KeepsGPS bool
}

// Fly moves the model up to a time on the firmware's clock.
func (a *Aircraft) Fly(to time.Duration, c airframe.Controls) {
	for a.Start+a.Time()+airframe.Period <= to {
		a.Step(c)
	}
}

// Truth is the state at a time on the firmware's clock, which may be a few milliseconds past the model's.
func (a *Aircraft) Truth(at time.Duration) flight.State {
	s := a.State()
	below, climb, _ := a.Hoist.At(at)
	s.AltM, s.Velocity[2] = s.AltM-below, s.Velocity[2]-climb
	seconds := (at - a.Start - s.At).Seconds()
	if s.At = at; seconds == 0 {
		return s
	}
	s.Position = route.Plane{Origin: s.Position}.Point(s.Velocity[0]*seconds, s.Velocity[1]*seconds)
	s.AltM -= s.Velocity[2] * seconds
	sin, cos := math.Sincos(s.RollDeg * degree)
	turn := (s.Rates[1]*sin + s.Rates[2]*cos) / max(math.Cos(s.PitchDeg*degree), 0.1)
	s.RollDeg += (s.Rates[0] + turn*math.Sin(s.PitchDeg*degree)) * seconds / degree
	s.PitchDeg += (s.Rates[1]*cos - s.Rates[2]*sin) * seconds / degree
	s.HeadingDeg = math.Mod(s.HeadingDeg+turn*seconds/degree+360, 360)
	return s
}

// Fix is a reading of the aircraft's own receiver.
type Fix struct {
	Position geo.Point
	AltM     float64    // above sea level
	Velocity [3]float64 // north, east, down in m/s
}

// Fix is what the aircraft's own receiver makes of a true state, unless it is silent.
func (a *Aircraft) Fix(truth flight.State) (_ Fix, ok bool) {
	fix := Fix{route.Plane{Origin: truth.Position}.Point(a.GPS.NorthM, a.GPS.EastM), truth.AltM, truth.Velocity}
	return fix, !a.GPS.Denied && (a.KeepsGPS || !a.GPS.HandedOver)
}

// Airspeed is the route's, in m/s.
func Airspeed(c flight.Conditions) float64 {
	if c.Route.Airspeed == 0 {
		return airframe.DefaultAirspeed
	}
	return c.Route.Airspeed
}
