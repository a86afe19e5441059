package fixcheck

import (
	"math"
	"math/cmplx"
	"time"
)

// ageFit fits each fix's error as a constant offset less its age times the
// velocity. Only a change of velocity tells the two apart. Vectors are north + east i.
type ageFit struct {
	n                  float64
	errors, velocities complex128
	ee, ev, vv         float64
	first, last        time.Time
}

func dot(a, b complex128) float64 { return real(a * cmplx.Conj(b)) }

func (f *ageFit) add(e, v complex128, at time.Time) {
	if f.n++; f.n == 1 {
		f.first = at
	}
	f.errors, f.velocities, f.last = f.errors+e, f.velocities+v, at
	f.ee, f.ev, f.vv = f.ee+dot(e, e), f.ev+dot(e, v), f.vv+dot(v, v)
}

// least returns the age in seconds, less two standard errors, so that noise is not taken for lag.
// It is not cut off at 0, or a SUT that predicts too far could gain lag unseen.
func (f *ageFit) least() (float64, bool) {
	const (
		leastSpread = 3.0 // m/s
		memory      = 2.0 // seconds over which a navigator's errors are alike
	)
	variance := (f.vv - dot(f.velocities, f.velocities)/f.n) / f.n
	if f.n < 10 || variance < leastSpread*leastSpread {
		return 0, false
	}
	covariance := (f.ev - dot(f.errors, f.velocities)/f.n) / f.n
	residual := (f.ee-dot(f.errors, f.errors)/f.n)/f.n - covariance*covariance/variance
	samples := max(f.last.Sub(f.first).Seconds()/memory, 1)
	return -covariance/variance - 2*math.Sqrt(max(residual, 0)/2/variance/samples), true
}
