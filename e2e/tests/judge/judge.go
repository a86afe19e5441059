// Package judge holds what several scenarios of the starter suite do alike.
package judge

import (
	"maps"
	"math"
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/output"
	"tierloop/e2e/sat"
	"tierloop/e2e/stats"
)

// Watched is the length of the flight that scenarios share, where the test plan gives none.
var Watched = e2e.Length{Quick: 40 * time.Second, Full: 5 * time.Minute}

// Latency is what the test plan allows from a frame until the SUT's answer to it.
const Latency = 400 * time.Millisecond

// StaleMonths is an age of tiles that is past the test plan's limit in every sector.
const StaleMonths = 13

// Join merges sets of definitions.
func Join(sets ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

// Anchored reports whether a fix rests on the tile cache, by the SUT's word.
func Anchored(fix output.Fix) bool { return fix.Label == output.Anchored }

// TrackErrors gives each fix's distance from the true track.
func TrackErrors(fixes output.Fixes) []float64 {
	return stats.Of(fixes, func(fix output.Fix) float64 { return fix.TrackErrorM })
}

// ClockAhead is the seconds by which a fix's GPS time is ahead of the run's clock.
func ClockAhead(fix output.Fix) float64 {
	gpsEpoch := time.Date(1980, 1, 6, 0, 0, -18, 0, time.UTC) // less the leap seconds since
	return gpsEpoch.Add(fix.GPSTime).Sub(fix.At).Seconds()
}

// Within is the share of the errors that are at most so many metres.
func Within(errors []float64, metres float64) float64 {
	return stats.Percent(errors, func(m float64) bool { return m <= metres })
}

// Mean is NaN for no values.
func Mean(values []float64) (mean float64) {
	for _, v := range values {
		mean += v
	}
	return mean / float64(len(values))
}

// Tenths rounds a rate, so that jitter fails no SUT that aims at the very end of a range.
func Tenths(hz float64) float64 { return math.Round(10*hz) / 10 }

// FirstAfter is the seconds from a time until the first of some times from then on, or Never.
func FirstAfter(since time.Time, times []time.Time) float64 {
	if i := slices.IndexFunc(times, func(at time.Time) bool { return !at.Before(since) }); i >= 0 {
		return times[i].Sub(since).Seconds()
	}
	return e2e.Never
}

// FlyThrough flies through faults, the last of which ends last, and on until
// the SUT anchors again or the time allowed for that is over.
func FlyThrough(t *e2e.T, allowed time.Duration, faults ...flight.Fault) *e2e.Flown {
	last := faults[len(faults)-1]
	end := last.At + last.For + t.Env().FramePeriod // a fault begins and ends with a frame
	f := t.TakeOff(flight.Plan{Length: end + allowed + time.Second, Faults: faults})
	if _, ok := t.Link().AwaitFix(f.At(end), allowed, Anchored); ok {
		t.Sleep(time.Second)
	}
	f.Stop()
	return f
}

// Pictures are the frames of a flight.
type Pictures []flight.Shown

// Shown returns the span in which the SUT had a fault's frames: from when the
// first of them appeared, until the first frame after the fault was due.
func (p Pictures) Shown(fault stats.Span) stats.Span {
	shown := fault
	if i := p.from(fault.From); i < len(p) {
		shown.From = p[i].Appeared
		// The camera may have dropped the first few. A fault that drops them all begins with the first.
		if n := slices.IndexFunc(p[i:p.from(fault.To)], func(s flight.Shown) bool { return s.Kind != flight.Missing }); n > 0 {
			shown.From = p[i+n].Appeared
		}
	}
	if i := p.from(fault.To); i < len(p) {
		shown.To = p[i].Due
	}
	return shown
}

func (p Pictures) from(captured time.Time) int {
	i, _ := slices.BinarySearchFunc(p, captured, func(s flight.Shown, at time.Time) int { return s.Captured.Compare(at) })
	return i
}

// FramesToAnchor is how many frames the SUT had had since a fault when it next said that it was anchored, or Never.
func (p Pictures) FramesToAnchor(labels output.Labels, fault stats.Span) float64 {
	after := p[p.from(fault.To):]
	if len(after) == 0 {
		return math.NaN()
	}
	at, ok := labels.First(output.Anchored, stats.Span{From: after[0].Due, To: after[len(after)-1].Appeared.Add(Latency)})
	if !ok {
		return e2e.Never
	}
	return stats.Count(after, func(s flight.Shown) bool { return s.Kind != flight.Missing && !s.Appeared.After(at) })
}

// StaleStart starts the SUT anew, with tiles that it must not anchor on.
func StaleStart(t *e2e.T) {
	t.SUT().Stop()
	t.AgeTiles(StaleMonths)
	t.SUT().Start()
}

// Published watches the shared flight, and returns the tiles that the satellite service took from it.
func Published(t *e2e.T) (*e2e.Flown, []sat.Entry) {
	audit := func() []sat.Entry {
		entries, err := t.Satellite().Audit(t.Context())
		t.Must(err)
		return entries
	}
	earlier := 0
	if !t.Env().SatelliteMock { // a real service is not reset
		earlier = len(audit())
	}
	f, tiles := t.Watch(), audit()
	return f, tiles[min(earlier, len(tiles)):]
}

// BlindTurn is a sharp turn as the test plan means it: one in which the camera sees no ground.
var BlindTurn = flight.Fault{Kind: flight.CameraFlaws, At: time.Second, For: 4 * time.Second, InTurn: true, Flaws: flight.Flaws{Cloud: 1, Noise: 8}}
