package page

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// noFocus is the focus of a flight that has no moment of failure.
const noFocus = time.Duration(-1 << 62)

// sample is a value that thin may keep.
type sample[T any] struct {
	value   T
	at      time.Duration
	weight  float64 // of neighbours, the heaviest stays
	notable bool    // a change, which plain samples must not crowd out
	number  int
}

// spread keeps at most limit samples: the heaviest of each stretch.
type spread[T any] struct {
	limit, doublings, seen int
	kept                   []sample[T]
}

func heavier[T any](a, b sample[T]) sample[T] {
	if cmp.Less(a.weight, b.weight) {
		return b
	}
	return a
}

func (s *spread[T]) add(next sample[T]) {
	startsStretch := s.seen%(1<<s.doublings) == 0
	s.seen++
	if !startsStretch {
		s.kept[len(s.kept)-1] = heavier(s.kept[len(s.kept)-1], next)
		return
	}
	if half := max(s.limit/2, 1); len(s.kept) == 2*half {
		for i := range half {
			s.kept[i] = heavier(s.kept[2*i], s.kept[2*i+1])
		}
		s.kept, s.doublings = s.kept[:half], s.doublings+1
	}
	s.kept = append(s.kept, next)
}

// thin keeps all of up to n samples. Of more it keeps at most 2n: an even
// spread, the notable ones, and an unbroken run around the focus.
func thin[T any](samples iter.Seq[sample[T]], n int, focus time.Duration) (kept []sample[T], total int) {
	all, notable := spread[T]{limit: n}, spread[T]{limit: n / 2}
	var before, after []sample[T]
	for s := range samples {
		s.number = total
		total++
		if all.add(s); s.notable {
			notable.add(s)
		}
		switch {
		case focus == noFocus:
		case s.at <= focus:
			before = append(before[max(len(before)-n/3, 0):], s)
		case len(after) < n/6:
			after = append(after, s)
		}
	}
	kept = slices.Concat(all.kept, notable.kept, before, after)
	slices.SortFunc(kept, func(a, b sample[T]) int { return cmp.Or(cmp.Compare(a.at, b.at), a.number-b.number) })
	return slices.CompactFunc(kept, func(a, b sample[T]) bool { return a.number == b.number }), total
}

// table is a part of a flight, as viewer.js reads it.
type table struct {
	Columns string  `json:"columns"` // after "t", the time in seconds
	Rows    [][]any `json:"rows"`
	Total   int     `json:"total"` // before thinning
}

// newTable thins values. Weigh sees each of them with the one before, and cells only those that stay.
func newTable[T any](values iter.Seq[T], n int, focus time.Duration, columns string, weigh func(previous, next T) sample[T], cells func(T) []any) table {
	kept, total := thin(func(yield func(sample[T]) bool) {
		var previous T
		for next := range values {
			s := weigh(previous, next)
			if s.value, previous = next, next; !yield(s) {
				return
			}
		}
	}, n, focus)
	t := table{Columns: columns, Rows: make([][]any, len(kept)), Total: total}
	for i, s := range kept {
		t.Rows[i] = append([]any{round(s.at.Seconds(), 3)}, cells(s.value)...)
	}
	return t
}
