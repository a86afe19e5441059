package flight

import (
	"cmp"
	"math"
	"time"

	"tierloop/e2e/geo"
)

// TileID is a square of the web-Mercator ("slippy", XYZ) map.
type TileID struct {
	Zoom int `json:"zoom"`
	X    int `json:"x"`
	Y    int `json:"y"`
}

// Tile is one entry of a tile cache's manifest.
type Tile struct {
	TileID
	Captured       time.Time `json:"captured"` // midnight UTC when the manifest has only a date
	Source         string    `json:"source"`
	MetresPerPixel float64   `json:"m_per_px"`
	Path           string    `json:"path"`  // of the JPEG, as in Frame
	Bytes          int64     `json:"bytes"` // of that file
	SHA256         string    `json:"sha256"`
	Provenance     string    `json:"provenance"`
}

// TileAt returns the square that holds p.
func TileAt(p geo.Point, zoom int) TileID {
	x, y := MapXY(p, zoom)
	last := 1<<zoom - 1
	return TileID{zoom, min(int(x), last), min(max(int(y), 0), last)}
}

// MapXY is p in tiles from the map's north-west corner.
func MapXY(p geo.Point, zoom int) (x, y float64) {
	northing := math.Asinh(math.Tan(p.Lat * math.Pi / 180))
	return math.Ldexp(p.Lon/360+0.5, zoom), math.Ldexp(0.5-northing/(2*math.Pi), zoom)
}

// Centre is the middle of the square.
func (id TileID) Centre() geo.Point {
	x, y := math.Ldexp(float64(id.X)+0.5, -id.Zoom), math.Ldexp(float64(id.Y)+0.5, -id.Zoom)
	return geo.Point{Lat: math.Atan(math.Sinh(math.Pi*(1-2*y))) * 180 / math.Pi, Lon: x*360 - 180}
}

// Contains reports whether p is in the square.
func (id TileID) Contains(p geo.Point) bool { return TileAt(p, id.Zoom) == id }

// Compare orders squares by zoom, then X, then Y, as a manifest does.
func (id TileID) Compare(other TileID) int {
	return cmp.Or(id.Zoom-other.Zoom, id.X-other.X, id.Y-other.Y)
}
