package placeholder

import "math/cmplx"

// kalman is a Kalman filter whose states are vectors. Every error is taken to
// be alike in all directions, so a variance is one number: the mean squared length.
type kalman struct {
	x [states]vector
	p [states][states]complex128
}

// A sum is a linear combination of states.
type sum []term

type term struct {
	state  int
	factor complex128
}

func (k *kalman) value(s sum) (v vector) {
	for _, t := range s {
		v += t.factor * k.x[t.state]
	}
	return v
}

// covariance returns that of a sum with each state, and the sum's own variance.
func (k *kalman) covariance(s sum) (with [states]complex128, variance float64) {
	for _, t := range s {
		for j := range with {
			with[j] += t.factor * k.p[t.state][j]
		}
	}
	for _, t := range s {
		variance += real(with[t.state] * cmplx.Conj(t.factor))
	}
	return with, max(variance, 0)
}

func (k *kalman) variance(s sum) float64 {
	_, variance := k.covariance(s)
	return variance
}

// assign sets a state to a sum, plus a constant, plus noise of a variance.
// That is how a state is begun, predicted and copied.
func (k *kalman) assign(state int, s sum, constant vector, noise float64) {
	with, variance := k.covariance(s)
	k.x[state] = k.value(s) + constant
	for j, c := range with {
		k.p[state][j], k.p[j][state] = c, cmplx.Conj(c)
	}
	k.p[state][state] = complex(variance+noise, 0)
}

// loosen adds noise of a variance to a state.
func (k *kalman) loosen(state int, noise float64) { k.p[state][state] += complex(noise, 0) }

// observe takes a measurement of a sum, with noise of a variance.
func (k *kalman) observe(s sum, measured vector, noise float64) {
	with, variance := k.covariance(s)
	innovation := measured - k.value(s)
	for i := range with {
		gain := times(cmplx.Conj(with[i]), 1/(variance+noise))
		k.x[i] += gain * innovation
		k.p[i][i] = complex(real(k.p[i][i]-gain*with[i]), 0)
		for j := range i {
			k.p[i][j] -= gain * with[j]
			k.p[j][i] = cmplx.Conj(k.p[i][j])
		}
	}
}
