package fixcheck

import "math"

// gainFit fits the changes of a value that the SUT sends as a multiple of the true ones. A
// gentle climb that is left out, or has the wrong sign, is within the limits on each fix's error.
type gainFit struct{ n, s, t, ss, st, tt float64 }

func (f *gainFit) add(sent, truth float64) {
	if !math.IsNaN(sent) {
		f.n, f.s, f.t = f.n+1, f.s+sent, f.t+truth
		f.ss, f.st, f.tt = f.ss+sent*sent, f.st+sent*truth, f.tt+truth*truth
	}
}

// gain has no answer for a short flight, for one whose truth spreads less than
// leastSpread, or where the SUT's noise could give any.
func (f *gainFit) gain(leastSpread float64) (float64, bool) {
	sent, both, truth := f.ss-f.s*f.s/f.n, f.st-f.s*f.t/f.n, f.tt-f.t*f.t/f.n
	return both / truth, f.n >= 100 && truth > f.n*leastSpread*leastSpread && sent < 2*truth
}
