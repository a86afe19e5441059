package placeholder

import (
	"cmp"
	"image"
	"math"
	"math/cmplx"
	"slices"
)

// Sizes in cells.
const (
	viewSide  = 96
	patchSide = 16
	slack     = 4 // how far a patch is looked for around where it should be
)

// An edge is one of a view's cells that are worth comparing.
type edge struct {
	image.Point
	slope
}

// A patch is the edges in one square of a view.
type patch struct {
	edges  []edge
	centre complex128 // x and y, from the view's middle
	energy float32    // its correlation with itself
}

// patches cuts slopes into squares, and keeps the stronger edges of each.
func (s slopes) patches(side int) (patches []patch) {
	middle := float64(s.side-1) / 2
	for corner := range square2(s.side / side) {
		var p patch
		var mean, seen float32
		for y := corner.Y * side; y < (corner.Y+1)*side; y++ {
			for _, c := range s.cells[y*s.side+corner.X*side:][:side] {
				if c != (slope{}) {
					mean += c.x*c.x + c.y*c.y
					seen++
				}
			}
		}
		if seen < float32(side*side)/2 {
			continue
		}
		p.edges = make([]edge, 0, side*side/2)
		for y := corner.Y * side; y < (corner.Y+1)*side; y++ {
			for x := corner.X * side; x < (corner.X+1)*side; x++ {
				c := s.cells[y*s.side+x]
				if energy := c.x*c.x + c.y*c.y; energy > 1.1*mean/seen {
					p.edges = append(p.edges, edge{image.Pt(x, y), c})
					p.centre += times(complex(float64(x)-middle, float64(y)-middle), float64(energy))
					p.energy += energy
				}
			}
		}
		if p.energy > 0 {
			p.centre = times(p.centre, 1/float64(p.energy))
			patches = append(patches, p)
		}
	}
	return patches
}

// square2 yields the points of a square, row by row.
func square2(side int) func(func(image.Point) bool) {
	return func(yield func(image.Point) bool) {
		for i := range side * side {
			if !yield(image.Pt(i%side, i/side)) {
				return
			}
		}
	}
}

// correlate adds to each cell of scores how well edges fit other slopes, when
// they are moved by a corner plus that cell. It leaves out edges that would fall outside.
//
//go:norace
func correlate(scores raster, edges []edge, other slopes, corner image.Point) {
	for _, e := range edges {
		at := e.Add(corner)
		if at.X < 0 || at.Y < 0 || at.X+scores.w > other.side || at.Y+scores.h > other.side {
			continue
		}
		for y := range scores.h {
			row := scores.pix[y*scores.w:][:scores.w]
			for x, c := range other.cells[(at.Y+y)*other.side+at.X:][:len(row)] {
				row[x] += e.x*c.x + e.y*c.y
			}
		}
	}
}

// summit returns where a raster is highest, between cells, unless that is on its border.
func (r raster) summit() (at complex128, ok bool) {
	i := slices.Index(r.pix, slices.Max(r.pix))
	x, y := i%r.w, i/r.w
	if x == 0 || y == 0 || x == r.w-1 || y == r.h-1 {
		return 0, false
	}
	v := func(dx, dy int) float64 { return float64(r.pix[i+dy*r.w+dx]) }
	gx, gy := (v(1, 0)-v(-1, 0))/2, (v(0, 1)-v(0, -1))/2
	xx, yy, xy := 2*v(0, 0)-v(1, 0)-v(-1, 0), 2*v(0, 0)-v(0, 1)-v(0, -1), (v(1, -1)+v(-1, 1)-v(1, 1)-v(-1, -1))/4
	step := times(complex(yy*gx-xy*gy, xx*gy-xy*gx), 1/(xx*yy-xy*xy))
	return complex(float64(x), float64(y)) + step, cmplx.Abs(step) < 1
}

// A match says where a view lies on other slopes. Lengths are in cells, as x and y.
type match struct {
	point    complex128 // of the view, from its middle: the centre of the patches that agree
	shift    complex128 // where that point is on the other, from its middle, less point
	twist    complex128 // how the shift grows with distance from there: scale and angle
	agreeing int        // patches
	residual float64    // their mean distance from where the match puts them
	score    float64    // the whole view's correlation there: 1 for a copy, 0 for chance
}

