// Package align finds when in a log a video starts, by comparing how its picture
// shifts and turns with what the gyros felt. It need not know the camera or its mount.
package align

import "math"

// The frames that Motion takes: grey, of this size, and at most so many a second.
const (
	Width   = 96
	Height  = 72
	MaxRate = 16
)

// Motion is how a picture moves from each frame to the next.
type Motion struct {
	Rate float64 // frames a second

	steps    [][3]float64 // right, down and clockwise, in radians of a usual lens
	previous []plane
}

// plane is a grey picture whose mean is zero, so that changes of exposure do not count.
type plane struct {
	width, height int
	levels        []float64
}

// pyramid returns a frame at full size, and halved three times.
func pyramid(frame []byte) []plane {
	p, mean := plane{Width, Height, make([]float64, len(frame))}, 0.0
	for _, level := range frame {
		mean += float64(level) / float64(len(frame))
	}
	for i, level := range frame {
		p.levels[i] = float64(level) - mean
	}
	all := []plane{p}
	for range 3 {
		p = p.halved()
		all = append(all, p)
	}
	return all
}

func (p plane) halved() plane {
	half := plane{p.width / 2, p.height / 2, make([]float64, len(p.levels)/4)}
	for i, level := range p.levels {
		half.levels[i/p.width/2*half.width+i%p.width/2] += level / 4
	}
	return half
}

// Add takes the next frame.
func (m *Motion) Add(frame []byte) {
	next := pyramid(frame)
	if m.previous != nil {
		var s similarity
		for level := len(next) - 1; level >= 0; level-- {
			for range 2 + 3*level {
				s.refine(m.previous[level], next[level])
			}
		}
		if !(math.Abs(s[0])+math.Abs(s[1])+math.Abs(s[2])+math.Abs(s[3]) < 1) { // it lost track
			s = similarity{}
		}
		m.steps = append(m.steps, [3]float64(s[:3]))
	}
	m.previous = next
}

// similarity is a shift right and down in widths of the picture, a turn, and a growth.
type similarity [4]float64

// refine is one Lucas-Kanade step towards the motion that takes a to b. It touches
// only one Motion's memory, and is many times slower when the race detector watches it.
//
//go:norace
func (s *similarity) refine(a, b plane) {
	var normal [4][4]float64
	var right [4]float64
	w, size := a.width, float64(a.width)
	for y := 1; y < a.height-1; y++ {
		for x := 1; x < w-1; x++ {
			u, v := (float64(x)-(size-1)/2)/size, (float64(y)-float64(a.height-1)/2)/size
			toX, toY := float64(x)+size*(s[0]-s[2]*v+s[3]*u), float64(y)+size*(s[1]+s[2]*u+s[3]*v)
			if !(toX >= 0 && toY >= 0 && toX < size-1 && toY < float64(a.height-1)) {
				continue
			}
			i, j := y*w+x, int(toY)*w+int(toX)
			fx, fy := toX-float64(int(toX)), toY-float64(int(toY))
			there := (1-fy)*((1-fx)*b.levels[j]+fx*b.levels[j+1]) + fy*((1-fx)*b.levels[j+w]+fx*b.levels[j+w+1])
			gx, gy := (a.levels[i+1]-a.levels[i-1])*size/2, (a.levels[i+w]-a.levels[i-w])*size/2
			slope, difference := [4]float64{gx, gy, gy*u - gx*v, gx*u + gy*v}, a.levels[i]-there
			for r := range slope {
				right[r] += slope[r] * difference
				for c := range r + 1 {
					normal[r][c] += slope[r] * slope[c]
				}
			}
		}
	}
	for i, change := range solve(normal, right, 4) {
		s[i] += change
	}
}

// solve returns x of a x = b in n unknowns, given the lower half of a symmetric a.
// An unknown of which a says nothing stays zero.
func solve(a [4][4]float64, b [4]float64, n int) [4]float64 {
	ridge := 1e-6*(a[0][0]+a[1][1]+a[2][2]+a[3][3]) + 1e-18
	for r := range n {
		a[r][r] += ridge
		for c := range r {
			a[c][r] = a[r][c]
		}
	}
	for pivot := range n {
		for r := range n {
			if factor := a[r][pivot] / a[pivot][pivot]; r != pivot {
				for c := range n {
					a[r][c] -= factor * a[pivot][c]
				}
				b[r] -= factor * b[pivot]
			}
		}
	}
	for r := range n {
		b[r] /= a[r][r]
	}
	return b
}
