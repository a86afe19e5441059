package scenario

import (
	"sort"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/service/scenario/fixcheck"
)

// demandM is the error that a SUT which does not navigate must reach in a demanding flight.
const demandM = 50

// demand follows two SUTs that do not navigate: one stands still at the
// hand-over, and one coasts on from there.
type demand struct {
	start                  flight.State
	frames, stood, coasted int // how many in all, and in how many each was too far off
}

func (d *demand) add(s flight.State, since time.Duration) {
	if d.frames++; d.frames == 1 {
		d.start = s
	}
	v, seconds := d.start.Velocity, since.Seconds()
	if geo.Distance(d.start.Position, s.Position) > demandM {
		d.stood++
	}
	if geo.Distance(fixcheck.Moved(d.start.Position, v[0]*seconds, v[1]*seconds), s.Position) > demandM {
		d.coasted++
	}
}

// share is the fraction of the frames in which the better of the two SUTs was over demandM off.
func (d *demand) share() float64 { return float64(min(d.stood, d.coasted)) / float64(max(d.frames, 1)) }

// met reports whether both SUTs would fail a limit of demandM at p80.
func (d *demand) met() bool { return d.share() > 0.2 }

// lazy says what the better of the two SUTs did, for an error message.
func (d *demand) lazy() string {
	if d.stood < d.coasted {
		return "stood still"
	}
	return "coasted"
}

// window returns where in a recording to hand over, for a flight of a length: the
// first whole second from which it has speed and a turn, or else the best one.
// It leaves room for a lead-in before it, as far as the recording has any.
func window(recording flight.Flight, length time.Duration) time.Duration {
	first := min(runUp, max(recording.Length-length, 0)).Truncate(time.Second)
	best, bestShare := first, 0.0
	// A slow SUT hands over later, and must still find the flight's length after that.
	for from := first; from+length+runUp <= recording.Length; from += time.Second {
		part := listed{Flight: recording, frames: sort.Search(len(recording.Frames), func(i int) bool { return recording.Frames[i].At >= from })}
		var d demand
		for _, at := part.next(); at < from+min(length, time.Minute); _, at = part.next() {
			_, state := part.takeFrame()
			d.add(state, at-from)
		}
		if d.share() > 0.4 {
			return from
		} else if d.share() > bestShare {
			best, bestShare = from, d.share()
		}
	}
	return best
}
