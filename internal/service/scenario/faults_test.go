package scenario

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/link"
)

func TestTheEndOfOneLinkFaultLeavesTheOthersInForce(t *testing.T) {
	sound, lossy, cut := link.Impairment{}, link.Impairment{Loss: 0.2}, link.Impairment{Cut: true}
	bad := func(at, seconds time.Duration, i link.Impairment) *fault {
		return &fault{Fault: flight.Fault{Kind: flight.BadLink, At: at * time.Second, For: seconds * time.Second, Link: i}}
	}
	for name, c := range map[string]struct {
		faults []*fault
		want   []link.Impairment // in each second
	}{
		"in order":             {[]*fault{bad(0, 1, lossy), bad(1, 2, cut)}, []link.Impairment{lossy, cut, cut, sound}},
		"the later one first":  {[]*fault{bad(1, 2, cut), bad(0, 1, lossy)}, []link.Impairment{lossy, cut, cut, sound}},
		"one within the other": {[]*fault{bad(1, 1, cut), bad(0, 3, lossy)}, []link.Impairment{lossy, cut, lossy, sound}},
		"overlapping":          {[]*fault{bad(0, 2, lossy), bad(1, 2, cut)}, []link.Impairment{lossy, cut, cut, sound}},
	} {
		f := sortie{session: new(session), faults: c.faults, handOver: time.Unix(100, 0), random: rand.New(rand.NewPCG(1, 1))}
		var got []link.Impairment
		for second := range c.want {
			f.switchFaults(f.handOver.Add(time.Duration(second)*time.Second), flight.State{})
			for _, due := range f.agenda {
				due.do()
			}
			f.agenda, got = nil, append(got, f.session.impairment)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
