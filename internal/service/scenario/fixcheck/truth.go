package fixcheck

import (
	"math"
	"sort"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/output"
)

// MaxAge is how old a fix may be: the test plan's 400 ms from frame to fix, and
// the 200 ms for which a fix is held at 5 Hz. Real ArduPlane flies well on that.
const MaxAge = 600 * time.Millisecond

// kept is how far back the truth can be asked for.
const kept = 10 * time.Second

// Truth is the aircraft's true track of the last few seconds.
type Truth struct{ states []flight.State }

// Add appends a state, unless it is no later than the last.
func (t *Truth) Add(s flight.State) {
	if last, ok := t.Last(); ok && s.At <= last.At {
		return
	}
	t.states = append(t.states, s)
	for s.At-t.states[0].At > kept {
		t.states = t.states[1:]
	}
}

// Last returns the newest state.
func (t *Truth) Last() (flight.State, bool) {
	if len(t.states) == 0 {
		return flight.State{}, false
	}
	return t.states[len(t.states)-1], true
}

func (t *Truth) nearest(at time.Duration) flight.State {
	i := min(sort.Search(len(t.states), func(i int) bool { return t.states[i].At >= at }), len(t.states)-1)
	if i > 0 && at-t.states[i-1].At < t.states[i].At-at {
		i--
	}
	return t.states[i]
}

// At returns the nearest state, moved on to the time at its own velocity. There must be one.
func (t *Truth) At(at time.Duration) flight.State {
	s := t.nearest(at)
	if dt := (at - s.At).Seconds(); dt != 0 {
		s.At, s.Position, s.AltM = at, Moved(s.Position, s.Velocity[0]*dt, s.Velocity[1]*dt), s.AltM-s.Velocity[2]*dt
	}
	return s
}

// Judge fills in the errors of a fix that was sent at a flight time.
func (t *Truth) Judge(fix *output.Fix, at time.Duration) {
	now := t.At(at)
	fix.ErrorM, fix.AltErrorM = geo.Distance(fix.Point, now.Position), fix.AltM-now.AltM
	inf := math.Inf(1)
	fix.TrackErrorM, fix.VelocityError, fix.ClimbError, fix.YawErrorDeg = fix.ErrorM, inf, inf, inf

	north, east := Offset(now.Position, fix.Point)
	const step = 50 * time.Millisecond
	for age := time.Duration(0); age <= MaxAge; age += step {
		then := t.nearest(at - age)
		if fix.Valid() {
			fix.TrackErrorM = min(fix.TrackErrorM, math.Hypot(north, east))
		}
		fix.VelocityError = min(fix.VelocityError, velocityError(fix.Velocity, then.Velocity))
		fix.ClimbError = min(fix.ClimbError, math.Abs(fix.Velocity[2]-then.Velocity[2]))
		fix.YawErrorDeg = min(fix.YawErrorDeg, math.Abs(math.Remainder(fix.YawDeg-then.HeadingDeg, 360)))
		north, east = north+then.Velocity[0]*step.Seconds(), east+then.Velocity[1]*step.Seconds()
	}
}

func velocityError(a, b [3]float64) float64 { return math.Hypot(a[0]-b[0], a[1]-b[1]) }

// Offset is how many metres north and east of one point another lies.
func Offset(from, to geo.Point) (north, east float64) {
	distance := geo.Distance(from, to)
	sin, cos := math.Sincos(geo.Bearing(from, to) * math.Pi / 180)
	return distance * cos, distance * sin
}

// Moved is the point so many metres north and east of p.
func Moved(p geo.Point, north, east float64) geo.Point {
	return geo.Offset(p, math.Atan2(east, north)*180/math.Pi, math.Hypot(north, east))
}
