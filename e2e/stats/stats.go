// Package stats sums up a scenario's observations. A summary of too few of
// them is NaN, which no limit allows, so nothing passes for lack of data.
package stats

import (
	"math"
	"slices"
	"time"
)

// Of takes one number from each item.
func Of[T any](items []T, value func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

// Count is the number of items for which something holds.
func Count[T any](items []T, holds func(T) bool) float64 {
	n := 0
	for _, item := range items {
		if holds(item) {
			n++
		}
	}
	return float64(n)
}

// Percent is Count as a share of all items, from 0 to 100.
func Percent[T any](items []T, holds func(T) bool) float64 {
	return 100 * Count(items, holds) / float64(len(items))
}

// Percentile is the least value that p percent of the values do not exceed. It
// is always one of them. A NaN among them makes it NaN.
func Percentile(values []float64, p float64) float64 {
	if len(values) == 0 || slices.ContainsFunc(values, math.IsNaN) {
		return math.NaN()
	}
	rank := int(math.Ceil(p * float64(len(values)) / 100))
	return slices.Sorted(slices.Values(values))[min(max(rank, 1), len(values))-1]
}

// Max is the greatest value.
func Max(values []float64) float64 { return Percentile(values, 100) }

// Min is the least value.
func Min(values []float64) float64 { return Percentile(values, 0) }

// Span is a stretch of the run's clock, which includes From and not To.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Contains reports whether a time is in the span.
func (s Span) Contains(at time.Time) bool { return !at.Before(s.From) && at.Before(s.To) }

// After is the span without its first d.
func (s Span) After(d time.Duration) Span { return Span{s.From.Add(min(d, s.Duration())), s.To} }

// Duration is the span's length.
func (s Span) Duration() time.Duration { return s.To.Sub(s.From) }

// Gaps returns the seconds between the times, which are in order, that fall in
// the span. The first and the last gap reach to the span's ends, so a stream
// that starts late or stops early shows.
func (s Span) Gaps(times []time.Time) []float64 {
	var gaps []float64
	previous := s.From
	for _, at := range times {
		if s.Contains(at) {
			gaps, previous = append(gaps, at.Sub(previous).Seconds()), at
		}
	}
	return append(gaps, s.To.Sub(previous).Seconds())
}

// RateHz is the rate of events at those times over the whole span. It does not
// depend on where the span's ends cut a steady stream, and silence at either
// end lowers it. Fewer than two events have a rate of 0.
func (s Span) RateHz(times []time.Time) float64 {
	gaps := s.Gaps(times)
	intervals := float64(len(gaps) - 2)
	if intervals < 1 {
		return 0
	}
	before, after := gaps[0], gaps[len(gaps)-1]
	between := s.Duration().Seconds() - before - after
	period := between / intervals
	return intervals / (between + max(before-period, 0) + max(after-period, 0))
}
