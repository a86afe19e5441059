package track

import (
	"math"
	"time"

	"tierloop/e2e/geo"
)

const tumHeader = "# time_s east_m north_m up_m qx qy qz qw (from the true position at the first fix; body: forward, left, up)\n"

const degree = math.Pi / 180

// tum writes the truth and the estimate as TUM trajectories. Both have a line
// for each fix, so that evo pairs them without a tolerance.
type tum struct {
	truth, estimate *lineFile

	started    bool
	last       time.Duration
	origin     geo.Point
	originAltM float64
}

func (t *tum) add(f Fix) {
	at := f.At.Round(time.Microsecond)
	if t.started && at <= t.last || !Placed(f.Truth.Position) { // evo needs times that rise
		return
	}
	if !t.started {
		t.started, t.origin, t.originAltM = true, f.Truth.Position, f.Truth.AltM
	}
	t.last = at
	t.pose(t.truth.time(at), f.Truth.Position, f.Truth.AltM, f.Truth.RollDeg, f.Truth.PitchDeg, f.Truth.HeadingDeg)
	// The format has no empty fields. A fix has no roll or pitch, and may lack the rest.
	t.pose(t.estimate.time(at), f.Position, finiteOr(f.AltM, t.originAltM), 0, 0, finiteOr(f.YawDeg, 90))
}

func finiteOr(value, otherwise float64) float64 {
	if finite(value) {
		return value
	}
	return otherwise
}

func (t *tum) pose(to *lineFile, p geo.Point, altM, rollDeg, pitchDeg, headingDeg float64) {
	east, north := EastNorth(t.origin, p)
	sr, cr := math.Sincos(rollDeg * degree / 2)
	sp, cp := math.Sincos(-pitchDeg * degree / 2)
	sy, cy := math.Sincos((90 - headingDeg) * degree / 2)
	to.numbers(3, east, north, altM-t.originAltM).
		numbers(7, sr*cp*cy-cr*sp*sy, cr*sp*cy+sr*cp*sy, cr*cp*sy-sr*sp*cy, cr*cp*cy+sr*sp*sy).end()
}

// EastNorth places p on a plane that keeps its distance and bearing from origin, in metres.
func EastNorth(origin, p geo.Point) (east, north float64) {
	metres := geo.Distance(origin, p)
	sin, cos := math.Sincos(geo.Bearing(origin, p) * degree)
	return metres * sin, metres * cos
}