func (m match) shiftAt(point complex128) complex128 { return m.shift + m.twist*(point-m.point) }

// A pair is one patch's own opinion.
type pair struct{ point, shift complex128 }

// align looks for each patch within a reach of a guess at the shift, and fits
// a shift, a scale and an angle to as many as agree.
func align(patches []patch, other slopes, guess complex128, reach int) (m match) {
	first := image.Pt(int(math.Round(real(guess)))-reach, int(math.Round(imag(guess)))-reach)
	origin, border := complex(float64(first.X), float64(first.Y)), (other.side-viewSide)/2
	var pairs []pair
	scores := make([]raster, len(patches))
	for i, p := range patches {
		scores[i] = newRaster(2*reach+1, 2*reach+1)
		correlate(scores[i], p.edges, other, first.Add(image.Pt(border, border)))
		if at, ok := scores[i].summit(); ok {
			pairs = append(pairs, pair{p.centre, origin + at})
		}
	}
	// Every two patches propose a match, and the one that most agree with wins.
	var best, agreeing []pair
	for i := 0; i < len(pairs) && len(best) < len(pairs)*3/4; i++ {
		for _, b := range pairs[:i] {
			if proposal := fit([]pair{pairs[i], b}); norm(proposal.twist) < square(0.12) {
				if agreeing = proposal.agree(agreeing[:0], pairs); len(agreeing) > len(best) {
					best, agreeing = agreeing, best
				}
			}
		}
	}
	if len(best) < 3 {
		return match{shift: guess}
	}
	best = fit(best).agree(nil, pairs)
	m = fit(best)
	var total, energy float32
	for i, p := range patches {
		at := m.shiftAt(p.centre) - origin
		total, energy = total+scores[i].at(float32(real(at)), float32(imag(at))), energy+p.energy
	}
	for _, p := range best {
		m.residual += cmplx.Abs(p.shift-m.shiftAt(p.point)) / float64(len(best))
	}
	m.agreeing, m.score = len(best), float64(total/energy)
	return m
}

func norm(v complex128) float64 { return real(v)*real(v) + imag(v)*imag(v) }

// fit is least squares.
func fit(pairs []pair) (m match) {
	for _, p := range pairs {
		m.point += times(p.point, 1/float64(len(pairs)))
		m.shift += times(p.shift, 1/float64(len(pairs)))
	}
	spread := 1e-9
	for _, p := range pairs {
		m.twist += (p.shift - m.shift) * cmplx.Conj(p.point-m.point)
		spread += norm(p.point - m.point)
	}
	m.twist = times(m.twist, 1/spread)
	return m
}

// agree appends the pairs that are close to where the match puts them.
func (m match) agree(to, pairs []pair) []pair {
	for _, p := range pairs {
		if norm(p.shift-m.shiftAt(p.point)) < square(0.8) {
			to = append(to, p)
		}
	}
	return to
}

// search tries a view everywhere on larger slopes at half the resolution, and
// aligns it at the ten best places. The best match comes first.
func search(v *view, other slopes) (matches []match) {
	half := other.halved()
	reach := (half.side - viewSide/2) / 2
	scores := newRaster(2*reach+1, 2*reach+1)
	for _, p := range v.slopes.halved().patches(patchSide / 2) {
		correlate(scores, p.edges, half, image.Point{})
	}
	for range 10 {
		top := slices.Max(scores.pix)
		if top <= 0 {
			break
		}
		i := slices.Index(scores.pix, top)
		x, y := i%scores.w, i/scores.w
		matches = append(matches, align(v.patches, other, complex(float64(2*(x-reach)), float64(2*(y-reach))), slack))
		for row := max(y-slack, 0); row < min(y+slack+1, scores.h); row++ {
			clear(scores.pix[row*scores.w:][max(x-slack, 0):min(x+slack+1, scores.w)])
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.strength(), a.strength()) })
	return matches
}

// strength is how far a match is from what chance gives.
func (m match) strength() float64 { return m.score * float64(m.agreeing) }
