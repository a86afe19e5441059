package align

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/cmplx"
	"slices"
	"time"

	"gonum.org/v1/gonum/dsp/fourier"

	"tierloop/e2e/flight"
)

const (
	minOverlap = 10 * time.Second
	maxLog     = 24 * time.Hour
	// An offset is clear when the gyros explain this share of the picture's motion,
	// and so many times as much as at any other offset, or leave so many times less unexplained.
	minFit    = 0.5
	minMargin = 2
)

// Match is where a video fits a log best.
type Match struct {
	Offset time.Duration // the rows' time at the first frame
	Fit    float64       // the share of the picture's motion that the gyros explain there
	Next   float64       // the same for the best other offset
}

func (m Match) String() string {
	return fmt.Sprintf("%.3fs (confidence: the gyros explain %.0f%% of the picture's motion there, and at most %.0f%% elsewhere)", m.Offset.Seconds(), 100*m.Fit, 100*m.Next)
}

// signal is three rates, one sample for each step between frames.
type signal [3][]float64

// seen is the picture's motion, in radians a second.
func (m *Motion) seen() (s signal) {
	for _, step := range m.steps {
		for axis := range s {
			s[axis] = append(s[axis], step[axis]*m.Rate)
		}
	}
	return s
}

// gyroRates is the gyros' mean in so many steps from a time on, in radians a second. It is zero where there are no rows.
func gyroRates(rows []flight.Row, from time.Duration, rate float64, steps int) (s signal) {
	for axis := range s {
		s[axis] = make([]float64, steps)
	}
	for i, b := range rows[1:] {
		a := &rows[i]
		start, end := (a.At-from).Seconds()*rate, (b.At-from).Seconds()*rate
		for step := max(int(start), 0); step < steps && float64(step) < end && b.At-a.At <= 2*time.Second; step++ {
			low, high := max(start, float64(step)), min(end, float64(step+1))
			share := ((low+high)/2 - start) / (end - start)
			for axis := range s {
				s[axis][step] += (high - low) * (a.Gyro[axis] + share*(b.Gyro[axis]-a.Gyro[axis])) / 1000
			}
		}
	}
	return s
}

// highPass keeps what changes within a second or two. That drops the drift of the ground through
// the picture, and the steady turns that all flights of one route share. Spikes are clipped.
func (s signal) highPass(rate float64) (q signal) {
	reach := max(int(rate/2), 2)
	var sizes []float64
	for axis, values := range s {
		sums := prefixSums(values, nil)
		for i, value := range values {
			low, high := max(i-reach, 0), min(i+reach+1, len(values))
			value -= (sums[high] - sums[low]) / float64(high-low)
			q[axis], sizes = append(q[axis], value), append(sizes, math.Abs(value))
		}
	}
	slices.Sort(sizes)
	for _, values := range q {
		for i, value := range values {
			limit := 2 * sizes[len(sizes)*49/50]
			values[i] = min(max(value, -limit), limit)
		}
	}
	return q
}

// prefixSums returns the sums of the first 0, 1, 2 and so on of a's values, each times b's if there is one.
func prefixSums(a, b []float64) []float64 {
	sums := make([]float64, len(a)+1)
	for i, value := range a {
		if b != nil {
			value *= b[i]
		}
		sums[i+1] = sums[i] + value
	}
	return sums
}

// comparison fits each motion of the picture as a mix of the three gyros, at any lag in steps.
type comparison struct {
	seen, felt int             // lengths
	cross      [3][3][]float64 // of a motion and a gyro, by lag, around a ring
	gyros      [3][3][]float64 // running sums of products
	motions    [3][]float64    // running sums of squares
}

