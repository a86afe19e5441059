package camera

import "math"

// lens is OpenCV's distortion: k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4.
type lens [12]float64

// distort moves a point of the plane z = 1 to where the lens shows it.
func (k *lens) distort(x, y float64) (float64, float64) {
	r2 := x*x + y*y
	radial := (1 + r2*(k[0]+r2*(k[1]+r2*k[4]))) / (1 + r2*(k[5]+r2*(k[6]+r2*k[7])))
	return x*radial + 2*k[2]*x*y + k[3]*(r2+2*x*x) + r2*(k[8]+r2*k[9]),
		y*radial + k[2]*(r2+2*y*y) + 2*k[3]*x*y + r2*(k[10]+r2*k[11])
}

// undistort inverts distort by Newton's method. It returns NaN where no ray
// arrives, as in the corners of a calibration whose polynomial folds over.
func (k *lens) undistort(seenX, seenY float64) (x, y float64) {
	const h = 1e-6
	// Starting nearer the axis keeps to the solution before the fold.
	x, y = seenX/2, seenY/2
	for range 40 {
		u, v := k.distort(x, y)
		ux, vx := k.distort(x+h, y)
		uy, vy := k.distort(x, y+h)
		ux, vx, uy, vy = (ux-u)/h, (vx-v)/h, (uy-u)/h, (vy-v)/h
		det := ux*vy - uy*vx
		if !(det > 0 && ux > 0) {
			break
		}
		du, dv := seenX-u, seenY-v
		if du*du+dv*dv < 1e-16 {
			return x, y
		}
		dx, dy := (vy*du-uy*dv)/det, (ux*dv-vx*du)/det
		damping := min(1, 0.2*(1+math.Hypot(x, y))/math.Hypot(dx, dy))
		x, y = x+dx*damping, y+dy*damping
	}
	return math.NaN(), math.NaN()
}

// rays holds the direction, as x and y at z = 1, of every pixel at which a cell can have a corner.
type rays struct {
	columns int
	xy      [][2]float32
}

func newRays(m Model) rays {
	var k lens
	copy(k[:], m.Distortion)
	count := func(pixels int) int { return (pixels+largestCell-1)/largestCell*largestCell/smallestCell + 1 }
	r := rays{columns: count(m.Width)}
	r.xy = make([][2]float32, r.columns*count(m.Height))
	for i := range r.xy {
		x, y := (float64(i%r.columns*smallestCell)-m.Cx)/m.Fx, (float64(i/r.columns*smallestCell)-m.Cy)/m.Fy
		if k != (lens{}) {
			x, y = k.undistort(x, y)
		}
		r.xy[i] = [2]float32{float32(x), float32(y)}
	}
	return r
}

func (r rays) at(x, y int) (float64, float64) {
	ray := r.xy[y/smallestCell*r.columns+x/smallestCell]
	return float64(ray[0]), float64(ray[1])
}
