package synth

import (
	"image"
	"image/color"
	"image/jpeg"
	"io"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/data/mark"
)

// Zoom is the map level at which the ground is drawn: a pixel is about 0.4 m at Home.
const Zoom = 18

// TileSize is the side of a tile in pixels.
const TileSize = 256

var (
	quality = &jpeg.Options{Quality: 85}
	crops   = [8]color.RGBA{
		{86, 125, 70, 255}, {110, 140, 75, 255}, {170, 160, 95, 255}, {125, 100, 75, 255},
		{60, 95, 60, 255}, {190, 175, 120, 255}, {100, 115, 80, 255}, {145, 130, 100, 255},
	}
	track = color.RGBA{200, 195, 185, 255}
)

func hash(seed uint64, x, y int) uint64 {
	h := (seed+1)*0x9e3779b97f4a7c15 ^ uint64(x)*0xc2b2ae3d27d4eb4f ^ uint64(y)*0x165667b19e3779f9
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	return h ^ h>>32
}

// ground is the colour of a pixel of the world map: slanting rows of fields,
// with tracks between them.
func ground(seed uint64, x, y int) color.RGBA {
	v := y + x/5
	u := x - y/7 + int(hash(seed, 0, v/96)%160) + 1<<30
	if u%160 < 3 || v%96 < 3 {
		return track
	}
	c := crops[hash(seed, u/160, v/96)%8]
	grain := uint8(hash(seed, x/4, y/4) % 12)
	return color.RGBA{c.R + grain, c.G + grain, c.B + grain, 255}
}

// Photo writes a small grey JPEG of the ground around p, north up.
func Photo(w io.Writer, seed uint64, p geo.Point) error {
	const width, height = mark.Width, 144
	x, y := flight.MapXY(p, Zoom)
	left, top := int(x*TileSize)-width/2, int(y*TileSize)-height/2
	img := image.NewGray(image.Rect(0, 0, width, height))
	for i := range img.Pix {
		img.Pix[i] = ground(seed, left+i%width, top+i/width).G
	}
	mark.Write(img, p)
	return jpeg.Encode(w, img, quality)
}

// Tile writes a square of the map at Zoom as a colour JPEG, marked with its centre.
func Tile(w io.Writer, seed uint64, id flight.TileID) error {
	img := image.NewRGBA(image.Rect(0, 0, TileSize, TileSize))
	for y := range TileSize {
		for x := range TileSize {
			img.SetRGBA(x, y, ground(seed, id.X*TileSize+x, id.Y*TileSize+y))
		}
	}
	mark.Write(img, id.Centre())
	return jpeg.Encode(w, img, quality)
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
