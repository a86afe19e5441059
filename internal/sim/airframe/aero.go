package airframe

import (
	"math"

	"tierloop/e2e/flight"
)

// A fixed-wing aircraft of 3 kg. ArduPlane and iNav both fly it.
const (
	gravity  = 9.80665 // m/s²
	mass     = 3.0     // kg
	wingArea = 0.5     // m²
	span     = 2.0     // m
	chord    = 0.25    // m
	density  = 1.2     // of the air, kg/m³

	inertiaX, inertiaY, inertiaZ = 0.3, 0.2, 0.45 // kg m²

	staticThrust = 25.0 // N
	pitchSpeed   = 45.0 // the airspeed at which the propeller gives no thrust, m/s
)

// Controls are the servo outputs. Values beyond their range count as its end.
type Controls struct {
	Aileron  float64 // -1 to 1, positive rolls right
	Elevator float64 // -1 to 1, positive lifts the nose
	Rudder   float64 // -1 to 1, positive yaws right
	Throttle float64 // 0 to 1
}

// design fits the aircraft to a route's airspeed. It is built for 16 to 24 m/s.
// For other speeds its wing and propeller are scaled, so that it keeps its margins.
type design struct {
	cruise float64 // m/s
	scale  float64 // of its speeds
}

func designFor(airspeed float64) design {
	if airspeed == 0 {
		airspeed = DefaultAirspeed
	}
	return design{airspeed, airspeed / within(airspeed, 16, 24)}
}

// pressure is the dynamic pressure times the wing's area, in newtons.
func (d design) pressure(airspeed float64) float64 {
	return density / 2 * wingArea * airspeed * airspeed / (d.scale * d.scale)
}

func (d design) fullThrust(airspeed float64) float64 {
	return staticThrust * within(1-airspeed/(pitchSpeed*d.scale), 0, 1)
}

func liftAndDrag(alpha float64) (lift, drag float64) {
	lift = clamp(0.15+5*alpha, 1.2)
	return lift, 0.035 + 0.05*lift*lift
}

// loads returns the force and the moment on the body, given its velocity through the air and its rates.
func (d design) loads(air, rates vec, c Controls) (force, moment vec) {
	speed := within(air.length(), 1, math.MaxFloat64)
	alpha, slip := math.Atan2(air.z, air.x), math.Asin(air.y/speed)
	sin, cos := 0.0, 1.0
	if symmetric := math.Sqrt(air.x*air.x + air.z*air.z); symmetric > 0 {
		sin, cos = air.z/symmetric, air.x/symmetric
	}
	lift, drag := liftAndDrag(alpha)
	pressure := d.pressure(speed)
	force = vec{lift*sin - drag*cos, -0.4 * slip, -lift*cos - drag*sin}.times(pressure)
	force.x += d.fullThrust(speed) * within(c.Throttle, 0, 1)

	rates = rates.times(0.5 / speed)
	p, q, r := rates.x*span, rates.y*chord, rates.z*span
	return force, vec{
		span * (-0.05*slip - 0.5*p + 0.08*r + 0.075*clamp(c.Aileron, 1)),
		chord * (0.012 - 0.6*alpha - 12*q + 0.25*clamp(c.Elevator, 1)),
		span * (0.08*slip - 0.1*r + 0.02*clamp(c.Rudder, 1)),
	}.times(pressure)
}

// trim returns the angle of attack and the controls of level flight at cruise.
func (d design) trim() (alpha float64, c Controls) {
	pressure := d.pressure(d.cruise)
	var drag float64
	for range 8 {
		_, drag = liftAndDrag(alpha)
		alpha = (mass*gravity/pressure - drag*math.Tan(alpha) - 0.15) / 5
	}
	return alpha, Controls{Elevator: (0.6*alpha - 0.012) / 0.25, Throttle: pressure * drag / math.Cos(alpha) / d.fullThrust(d.cruise)}
}

// CruiseThrottle is the throttle, from 0 to 1, of level flight at a route's airspeed.
func CruiseThrottle(r flight.Route) float64 {
	_, c := designFor(r.Airspeed).trim()
	return c.Throttle
}
