// Package airframe owns the truth of a simulated flight: a rigid-body aircraft
// in wind, its sensors, and a simple autopilot. The same conditions and controls
// give the same flight. The Earth is flat and does not turn; there is no stall.
package airframe

import (
	"math"
	"math/rand/v2"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/sim/route"
)

// Period is how far one Step moves the model's time.
const Period = 2500 * time.Microsecond

const (
	dt = float64(Period) / float64(time.Second)

	gustSteps = 8   // between changes of the gust
	gustTime  = 3.0 // its correlation time, s

	pushAcceleration = 15.0 // m/s²
	pushShare        = 0.9  // of the cruise speed, at which the aircraft is let go
)

type phase int

const (
	held phase = iota
	pushed
	flying
	crashed
)

// body is the aircraft's motion, in the axes of the model's plane.
type body struct {
	position, velocity vec
	attitude           quaternion
	// Both are in body axes, and held throughout the last step.
	rates, specificForce vec
}

// advance moves the body on by some seconds at its rates and specific force.
func (b *body) advance(seconds float64) {
	turn := b.rates.times(seconds)
	force := b.attitude.toEarth(b.specificForce.plus(turn.cross(b.specificForce).times(0.5))) // as of mid-step
	gain := force.plus(vec{z: gravity}).times(seconds)
	b.position = b.position.plus(b.velocity.plus(gain.times(0.5)).times(seconds))
	b.velocity = b.velocity.plus(gain)
	b.attitude = b.attitude.turned(turn)
}

// Model is one aircraft. It is not safe for concurrent use.
type Model struct {
	// Plane has its origin at the route's first waypoint. Position, Velocity and Quaternion are in its axes.
	Plane route.Plane

	body
	design     design
	phase      phase
	steps      int64
	groundAltM float64
	groundDown float64 // the ground's place on the down axis

	steadyWind, gust vec
	gustSize         float64
	gusts            *rand.Rand
	windShare        float64 // how much of the wind it feels: none while held, so that the pitot calibrates to zero

	errors errorModel
	recent [averagedSteps]struct{ rates, specificForce vec }
}

// New returns an aircraft that is held still and level at the first waypoint,
// facing the second, until Launch. The conditions must pass Check.
func New(c flight.Conditions) *Model {
	first := c.Route.Waypoints[0]
	sin, cos := math.Sincos(c.Wind.FromDeg * degree)
	m := &Model{
		Plane:      route.Plane{Origin: first.Point},
		design:     designFor(c.Route.Airspeed),
		groundAltM: c.GroundAltM,
		groundDown: first.HeightM,
		steadyWind: vec{-cos, -sin, 0}.times(c.Wind.Speed),
		gustSize:   c.Wind.Gusts,
		gusts:      rand.New(rand.NewPCG(c.Seed, gustStream)),
		errors:     newErrorModel(c.Seed),
	}
	course := legsOf(c.Route)[0].direction
	m.settle(attitude(0, 0, math.Atan2(course.y, course.x)))
	return m
}

// NewCruising returns an aircraft at the first waypoint that is trimmed for
// level flight, and crabs along the first leg. The conditions must pass Check.
func NewCruising(c flight.Conditions) *Model {
	m := New(c)
	m.phase, m.windShare = flying, 1
	course := legsOf(c.Route)[0].direction
	heading := math.Atan2(course.y, course.x) - math.Asin(clamp(course.cross(m.steadyWind).z/m.design.cruise, 1))
	alpha, _ := m.design.trim()
	m.settle(attitude(0, alpha, heading))
	m.velocity = vec{math.Cos(heading), math.Sin(heading), 0}.times(m.design.cruise).plus(m.steadyWind)
	return m
}

// settle gives the aircraft an attitude that it has kept for some time, without acceleration.
func (m *Model) settle(q quaternion) {
	m.attitude, m.rates, m.specificForce = q, vec{}, q.toBody(vec{z: -gravity})
	for i := range m.recent {
		m.recent[i].rates, m.recent[i].specificForce = m.rates, m.specificForce
	}
}

