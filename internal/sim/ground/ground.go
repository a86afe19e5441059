// Package ground draws the synthetic world: farmland without end, as the tile
// cache shows it and as the camera sees it on another day. It also lays the
// routes over it. Everything is a function of a seed.
package ground

import (
	"bytes"
	"image"
	"image/jpeg"
	"math"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

// Home is the middle of the default route.
var Home = geo.Point{Lat: 50.075, Lon: 36.15}

// Zoom is the map level of the tile cache. A pixel is 0.38 m at Home.
const Zoom = 18

// TileSize is the side of a tile in pixels.
const TileSize = 256

// tileM is the side of a tile at Zoom and Home. Elsewhere things grow and shrink with the tiles.
const tileM = 98.1

// Day is when the ground is seen.
type Day int

// The camera's day has other light, other crops in some fields, and some trees and buildings more or fewer.
const (
	CacheDay Day = iota
	CameraDay
)

// light is a day's sun.
type light struct {
	shadow vec // of something 1 m high
	tint   rgb
	haze   float32 // added to every channel
}

var lights = [...]light{
	CacheDay:  {shadow: vec{-0.3, -0.5}, tint: rgb{0.95, 0.97, 0.98}, haze: 7},
	CameraDay: {shadow: vec{0.55, -0.45}, tint: rgb{1.12, 1.09, 1.02}},
}

// saturation is how much colour the air lets through.
const saturation = 0.85

// Tile returns a square of the map as a colour JPEG. Its zoom is Zoom or more.
func Tile(seed uint64, day Day, id flight.TileID) []byte {
	homeX, homeY := flight.MapXY(Home, id.Zoom)
	side := math.Ldexp(tileM, Zoom-id.Zoom)
	c := newCanvas(seed, day, vec{(float64(id.X) - homeX) * side, (float64(id.Y) - homeY) * side}, side/TileSize)
	defer c.release()
	c.paintFarmland()
	c.paintLake()
	c.paintOrchard()
	return c.encode()
}

func (c *canvas) encode() []byte {
	const half = TileSize / 2
	img := image.NewYCbCr(image.Rect(0, 0, TileSize, TileSize), image.YCbCrSubsampleRatio420)
	luma, cb, cr := img.Y, img.Cb, img.Cr
	level := func(v float32) uint8 { return uint8(min(max(int(v+0.5), 0), 255)) }
	for i := range cb {
		var sum rgb
		first := i/half*2*TileSize + i%half*2
		for _, j := range [4]int{first, first + 1, first + TileSize, first + TileSize + 1} {
			p := rgb{c.pix[j].r * c.tint.r, c.pix[j].g * c.tint.g, c.pix[j].b * c.tint.b}
			luma[j] = level(0.299*p.r + 0.587*p.g + 0.114*p.b + c.haze)
			sum = rgb{sum.r + p.r, sum.g + p.g, sum.b + p.b}
		}
		p := sum.times(saturation / 4)
		cb[i], cr[i] = level(128-0.1687*p.r-0.3313*p.g+0.5*p.b), level(128+0.5*p.r-0.4187*p.g-0.0813*p.b)
	}
	var out bytes.Buffer
	_ = jpeg.Encode(&out, img, &jpeg.Options{Quality: 85}) // a buffer takes everything
	return out.Bytes()
}

// Descriptor is a stand-in for a tile's image descriptor. It says nothing of
// the picture: it varies smoothly over the map, so that neighbours are near.
func Descriptor(seed uint64, id flight.TileID, dimension int) []float32 {
	const period = 4096
	vector := make([]float32, dimension)
	for i := range vector {
		h := hash(seed, i, id.Zoom)
		phase := (int(h>>32) + id.X*(int(h%257)-128) + id.Y*(int(h>>16%257)-128)) & (period - 1)
		vector[i] = float32(max(phase-period/2, period/2-phase)-period/4) / (2 * period)
	}
	return vector
}
