package camera

import (
	"math"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

const degree = math.Pi / 180

// The ground fades into the sky between these distances, in heights. That bounds the tiles that a picture needs.
const (
	clearHeights   = 5
	visibleHeights = 8
)

type rotation [3][3]float64

// turned is the rotation by yaw, then pitch, then roll, in degrees.
func turned(yaw, pitch, roll float64) rotation {
	sy, cy := math.Sincos(yaw * degree)
	sp, cp := math.Sincos(pitch * degree)
	sr, cr := math.Sincos(roll * degree)
	return rotation{
		{cy * cp, cy*sp*sr - sy*cr, cy*sp*cr + sy*sr},
		{sy * cp, sy*sp*sr + cy*cr, sy*sp*cr - cy*sr},
		{-sp, cp * sr, cp * cr},
	}
}

func (a rotation) times(b rotation) (c rotation) {
	for i := range 3 {
		for j := range 3 {
			c[i][j] = a[i][0]*b[0][j] + a[i][1]*b[1][j] + a[i][2]*b[2][j]
		}
	}
	return c
}

// view takes a ray of the camera to the map.
type view struct {
	toNED    rotation // from the camera's right, down and forward
	heightM  float64
	x, y     float64 // the point below the aircraft, in tiles
	perNorth float64 // tiles in a metre
	perEast  float64
	curve    float64 // how much those grow with each metre to the north
}

func newView(mount Mount, s flight.State, m *Map) view {
	airframe := turned(s.HeadingDeg, s.PitchDeg, s.RollDeg)
	if mount.Gimbal {
		airframe = turned(s.HeadingDeg, 0, 0)
	}
	// The camera's axes are the airframe's, turned a quarter to the right.
	v := view{toNED: airframe.times(turned(mount.Yaw, mount.Pitch, mount.Roll)).times(turned(90, 0, 0)), heightM: s.AltM - m.groundAltM}
	v.x, v.y = flight.MapXY(s.Position, m.zoom)

	const radius, eccentricity2 = 6378137, 0.00669437999014 // WGS84
	sin, cos := math.Sincos(s.Position.Lat * degree)
	w := 1 - eccentricity2*sin*sin
	primeVertical := radius / math.Sqrt(w)
	meridian := primeVertical * (1 - eccentricity2) / w
	v.perEast = math.Ldexp(1/(2*math.Pi*(primeVertical+m.groundAltM)*cos), m.zoom)
	v.perNorth = math.Ldexp(1/(2*math.Pi*(meridian+m.groundAltM)*cos), m.zoom)
	v.curve = sin / cos / primeVertical
	return v
}

// spot is what a ray meets.
type spot struct {
	x, y float64 // on the map, in tiles; NaN for a pixel that has no ray
	sky  float64 // the share of its colour that is the sky's
}

func (v *view) trace(x, y float64) spot {
	r := &v.toNED
	north, east, down := r[0][0]*x+r[0][1]*y+r[0][2], r[1][0]*x+r[1][1]*y+r[1][2], r[2][0]*x+r[2][1]*y+r[2][2]
	level := math.Sqrt(north*north + east*east)
	// A ray into the sky stops at the end of sight, so that its cell still has four corners.
	down = max(down, level/visibleHeights, 1e-9)
	north, east = north*v.heightM/down, east*v.heightM/down
	return spot{
		x:   v.x + v.perEast*east*(1+v.curve*north),
		y:   v.y - v.perNorth*(north+v.curve*(north*north-east*east)/2),
		sky: min(max((level/down-clearHeights)/(visibleHeights-clearHeights)*1.0001, 0), 1),
	}
}

// Advanced is the state a few milliseconds earlier or later.
func Advanced(s flight.State, by time.Duration) flight.State {
	seconds := by.Seconds()
	s.At += by
	north, east := s.Velocity[0]*seconds, s.Velocity[1]*seconds
	s.Position = geo.Offset(s.Position, math.Atan2(east, north)/degree, math.Hypot(north, east))
	s.AltM -= s.Velocity[2] * seconds
	sr, cr := math.Sincos(s.RollDeg * degree)
	sp, cp := math.Sincos(s.PitchDeg * degree)
	turn := (s.Rates[1]*sr + s.Rates[2]*cr) / cp
	s.RollDeg += (s.Rates[0] + turn*sp) * seconds / degree
	s.PitchDeg += (s.Rates[1]*cr - s.Rates[2]*sr) * seconds / degree
	s.HeadingDeg += turn * seconds / degree
	return s
}
