// Package geo owns positions, distances and bearings on the WGS84 ellipsoid.
// Results are right to well under a millimetre everywhere, the poles and the
// antipode included. A position that is not Valid gives NaN.
package geo

import (
	"fmt"
	"math"
)

// Point is a position in decimal degrees.
type Point struct {
	Lat float64 `json:"lat"`
	Lon float64 `json:"lon"`
}

// FromE7 converts the 1e-7 degree integers that MAVLink and MSP carry.
func FromE7(lat, lon int32) Point { return Point{float64(lat) / 1e7, float64(lon) / 1e7} }

// E7 is the inverse of FromE7, to the nearest unit (about a centimetre).
func (p Point) E7() (lat, lon int32) {
	return int32(math.Round(p.Lat * 1e7)), int32(math.Round(p.Lon * 1e7))
}

// Valid reports whether the latitude is within ±90 and the longitude within ±180.
func (p Point) Valid() bool { return math.Abs(p.Lat) <= 90 && math.Abs(p.Lon) <= 180 }

func (p Point) String() string { return fmt.Sprintf("%.7f,%.7f", p.Lat, p.Lon) }

// Distance is the length in metres of the shortest path from a to b.
func Distance(a, b Point) float64 {
	metres, _ := inverse(a, b)
	return metres
}

// Bearing is the direction in which that path leaves a, in degrees clockwise
// from north: at least 0 and under 360.
func Bearing(a, b Point) float64 {
	_, azimuth := inverse(a, b)
	return math.Mod(azimuth+360, 360)
}

// Offset is where one arrives by leaving p on a bearing, in degrees, and going
// straight on for so many metres.
func Offset(p Point, bearing, metres float64) Point {
	if !p.Valid() {
		return Point{math.NaN(), math.NaN()}
	}
	sin, cos := math.Sincos(bearing * degree)
	g := leaving(reduced(p.Lat), sin, cos)
	arc := g.arcAfter(metres)
	sinArc, cosArc := math.Sincos(arc)
	lat := math.Atan2(g.cosEq*sinArc, (1-flattening)*math.Hypot(g.sinEq, g.cosEq*cosArc))
	lon := g.longitude(arc, math.Atan2(g.sinEq*sinArc, cosArc))
	return Point{lat / degree, math.Remainder(p.Lon+lon/degree, 360)}
}

// Between is the point at a share, 0 to 1, of the way from a to b.
func Between(a, b Point, share float64) Point {
	metres, azimuth := inverse(a, b)
	return Offset(a, azimuth, metres*share)
}
