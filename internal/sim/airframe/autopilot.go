package airframe

import (
	"math"

	"tierloop/e2e/flight"
	"tierloop/internal/sim/route"
)

const (
	maxSlope  = 0.14 // of a climb or a descent, through the air
	lookAhead = 3.3  // seconds of flight to the point on the leg that it steers for
)

// leg is a straight part of a route, in the model's axes.
type leg struct {
	from      vec
	direction vec     // level, of length 1
	length    float64 // over the ground
	slope     float64 // metres down for each metre along
	reaches   int     // the waypoints at its end: more than one where they coincide
}

// legsOf includes the leg from the last waypoint back to the first.
func legsOf(r flight.Route) (legs []leg) {
	first := r.Waypoints[0]
	plane := route.Plane{Origin: first.Point}
	var from vec
	skipped := 0
	for i := range r.Waypoints {
		w := r.Waypoints[(i+1)%len(r.Waypoints)]
		north, east := plane.Local(w.Point)
		to := vec{north, east, first.HeightM - w.HeightM}
		along := to.minus(from)
		switch length := along.level().length(); {
		case length >= route.SamePlaceM:
			legs = append(legs, leg{from, along.level().times(1 / length), length, along.z / length, 1 + skipped})
			from, skipped = to, 0
		case len(legs) > 0:
			legs[len(legs)-1].reaches++
			from.z = to.z
		default:
			skipped++
		}
	}
	return legs
}

// Estimate is where an autopilot believes that it is, in the axes of
// Model.Position and Model.Velocity. Model.Plane converts a latitude and longitude.
type Estimate struct{ Position, Velocity [3]float64 }

// Autopilot flies a route, lap after lap. It steers by L1 guidance, as ArduPlane does.
type Autopilot struct {
	// MaxBankDeg is its steepest bank, which it takes a second to roll into. It starts as 30.
	MaxBankDeg float64

	legs    []leg
	current int
	reached int

	design design
	alpha  float64
	trim   Controls
}

// NewAutopilot starts on the route's first leg. The route must pass Check.
func NewAutopilot(r flight.Route) *Autopilot {
	a := &Autopilot{MaxBankDeg: 30, legs: legsOf(r), design: designFor(r.Airspeed)}
	a.alpha, a.trim = a.design.trim()
	return a
}

// Reached counts the waypoints that it has turned at or passed, by its estimate. The start is not one.
func (a *Autopilot) Reached() int { return a.reached }

// Steer returns the controls for the next steps; call it at least every 50 ms.
// From the model it takes only attitude and airspeed, never position or velocity.
func (a *Autopilot) Steer(m *Model, e Estimate) Controls {
	position, velocity := vecOf(e.Position), vecOf(e.Velocity)
	roll, pitch, heading := m.attitude.euler()
	airspeed, cruise := m.air(&m.body).length(), a.design.cruise
	track := velocity.level()
	if track.length() < 1 { // no direction to be had from it
		track = vec{math.Cos(heading), math.Sin(heading), 0}
	}
	a.passWaypoint(position, track.length())
	l := a.legs[a.current]
	offset := position.minus(l.from)

	along, sink := offset.dot(l.direction), 0.0
	if along > 0 && along < l.length {
		sink = l.slope * track.dot(l.direction)
	}
	sink = clamp(sink+0.4*(l.slope*within(along, 0, l.length)-offset.z), maxSlope*cruise)
	wantedPitch := a.alpha + clamp(-sink+0.7*(velocity.z-sink), 2*maxSlope*cruise)/cruise

	// The rates of a level turn at this bank, and the elevator's and aileron's rates for a full deflection.
	sin, cos := math.Sincos(clamp(roll, 60*degree))
	yawRate, pitchRate := gravity/cruise*sin, gravity/cruise*sin*sin/cos
	maxBank := a.MaxBankDeg * degree
	fullPitchRate, fullRollRate := 0.0925*cruise, 0.15*cruise
	return Controls{
		Aileron:  (clamp(2.5*(l.bank(offset, track, maxBank)-roll), maxBank) - 0.16*yawRate) / fullRollRate,
		Elevator: a.trim.Elevator + (3*(wantedPitch-pitch)+pitchRate*2)/fullPitchRate,
		Rudder:   5 * yawRate / cruise,
		Throttle: a.trim.Throttle + mass*(0.6*(cruise-airspeed)-gravity*sink/cruise)/a.design.fullThrust(cruise),
	}
}

// passWaypoint moves to the next leg where the turn onto it must begin.
func (a *Autopilot) passWaypoint(position vec, speed float64) {
	next := (a.current + 1) % len(a.legs)
	l := a.legs[a.current]
	turn := math.Acos(within(l.direction.dot(a.legs[next].direction), 0, 1)) // as if at most a right angle
	radius := speed * speed / (gravity * math.Tan(a.MaxBankDeg*degree))
	lead := min((radius+speed/2)*math.Tan(turn/2), l.length/2)
	if position.minus(l.from).dot(l.direction) >= l.length-lead {
		a.current, a.reached = next, a.reached+l.reaches
	}
}

// bank is the roll that brings an aircraft onto the leg, given its offset from the leg's start and its ground velocity.
func (l leg) bank(offset, track vec, maxBank float64) float64 {
	speed := track.length()
	distance := max(lookAhead*speed, 20)
	intercept := math.Asin(clamp(offset.cross(l.direction).z/distance, 0.85))
	angle := math.Remainder(intercept+math.Atan2(track.cross(l.direction).z, track.dot(l.direction)), 2*math.Pi)
	return clamp(math.Atan(2.25*speed*speed/distance*math.Sin(clamp(angle, math.Pi/2))/gravity), maxBank)
}
