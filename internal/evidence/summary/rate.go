package summary

import (
	"fmt"
	"math"
)

// Rate counts passes among the rows that have a verdict on the SUT.
type Rate struct{ Passed, Judged int }

// Interval is Wilson's 95 % confidence interval of the share that passes.
func (r Rate) Interval() (low, high float64) {
	if r.Judged == 0 {
		return 0, 1
	}
	const z = 1.959964
	n, passed := float64(r.Judged), float64(r.Passed)
	middle, half := passed+z*z/2, z*math.Sqrt(passed*(n-passed)/n+z*z/4)
	return max((middle-half)/(n+z*z), 0), min((middle+half)/(n+z*z), 1)
}

// String is "8 of 10 (95 % confidence: 49 to 94 %)".
func (r Rate) String() string {
	low, high := r.Interval()
	return fmt.Sprintf("%d of %d (95 %% confidence: %.0f to %.0f %%)", r.Passed, r.Judged, 100*low, 100*high)
}
