package placeholder

import (
	"math"
	"math/cmplx"

	"tierloop/e2e/geo"
)

// The filter's states, in metres and seconds.
const (
	position = iota // from filter.origin
	velocity
	wind
	gust
	airError   // what the pitot and the compass miss of the motion through the air: forward and right
	accelError // forward and right
	tiltError  // how far the attitude's error moves a view, for each metre of height: forward and right
	lean       // the same, north and east, of an autopilot whose estimator leans; it turns gravity into acceleration too
	viewError  // a view's error of scale (real) and of heading (imaginary, in radians)

	// Each of the last frames has two states: where the aircraft was, and where
	// its attitude made it look to be. Later frames go on correcting them, which
	// makes the filter a fixed-lag smoother too.
	firstFrameState
	lag    = 10
	states = firstFrameState + 2*lag
)

const (
	gravity  = 9.80665
	gustSize = 1.5  // m/s
	gustTime = 3.0  // s
	leanSize = 0.02 // rad
	leanTime = 10.0 // s
)

// filter is the model of the aircraft's motion. Times are seconds on the SUT's clock.
type filter struct {
	kalman
	origin geo.Point
	at     float64
	last   reading
	accel  vector
	frames int  // how many it has been told of
	still  bool // the camera shows that nothing moves
}

// newFilter starts from a place that is known to so many metres.
func newFilter(r reading, p geo.Point, accuracy float64) *filter {
	f := &filter{origin: p, at: r.at, last: r}
	f.loosen(position, square(accuracy))
	f.loosen(tiltError, square(0.012))
	f.loosen(viewError, square(0.04))
	f.launch(r)
	return f
}

// launch forgets the motion, and takes it from the airspeed and the heading.
func (f *filter) launch(r reading) {
	for state, size := range map[int]float64{wind: 8, gust: gustSize, airError: 1, accelError: 0.2} {
		f.assign(state, nil, 0, square(size))
	}
	if r.airspeed == 0 {
		f.loosen(airError, square(20))
	}
	f.assign(velocity, sum{{wind, 1}, {gust, 1}, {airError, unit(r.yaw)}}, times(unit(r.yaw), r.airspeed), 1)
}

// advance predicts up to a reading, and corrects with its airspeed and heading.
func (f *filter) advance(r reading) {
	dt := r.at - f.at
	if dt <= 0 {
		return
	}
	yaw := r.yaw + imag(f.x[viewError])
	nose, before := unit(yaw), f.accel
	f.assign(position, sum{{position, 1}, {velocity, complex(dt, 0)}}, times(before, dt*dt/2), 0.01*dt)
	if r.airspeed > 0 && f.last.airspeed == 0 && cmplx.Abs(f.x[velocity]) < 3 { // a hover has ended at once, as only a test's does
		f.still = false
		f.launch(r)
	}
	switch {
	case f.still:
		f.accel = 0
		f.assign(velocity, nil, 0, 0.01)
	case r.roll == 0 && r.pitch == 0 || r.force == [3]float64{}:
		// Without roll and pitch the accelerometers say nothing, so the path turns with the nose.
		turn := unit(r.yaw-f.last.yaw) - 1
		f.accel = 0
		f.assign(velocity, sum{{velocity, 1 + turn}, {wind, -turn}}, 0, square(1.5)*dt)
	default:
		force := euler(r.roll, r.pitch, yaw).turn(r.force)
		f.accel = complex(force[0], force[1])
		noise := square(0.15) + square(0.04*cmplx.Abs(f.accel)) + square(cmplx.Abs(f.accel-before)*0.3)
		f.assign(velocity, sum{{velocity, 1}, {accelError, times(nose, dt)}, {lean, complex(-gravity*dt, 0)}}, times(before+f.accel, dt/2), noise*dt)
	}
	fade := math.Exp(-dt / gustTime)
	f.assign(gust, sum{{gust, complex(fade, 0)}}, 0, square(gustSize)*(1-fade*fade))
	fade = math.Exp(-dt / leanTime)
	f.assign(lean, sum{{lean, complex(fade, 0)}}, 0, square(leanSize)*(1-fade*fade))
	f.loosen(wind, square(0.15)*dt)
	f.loosen(accelError, square(0.02)*dt)
	f.loosen(tiltError, square(0.0015)*dt)
	f.loosen(viewError, square(0.002)*dt)
	f.loosen(airError, square(0.03)*dt)
	if r.airspeed == 0 {
		f.loosen(airError, square(0.4)*dt+square(f.last.airspeed))
	} else if f.last.airspeed == 0 {
		f.assign(airError, nil, 0, 1)
	}
	if !r.held {
		air := sum{{velocity, 1}, {wind, -1}, {gust, -1}, {airError, -unit(r.yaw)}}
		f.observe(air, times(unit(r.yaw), r.airspeed*math.Cos(r.pitch)), (0.1+square(0.5*r.roll))/dt)
	}
	f.at, f.last = r.at, r
	f.recentre()
}

// recentre keeps the origin near enough for the earth to be flat.
func (f *filter) recentre() {
	by := f.x[position]
	if cmplx.Abs(by) < 500 {
		return
	}
	f.origin, f.x[position] = moved(f.origin, by), 0
	for state := firstFrameState; state < states; state++ {
		f.x[state] -= by
	}
}

// place is the position at a time near the filter's own: a sum, and a constant to add to it.
func (f *filter) place(at float64) (sum, vector) {
	dt := at - f.at
	return sum{{position, 1}, {velocity, complex(dt, 0)}}, times(f.accel, dt*dt/2)
}

// remember gives a frame its two states, in place of the oldest frame's, and returns the first.
func (f *filter) remember(r reading) (state int) {
	state = firstFrameState + 2*(f.frames%lag)
	f.frames++
	place, bend := f.place(r.at)
	f.assign(state, place, bend, square(square(r.at-f.at)))
	reach := r.height / square(max(math.Cos(r.roll)*math.Cos(r.pitch), 0.4)) // metres on the ground for each radian
	noise := square(reach)*(square(0.004)+square(r.doubt)) + square(cmplx.Abs(f.x[velocity])*r.timing)
	f.assign(state+1, sum{{state, 1}, {tiltError, times(unit(r.yaw), r.height)}, {lean, complex(reach, 0)}}, 0, noise)
	return state
}

// jump moves the aircraft and its newest frame, when the map shows them to be somewhere else.
func (f *filter) jump(frameState int, by vector, doubt float64) {
	shifted := []int{position, frameState, frameState + 1}
	for _, i := range shifted {
		f.x[i] += by
		for _, j := range shifted {
			f.p[i][j] += complex(square(doubt), 0)
		}
	}
	f.loosen(velocity, square(3))
	f.loosen(wind, square(3))
}
