package placeholder

import (
	"math"
	"math/cmplx"

	"tierloop/e2e/geo"
)

const degree = math.Pi / 180

// A vector is horizontal: north is its real part and east its imaginary part,
// so multiplying by unit(heading) turns forward and right into north and east.
type vector = complex128

func unit(heading float64) vector { return cmplx.Rect(1, heading) }

func times(v vector, k float64) vector { return complex(real(v)*k, imag(v)*k) }

func square(x float64) float64 { return x * x }

// metresPerDegree is the length of a degree of latitude and of longitude on WGS84.
func metresPerDegree(lat float64) (north, east float64) {
	const radius, eccentricity2 = 6378137, 0.00669437999014
	sin, cos := math.Sincos(lat * degree)
	w := 1 - eccentricity2*sin*sin
	across := radius * degree / math.Sqrt(w)
	return across * (1 - eccentricity2) / w, across * cos
}

// moved is p moved by so many metres, on a flat earth.
func moved(p geo.Point, by vector) geo.Point {
	north, east := metresPerDegree(p.Lat)
	return geo.Point{Lat: p.Lat + real(by)/north, Lon: math.Remainder(p.Lon+imag(by)/east, 360)}
}

// offset is the inverse of moved.
func offset(from, to geo.Point) vector {
	north, east := metresPerDegree(from.Lat)
	return complex((to.Lat-from.Lat)*north, math.Remainder(to.Lon-from.Lon, 360)*east)
}

// A rotation turns forward, right and down into the axes of what carries them.
type rotation [3][3]float64

// euler takes radians, and applies them in the order yaw, pitch, roll.
func euler(roll, pitch, yaw float64) rotation {
	sr, cr := math.Sincos(roll)
	sp, cp := math.Sincos(pitch)
	sy, cy := math.Sincos(yaw)
	return rotation{
		{cp * cy, sr*sp*cy - cr*sy, cr*sp*cy + sr*sy},
		{cp * sy, sr*sp*sy + cr*cy, cr*sp*sy - sr*cy},
		{-sp, sr * cp, cr * cp},
	}
}

func (r rotation) turn(v [3]float64) (turned [3]float64) {
	for i, row := range r {
		turned[i] = row[0]*v[0] + row[1]*v[1] + row[2]*v[2]
	}
	return turned
}
