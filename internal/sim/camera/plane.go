package camera

import "math"

// plane is one channel of a picture, or a part of one.
type plane struct {
	pix                   []uint8
	width, height, stride int
}

func newPlane(width, height int) plane {
	return plane{make([]uint8, width*height), width, height, width}
}

func (p *plane) row(y int) []uint8 { return p.pix[y*p.stride:][:p.width] }

// crop returns the part of a rectangle that is inside p. It shares p's pixels.
func (p plane) crop(x, y, width, height int) plane {
	return plane{p.pix[y*p.stride+x:], min(width, p.width-x), min(height, p.height-y), p.stride}
}

func (p plane) fill(value uint8) {
	first := p.row(0)
	for x := range first {
		first[x] = value
	}
	for y := 1; y < p.height; y++ {
		copy(p.row(y), first)
	}
}

// resized averages areas where it shrinks, and interpolates where it enlarges. It may return p itself.
func (p plane) resized(width, height int) plane {
	if width == p.width && height == p.height {
		return p
	}
	return p.filtered(resizing(p.width, width), resizing(p.height, height))
}

// taps are the weights, which sum to 1<<tapBits, of the pixels from first on that make one pixel.
type taps struct {
	first   int
	weights []uint32
}

const tapBits = 12

// tapsOf weighs the pixels from first to last, leaving out those beyond a row's ends.
func tapsOf(first, last, length int, weight func(pixel float64) float64) taps {
	first, last = max(first, 0), min(last, length-1)
	var total, sum float64
	for i := first; i <= last; i++ {
		total += weight(float64(i))
	}
	t := taps{first, make([]uint32, last-first+1)}
	for i := range t.weights { // rounding the running sum keeps the whole exact
		before := math.Round(sum / total * (1 << tapBits))
		sum += weight(float64(first + i))
		t.weights[i] = uint32(math.Round(sum/total*(1<<tapBits)) - before)
	}
	return t
}

func resizing(from, to int) []taps {
	all := make([]taps, to)
	scale := float64(from) / float64(to)
	reach := max(scale, 1) / 2
	for i := range all {
		start, end := (float64(i)+0.5)*scale-reach, (float64(i)+0.5)*scale+reach
		all[i] = tapsOf(int(math.Floor(start)), int(math.Ceil(end))-1, from, func(x float64) float64 { return min(x+1, end) - max(x, start) })
	}
	return all
}

// filtered applies a separable filter, with taps for each column and each row of the result.
func (p plane) filtered(columns, rows []taps) plane {
	out, sums := newPlane(len(columns), len(rows)), make([]uint32, p.width)
	for y, down := range rows {
		clear(sums)
		for i, weight := range down.weights {
			for x, value := range p.row(down.first + i)[:len(sums)] {
				sums[x] += weight * uint32(value)
			}
		}
		row := out.row(y)
		for x, across := range columns {
			sum := uint32(1 << (2*tapBits - 1))
			for i, value := range sums[across.first:][:len(across.weights)] {
				sum += value * across.weights[i]
			}
			row[x] = uint8(sum >> (2 * tapBits))
		}
	}
	return out
}