// Launch pushes a held aircraft to flying speed over the next steps (1.2 s for
// a cruise of 20 m/s), and then lets it go. At any other time it does nothing.
func (m *Model) Launch() {
	if m.phase == held {
		m.phase = pushed
	}
}

// Step moves the model on by Period.
func (m *Model) Step(c Controls) {
	switch m.phase {
	case pushed:
		m.push()
	case flying:
		m.fly(c)
	case held, crashed:
	}
	m.steps++
	sample := &m.recent[m.steps%averagedSteps]
	sample.rates, sample.specificForce = m.rates, m.specificForce
}

// push also brings the aircraft up to the wind's speed, so that it is let go without sideslip.
func (m *Model) push() {
	speed := pushShare * m.design.cruise
	share := min(dt*pushAcceleration/speed, 1-m.windShare)
	gain := m.attitude.toEarth(vec{x: speed}).plus(m.steadyWind).times(share)
	m.specificForce = m.attitude.toBody(gain.times(1 / dt).minus(vec{z: gravity}))
	m.advance(dt)
	if m.windShare += share; m.windShare >= 1 {
		m.phase = flying
	}
}

func (m *Model) fly(c Controls) {
	if m.gustSize > 0 && m.steps%gustSteps == 0 {
		const kept = 1 - gustSteps*dt/gustTime
		noise := vec{m.gusts.NormFloat64(), m.gusts.NormFloat64(), m.gusts.NormFloat64() / 2} // weaker near the ground
		m.gust = m.gust.times(kept).plus(noise.times(m.gustSize * math.Sqrt(1-kept*kept)))
	}
	force, moment := m.design.loads(m.air(&m.body), m.rates, c)
	moment = moment.minus(m.rates.cross(vec{inertiaX * m.rates.x, inertiaY * m.rates.y, inertiaZ * m.rates.z}))
	m.rates = m.rates.plus(vec{moment.x * (dt / inertiaX), moment.y * (dt / inertiaY), moment.z * (dt / inertiaZ)})
	m.specificForce = force.times(1 / mass)
	m.advance(dt)
	if m.position.z >= m.groundDown {
		m.phase, m.windShare, m.position.z, m.velocity = crashed, 0, m.groundDown, vec{}
		m.settle(m.attitude)
	}
}

// air is a body's velocity through the air, in its own axes.
func (m *Model) air(b *body) vec {
	return b.attitude.toBody(b.velocity.minus(m.steadyWind.plus(m.gust).times(m.windShare)))
}

// Time is the number of steps so far, times Period.
func (m *Model) Time() time.Duration { return time.Duration(m.steps) * Period }

// Flying reports whether the aircraft has been let go, and has not hit the ground.
func (m *Model) Flying() bool { return m.phase == flying }

// Crashed reports whether the aircraft has hit the ground. It stays there.
func (m *Model) Crashed() bool { return m.phase == crashed }

// Position is in metres north, east and down from the first waypoint, which is in the air.
func (m *Model) Position() [3]float64 { return m.position.array() }

// Velocity is the rate of change of Position.
func (m *Model) Velocity() [3]float64 { return m.velocity.array() }

// Quaternion is w, x, y and z of the rotation from body axes to those of Position.
func (m *Model) Quaternion() [4]float64 {
	return [4]float64{m.attitude.w, m.attitude.x, m.attitude.y, m.attitude.z}
}

// State is the truth now. Its heading and velocity count from true north at the aircraft.
func (m *Model) State() flight.State { return m.state(&m.body, m.Time()) }

func (m *Model) state(b *body, at time.Duration) flight.State {
	point := m.Plane.Point(b.position.x, b.position.y)
	convergence := m.Plane.Convergence(point)
	roll, pitch, heading := b.attitude.euler()
	return flight.State{
		At:         at,
		Position:   point,
		AltM:       m.groundAltM + m.groundDown - b.position.z,
		Velocity:   attitude(0, 0, convergence).toEarth(b.velocity).array(),
		RollDeg:    roll / degree,
		PitchDeg:   pitch / degree,
		HeadingDeg: compass((heading + convergence) / degree),
		Rates:      b.rates.array(),
		Airspeed:   m.air(b).length(),
	}
}
