package scenario

import (
	"math"
	"slices"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/service/scenario/fixcheck"
	"tierloop/internal/sim/airframe"
)

// rowPeriod is that of generated telemetry.
const rowPeriod = 100 * time.Millisecond

// never is when the next row or frame is due, if there is none.
const never = time.Duration(math.MaxInt64)

// source is where a flight's rows, frames and truth come from. Each is taken in order of time.
type source interface {
	// next says when the next row and the next frame are due.
	next() (row, frame time.Duration)
	takeRow() (flight.Row, flight.State)
	// takeFrame gives a frame with neither Path nor Data when it is to be rendered from the state.
	takeFrame() (flight.Frame, flight.State)
}

// cameraTimes are those of a camera's frames, to the microsecond.
type cameraTimes struct {
	rateHz float64
	taken  int
}

func (c *cameraTimes) next() time.Duration {
	return time.Duration(math.Round(float64(c.taken)*1e6/c.rateHz)) * time.Microsecond
}

func (c *cameraTimes) take() flight.Frame {
	defer func() { c.taken++ }()
	return flight.Frame{At: c.next()}
}

// generated flies the route with our own autopilot, on the truth.
type generated struct {
	motion *airframe.Flight
	camera cameraTimes
	rowAt  time.Duration
}

func (g *generated) next() (row, frame time.Duration) { return g.rowAt, g.camera.next() }

func (g *generated) takeRow() (flight.Row, flight.State) {
	state, row := g.motion.At(g.rowAt)
	g.rowAt += rowPeriod
	return row, state
}

func (g *generated) takeFrame() (flight.Frame, flight.State) {
	frame := g.camera.take()
	state, _ := g.motion.At(frame.At)
	return frame, state
}

// live is a closed loop. The firmware sends its own telemetry, and a frame shows the latest truth.
type live struct {
	truth  *fixcheck.Truth
	camera cameraTimes
}

func (l *live) next() (row, frame time.Duration)  { return never, l.camera.next() }
func (*live) takeRow() (flight.Row, flight.State) { panic("a closed loop has no rows") }

func (l *live) takeFrame() (flight.Frame, flight.State) {
	state, _ := l.truth.Last()
	return l.camera.take(), state
}

// listed plays a flight whose rows and frames are all known: a recording, or one that a scenario gave.
type listed struct {
	flight.Flight
	repeats      bool // it starts over at its end
	rows, frames int  // taken so far
}

// index returns where the nth of so many items is, and how far its lap shifts it in time.
func (l *listed) index(n, count int) (i int, shift time.Duration, ok bool) {
	if count == 0 || n >= count && !l.repeats {
		return 0, 0, false
	}
	return n % count, time.Duration(n/count) * l.Length, true
}

func (l *listed) next() (row, frame time.Duration) {
	row, frame = never, never
	if i, shift, ok := l.index(l.rows, len(l.Rows)); ok {
		row = (l.Rows[i].At + shift).Round(time.Microsecond)
	}
	if i, shift, ok := l.index(l.frames, len(l.Frames)); ok {
		frame = (l.Frames[i].At + shift).Round(time.Microsecond)
	}
	return row, frame
}

func (l *listed) takeRow() (flight.Row, flight.State) {
	row := l.Rows[l.rows%len(l.Rows)]
	l.rows++
	return row, stateOf(row)
}

func (l *listed) takeFrame() (flight.Frame, flight.State) {
	frame := l.Frames[l.frames%len(l.Frames)]
	l.frames++
	if len(l.Rows) == 0 {
		return frame, flight.State{}
	}
	i, exact := slices.BinarySearchFunc(l.Rows, frame.At, func(r flight.Row, at time.Duration) int { return int((r.At - at).Round(time.Microsecond)) })
	if !exact {
		i = max(i-1, 0)
	}
	state := stateOf(l.Rows[i])
	state.Position = l.Truth(frame.At)
	return frame, state
}

func stateOf(r flight.Row) flight.State {
	return flight.State{
		Position: r.Position, AltM: r.AltM, Velocity: r.Velocity, Airspeed: r.Airspeed,
		RollDeg: r.RollDeg, PitchDeg: r.PitchDeg, HeadingDeg: r.HeadingDeg,
		Rates: [3]float64{r.Gyro[0] / 1000, r.Gyro[1] / 1000, r.Gyro[2] / 1000},
	}
}