func compare(seen, felt signal) *comparison {
	c := &comparison{seen: len(seen[0]), felt: len(felt[0])}
	size := 1 << bits.Len(uint(c.seen+c.felt))
	spectra := func(s signal) (all [3][]complex128) {
		for axis, values := range s {
			all[axis] = make([]complex128, size)
			for i, value := range values {
				all[axis][i] = complex(value, 0)
			}
			fourier.CoefficientsRadix2(all[axis])
		}
		return all
	}
	motions, gyros, product := spectra(seen), spectra(felt), make([]complex128, size)
	for i := range 3 {
		c.motions[i] = prefixSums(seen[i], seen[i])
		for j := range 3 {
			for k := range product {
				product[k] = cmplx.Conj(motions[i][k]) * gyros[j][k]
			}
			c.gyros[i][j], c.cross[i][j] = prefixSums(felt[i], felt[j]), make([]float64, size)
			for k, sum := range fourier.SequenceRadix2(product) {
				c.cross[i][j][k] = real(sum) / float64(size)
			}
		}
	}
	return c
}

// at returns the share of the motion that the gyros explain when the video starts at a step of theirs, and the mixes that do.
func (c *comparison) at(lag int) (fit float64, mixes [3][4]float64) {
	low, high := max(lag, 0), min(lag+c.seen, c.felt)
	var normal [4][4]float64
	for i := range 3 {
		for j := range 3 {
			normal[i][j] = c.gyros[i][j][high] - c.gyros[i][j][low]
		}
	}
	explained, total := 0.0, 1e-9
	for i := range 3 {
		var right [4]float64
		for j, sums := range c.cross[i] {
			right[j] = sums[lag&(len(sums)-1)]
		}
		mixes[i] = solve(normal, right, 3)
		explained += mixes[i][0]*right[0] + mixes[i][1]*right[1] + mixes[i][2]*right[2]
		total += c.motions[i][high-lag] - c.motions[i][low-lag]
	}
	if fit = explained / total; !(fit > 0) { // not a number, when a damaged log has absurd rates
		return 0, [3][4]float64{}
	}
	return min(fit, 1), mixes
}

// Find returns the best match among those in which half of the video or of the log overlaps
// the other. It returns an error as well when that match is not clear.
func Find(m *Motion, rows []flight.Row) (Match, error) {
	start, length := rows[0].At, rows[len(rows)-1].At-rows[0].At
	steps, least := int(length.Seconds()*m.Rate), max(int(minOverlap.Seconds()*m.Rate), 20)
	if length > maxLog {
		return Match{}, errors.New("the log spans more than a day")
	} else if min(len(m.steps), steps) < least {
		return Match{}, fmt.Errorf("the video or the log is shorter than %v, or than 20 frames", minOverlap)
	}
	// Offsets are tried at MaxRate or so, also when the frames are further apart.
	seen, phases := m.seen().highPass(m.Rate), min(max(int(MaxRate/m.Rate), 1), MaxRate)
	perSecond, overlap := m.Rate*float64(phases), max(min(len(m.steps), steps)/2, least)
	firstLag := overlap - len(m.steps)
	fits := make([]float64, phases*(steps-overlap-firstLag+1))
	for phase := range phases {
		c := compare(seen, gyroRates(rows, start+time.Duration(float64(phase)/perSecond*float64(time.Second)), m.Rate, steps).highPass(m.Rate))
		for i := phase; i < len(fits); i += phases {
			fits[i], _ = c.at(firstLag + i/phases)
		}
	}
	best := slices.Index(fits, slices.Max(fits))
	lag, match := float64(firstLag*phases+best), Match{Fit: fits[best]}
	if best > 0 && best < len(fits)-1 { // the top of a parabola through three fits
		lag += (fits[best+1] - fits[best-1]) / (2 * (2*fits[best] - fits[best-1] - fits[best+1]))
	}
	match.Offset = start + time.Duration(lag/perSecond*float64(time.Second)).Round(time.Millisecond)
	for i, fit := range fits {
		if math.Abs(float64(i-best)) > max(perSecond/2, 2*float64(phases)) {
			match.Next = max(match.Next, fit)
		}
	}
	switch {
	case match.Fit < minFit:
		return match, fmt.Errorf("its picture does not move as the gyros do; the best offset is %v", match)
	case match.Fit < minMargin*match.Next && 1-match.Next < minMargin*max(1-match.Fit, 0.05):
		return match, fmt.Errorf("it fits the gyros at several offsets; the best is %v", match)
	}
	return match, nil
}
