package camera

import (
	"context"
	"math"
)

// A picture is drawn in square cells. Only a cell's corners are traced to the
// ground, and a cell is split until interpolating between them is accurate.
const (
	largestCell  = 32
	smallestCell = 4
	maxErrorPx   = 0.1
)

// maxStep is the most texels from one pixel to the next. Beyond it a coarser level is used, which cannot alias.
const maxStep = 1.25

// skyColour is the Y, Cb and Cr of the sky.
var skyColour = [3]uint8{205, 141, 118}

// warp draws one picture.
type warp struct {
	ctx     context.Context
	view    view
	rays    rays
	ground  *Map
	finest  int // the side of the map's tiles, in texels
	picture picture
	patch   patch
	err     error
}

func (w *warp) draw() error {
	for y := 0; y < w.picture[0].height; y += largestCell {
		for x := 0; x < w.picture[0].width; x += largestCell {
			w.cell(x, y, largestCell)
		}
	}
	return w.err
}

func (w *warp) trace(x, y int) spot { return w.view.trace(w.rays.at(x, y)) }

// corners are a cell's top left, top right, bottom left and bottom right.
type corners [4]spot

func (w *warp) cell(x, y, side int) {
	if x >= w.picture[0].width || y >= w.picture[0].height || w.err != nil {
		return
	}
	c := corners{w.trace(x, y), w.trace(x+side, y), w.trace(x, y+side), w.trace(x+side, y+side)}
	allSky := min(c[0].sky, c[1].sky, c[2].sky, c[3].sky) == 1
	if half := side / 2; side > smallestCell && !allSky && !w.accurate(&c, x, y, side) {
		for i := range 4 {
			w.cell(x+i%2*half, y+i/2*half, half)
		}
		return
	}
	for channel := range w.picture {
		shift := min(channel, 1) // Cb and Cr have half the size
		out := w.picture[channel].crop(x>>shift, y>>shift, side>>shift, side>>shift)
		switch {
		case math.IsNaN(c[0].x + c[1].x + c[2].x + c[3].x):
			out.fill(black[channel])
		case allSky:
			out.fill(skyColour[channel])
		default:
			w.sample(out, &c, channel, side>>shift)
			if max(c[0].sky, c[1].sky, c[2].sky, c[3].sky) > 0 {
				fade(out, &c, side>>shift, skyColour[channel])
			}
		}
	}
}

// accurate compares the interpolation with the truth, in the middle of the cell and of two edges.
func (w *warp) accurate(c *corners, x, y, side int) bool {
	rightX, rightY, downX, downY := c[1].x-c[0].x, c[1].y-c[0].y, c[2].x-c[0].x, c[2].y-c[0].y
	limit := math.Abs(rightX*downY-rightY*downX) * maxErrorPx / float64(side)
	near := func(truth spot, x, y float64) bool {
		x, y = truth.x-x, truth.y-y
		return math.Abs(x*downY-y*downX) <= limit && math.Abs(y*rightX-x*rightY) <= limit
	}
	return near(w.trace(x+side/2, y+side/2), (c[0].x+c[1].x+c[2].x+c[3].x)/4, (c[0].y+c[1].y+c[2].y+c[3].y)/4) &&
		near(w.trace(x+side/2, y), c[0].x+rightX/2, c[0].y+rightY/2) &&
		near(w.trace(x, y+side/2), c[0].x+downX/2, c[0].y+downY/2)
}

// sample fills one channel of a cell that is side pixels wide, from the level of the map that suits it.
func (w *warp) sample(out plane, c *corners, channel, side int) {
	length2 := func(a, b spot) float64 { return (a.x-b.x)*(a.x-b.x) + (a.y-b.y)*(a.y-b.y) }
	longest := math.Sqrt(max(length2(c[0], c[1]), length2(c[0], c[2]), length2(c[1], c[3]), length2(c[2], c[3])))
	level := levelFor(min(maxStep*float64(side)/longest, float64(w.finest>>min(channel, 1))))

	var u, v [4]float64 // in texels, whose centres are at whole numbers
	for i, corner := range c {
		u[i], v[i] = corner.x*float64(level)-0.5, corner.y*float64(level)-0.5
	}
	// One spare texel on each side absorbs the rounding of the steps.
	left, top := math.Floor(min(u[0], u[1], u[2], u[3]))-1, math.Floor(min(v[0], v[1], v[2], v[3]))-1
	width, height := int(max(u[0], u[1], u[2], u[3])-left)+3, int(max(v[0], v[1], v[2], v[3])-top)+3
	if max(width, height) > patchSide { // a pixel covers several whole tiles
		out.fill(offMap[channel])
		return
	}
	if w.err == nil {
		w.err = w.ground.read(w.ctx, plane{w.patch[:], width, height, patchSide}, channel, level, int(left), int(top))
	}

	n := float64(side)
	offset := float64(min(channel, 1)) / 4 // the centre of a pixel of Cb or Cr lies between two of Y
	rightU, rightV, downU, downV := (u[1]-u[0])/n, (v[1]-v[0])/n, (u[2]-u[0])/n, (v[2]-v[0])/n
	const rounding = 0.5 / fractions
	start := pack(u[0]-left+offset*(rightU+downU)+rounding, v[0]-top+offset*(rightV+downV)+rounding)
	step, down := pack(rightU, rightV), pack(downU, downV)
	twist := pack((u[3]-u[2]-u[1]+u[0])/(n*n), (v[3]-v[2]-v[1]+v[0])/(n*n))
	for y := range out.height {
		w.patch.sample(out.row(y), start, step)
		start, step = start+down, step+twist
	}
}

// fade mixes the sky's colour into distant ground.
func fade(out plane, c *corners, side int, sky uint8) {
	for y := range out.height {
		down := float64(y) / float64(side)
		left, right := c[0].sky+(c[2].sky-c[0].sky)*down, c[1].sky+(c[3].sky-c[1].sky)*down
		row := out.row(y)
		for x, value := range row {
			share := left + (right-left)*float64(x)/float64(side)
			row[x] = uint8(float64(value) + (float64(sky)-float64(value))*share + 0.5)
		}
	}
}
