package ground

import (
	"math"
	"sync"
)

// vec is metres east and south, as a rule of Home.
type vec struct{ x, y float64 }

func (a vec) plus(b vec) vec               { return vec{a.x + b.x, a.y + b.y} }
func (a vec) minus(b vec) vec              { return vec{a.x - b.x, a.y - b.y} }
func (a vec) times(k float64) vec          { return vec{a.x * k, a.y * k} }
func (a vec) dot(b vec) float64            { return a.x*b.x + a.y*b.y }
func (a vec) length() float64              { return math.Sqrt(a.dot(a)) }
func (a vec) unit() vec                    { return a.times(1 / a.length()) }
func (a vec) right() vec                   { return vec{-a.y, a.x} }
func (a vec) towards(b vec, t float64) vec { return a.plus(b.minus(a).times(t)) }

// rgb is a colour, from 0 to 255.
type rgb struct{ r, g, b float32 }

func (a rgb) times(k float32) rgb { return rgb{a.r * k, a.g * k, a.b * k} }

func (a rgb) towards(b rgb, t float32) rgb {
	return rgb{a.r + (b.r-a.r)*t, a.g + (b.g-a.g)*t, a.b + (b.b-a.b)*t}
}

// share limits a value to 0 to 1. It compares the bits as integers, which
// takes no branch: the values are noisy, and a branch would often be mispredicted.
func share(v float32) float32 {
	const one = 0x3f800000
	return math.Float32frombits(uint32(min(max(int32(math.Float32bits(v)), 0), one)))
}

// layer has a value for each pixel of a tile.
type layer [TileSize * TileSize]float32

// canvas is a tile that is being painted.
type canvas struct {
	light
	seed   uint64
	day    Day
	corner vec     // of the tile, in the north-west
	pixelM float64 // the side of a pixel

	sharpness float64 // how much more of a pixel a shape covers with each metre

	pix    [TileSize * TileSize]rgb
	soil   layer // damp and dry ground, the same on both days
	growth layer // how well things grow on this day
	grain  layer // leaves, clods and tufts
	shade  layer // how much of the sun is hidden

	// What stands on the ground is painted last, over the shadows.
	trees []tree
	boxes []box
}

var canvases = sync.Pool{New: func() any { return new(canvas) }}

func newCanvas(seed uint64, day Day, corner vec, pixelM float64) *canvas {
	c := canvases.Get().(*canvas)
	c.light, c.seed, c.day, c.corner, c.pixelM = lights[day], seed, day, corner, pixelM
	c.sharpness, c.trees, c.boxes = 1/(1.3*pixelM), c.trees[:0], c.boxes[:0]
	clear(c.shade[:])
	c.noise(&c.soil, hash(seed, 1, 0), []octave{{61, 0.7}, {27, 0.6}, {12.3, 0.5}, {5.7, 0.42}, {2.6, 0.34}})
	c.noise(&c.growth, hash(seed, 2, int(day)), []octave{{37, 0.7}, {9.1, 0.5}, {1.9, 0.45}})
	c.noise(&c.grain, hash(seed, 3, int(day)), []octave{{1.3, 0.7}, {0.57, 0.7}, {0.26, 0.6}})
	return c
}

func (c *canvas) release() { canvases.Put(c) }

// span returns the pixels that are within reach of the box around some points. It may be empty.
func (c *canvas) span(reach float64, points ...vec) (left, top, right, bottom int) {
	low, high := points[0], points[0]
	for _, p := range points[1:] {
		low, high = vec{min(low.x, p.x), min(low.y, p.y)}, vec{max(high.x, p.x), max(high.y, p.y)}
	}
	pixel := func(metres float64) int { return int(min(max(metres/c.pixelM, 0), TileSize)) }
	low, high = low.minus(c.corner), high.minus(c.corner)
	return pixel(low.x - reach), pixel(low.y - reach), pixel(high.x + reach + c.pixelM), pixel(high.y + reach + c.pixelM)
}

func (c *canvas) touches(reach float64, points ...vec) bool {
	left, top, right, bottom := c.span(reach, points...)
	return left < right && top < bottom
}

// each calls paint with the index and the centre of every pixel in the span.
func (c *canvas) each(reach float64, points []vec, paint func(i int, p vec)) {
	left, top, right, bottom := c.span(reach, points...)
	for y := top; y < bottom; y++ {
		for x := left; x < right; x++ {
			paint(y*TileSize+x, c.centre(x, y))
		}
	}
}

// eachWithin is each for a disc. It gives the centres from the disc's own.
func (c *canvas) eachWithin(radius float64, centre vec, paint func(i int, from vec)) {
	_, top, _, bottom := c.span(radius, centre)
	for y := top; y < bottom; y++ {
		from := c.centre(0, y).minus(centre)
		half := math.Sqrt(max(radius*radius-from.y*from.y, 0))
		left, right := int(math.Ceil((-half-from.x)/c.pixelM)), int(math.Floor((half-from.x)/c.pixelM))
		for x := max(left, 0); x <= min(right, TileSize-1); x++ {
			paint(y*TileSize+x, vec{from.x + float64(x)*c.pixelM, from.y})
		}
	}
}

func (c *canvas) centre(x, y int) vec {
	return vec{c.corner.x + (float64(x)+0.5)*c.pixelM, c.corner.y + (float64(y)+0.5)*c.pixelM}
}

// covered is the share of a pixel that a shape covers, when the pixel's centre is so many metres inside it.
func (c *canvas) covered(insideM float64) float32 { return share(float32(0.5 + insideM*c.sharpness)) }

func (c *canvas) blend(i int, colour rgb, opacity float32) {
	c.pix[i] = c.pix[i].towards(colour, opacity)
}
