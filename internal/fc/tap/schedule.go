package tap

import (
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"tierloop/e2e/link"
)

// maxScheduled bounds the memory that a flood on a delayed link can take.
const maxScheduled = 1 << 16

// event is something to do at a time on the run's clock.
type event struct {
	at time.Time
	do func()
}

// schedule holds events in order of time, and those of one time in the order given.
type schedule []event

func (s *schedule) add(at time.Time, do func()) {
	*s = slices.Insert(*s, sort.Search(len(*s), func(i int) bool { return (*s)[i].at.After(at) }), event{at, do})
}

// takeDue removes the first event, if it is due by now.
func (s *schedule) takeDue(now time.Time) (event, bool) {
	if len(*s) == 0 || (*s)[0].at.After(now) {
		return event{}, false
	}
	first := (*s)[0]
	(*s)[0], *s = event{}, (*s)[1:]
	return first, true
}

// direction is one way of the SUT's link, with its impairment.
type direction struct {
	stream     uint64 // tells the two directions' random numbers apart
	impairment link.Impairment
	random     *rand.Rand
	last       time.Time // when the newest frame arrives
}

func (d *direction) impair(i link.Impairment) {
	d.impairment, d.random = i, rand.New(rand.NewPCG(i.Seed, d.stream))
}

// carry decides the fate of the next frame. It never arrives ahead of an earlier one.
func (d *direction) carry(now time.Time) (arrives time.Time, lost bool) {
	if d.impairment.Loss > 0 && d.random.Float64() < d.impairment.Loss || d.impairment.Cut {
		return time.Time{}, true
	}
	if arrives = now.Add(d.impairment.Delay); arrives.After(d.last) {
		d.last = arrives
	}
	return d.last, false
}
