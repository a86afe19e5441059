package airframe

import "math"

const degree = math.Pi / 180

// vec is north, east and down, or forward, right and down. It is a struct
// because the compiler keeps those in registers, and arrays in memory.
type vec struct{ x, y, z float64 }

func (a vec) plus(b vec) vec      { return vec{a.x + b.x, a.y + b.y, a.z + b.z} }
func (a vec) minus(b vec) vec     { return vec{a.x - b.x, a.y - b.y, a.z - b.z} }
func (a vec) times(k float64) vec { return vec{a.x * k, a.y * k, a.z * k} }
func (a vec) dot(b vec) float64   { return a.x*b.x + a.y*b.y + a.z*b.z }
func (a vec) cross(b vec) vec     { return vec{a.y*b.z - a.z*b.y, a.z*b.x - a.x*b.z, a.x*b.y - a.y*b.x} }
func (a vec) length() float64     { return math.Sqrt(a.dot(a)) }
func (a vec) level() vec          { return vec{a.x, a.y, 0} }
func (a vec) array() [3]float64   { return [3]float64{a.x, a.y, a.z} }

func vecOf(a [3]float64) vec { return vec{a[0], a[1], a[2]} }

// quaternion turns body axes into north, east and down.
type quaternion struct{ w, x, y, z float64 }

// attitude is the quaternion of Euler angles in radians.
func attitude(roll, pitch, heading float64) quaternion {
	sr, cr := math.Sincos(roll / 2)
	sp, cp := math.Sincos(pitch / 2)
	sh, ch := math.Sincos(heading / 2)
	return quaternion{cr*cp*ch + sr*sp*sh, sr*cp*ch - cr*sp*sh, cr*sp*ch + sr*cp*sh, cr*cp*sh - sr*sp*ch}
}

// euler is the inverse of attitude.
func (q quaternion) euler() (roll, pitch, heading float64) {
	return math.Atan2(2*(q.w*q.x+q.y*q.z), 1-2*(q.x*q.x+q.y*q.y)),
		math.Asin(clamp(2*(q.w*q.y-q.z*q.x), 1)),
		math.Atan2(2*(q.w*q.z+q.x*q.y), 1-2*(q.y*q.y+q.z*q.z))
}

func (q quaternion) toEarth(v vec) vec {
	axis := vec{q.x, q.y, q.z}
	t := axis.cross(v).times(2)
	return v.plus(t.times(q.w)).plus(axis.cross(t))
}

func (q quaternion) toBody(v vec) vec { return quaternion{-q.w, q.x, q.y, q.z}.toEarth(v) }

// turned is q after a small rotation about the body's axes, in radians.
func (q quaternion) turned(by vec) quaternion {
	h := by.times(0.5 + by.dot(by)/24) // the tangent of half the angle
	r := quaternion{
		q.w - q.x*h.x - q.y*h.y - q.z*h.z,
		q.x + q.w*h.x + q.y*h.z - q.z*h.y,
		q.y + q.w*h.y + q.z*h.x - q.x*h.z,
		q.z + q.w*h.z + q.x*h.y - q.y*h.x,
	}
	k := 1 / math.Sqrt(r.w*r.w+r.x*r.x+r.y*r.y+r.z*r.z)
	return quaternion{r.w * k, r.x * k, r.y * k, r.z * k}
}

// clamp keeps a value within ±limit.
func clamp(value, limit float64) float64 { return within(value, -limit, limit) }

// within keeps a value from low to high. NaN becomes low.
func within(value, low, high float64) float64 {
	if value > high {
		return high
	} else if value >= low {
		return value
	}
	return low
}

// compass brings degrees to at least 0 and under 360.
func compass(degrees float64) float64 { return math.Mod(math.Mod(degrees, 360)+360, 360) }
