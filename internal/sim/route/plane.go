package route

import (
	"math"

	"tierloop/e2e/geo"
)

const degree = math.Pi / 180

// Plane lays the WGS84 ellipsoid flat around an origin, keeping distances and
// bearings from it (the azimuthal equidistant projection). It holds at the poles
// and across the date line. 100 km out, lengths are wrong by 4 cm in a kilometre.
type Plane struct{ Origin geo.Point }

// Local is where a point lies, in metres along the origin's north and east.
func (pl Plane) Local(p geo.Point) (north, east float64) {
	metres := geo.Distance(pl.Origin, p)
	sin, cos := math.Sincos(geo.Bearing(pl.Origin, p) * degree)
	return metres * cos, metres * sin
}

// Point is the inverse of Local.
func (pl Plane) Point(north, east float64) geo.Point {
	return geo.Offset(pl.Origin, math.Atan2(east, north)/degree, math.Hypot(north, east))
}

// Convergence is the true bearing of the plane's north at a point, in radians.
func (pl Plane) Convergence(p geo.Point) float64 {
	sin, cos := math.Sincos(math.Remainder(p.Lon-pl.Origin.Lon, 360) / 2 * degree)
	return 2 * math.Atan2(sin*math.Sin((p.Lat+pl.Origin.Lat)/2*degree), cos*math.Cos((p.Lat-pl.Origin.Lat)/2*degree))
}
