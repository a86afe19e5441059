package e2e

import (
	"math"
	"sort"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/link"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
)

// Replay flies a flight: Prime, then the flight itself. Only its first row
// tells the SUT the true position and velocity. It returns when the flight is
// over, and adds the track and the error to the report.
func (t *T) Replay(f flight.Flight) *Playback {
	t.stage(f.Frames)
	t.Prime(f)
	p := t.play(f, 1)
	p.Wait()
	p.plot()
	p.noteOverload()
	return p
}

// Prime is LeadIn for a scenario that cannot go on without a fix. The first
// call measures first_fix, whose limit is the time allowed.
func (t *T) Prime(f flight.Flight) output.Fix {
	firstFix, since := t.measurement("first_fix", "s", AtMost(45)), time.Now()
	fix, seconds := t.LeadIn(f, since, Allowed(firstFix))
	t.around.feed.firstFix.Do(func() { firstFix.Set(seconds) })
	if seconds == Never {
		t.Fatalf("no position within %v of the origin and the first frame; the SUT sent %v frames and %d fixes in all",
			Allowed(firstFix), stats.Count(t.Link().Records(), link.Record.SentBySUT), len(t.Link().Fixes()))
	}
	return fix
}

// LeadIn holds the aircraft at the start of a flight, with its GPS working,
// until the SUT sends a usable fix. It returns that fix and how many seconds
// after since it came, or Never once the time allowed has passed.
func (t *T) LeadIn(f flight.Flight, since time.Time, allowed time.Duration) (output.Fix, float64) {
	hover := Hover(f.ColdBoot(), f.Frames[0], max(allowed, FramePeriod))
	p := t.play(hover, len(hover.Rows))
	p.leadIn = 1
	fix, ok := t.Link().AwaitFix(since, allowed, nil)
	<-p.begun // so that every run shows the first frame, however quick the SUT is
	p.Stop()
	if !ok {
		return fix, Never
	}
	return fix, fix.At.Sub(since).Seconds()
}

// Allowed is the upper limit of a measurement in seconds, as a time to wait.
// It is never over an hour.
func Allowed(m *Measurement) time.Duration {
	seconds := time.Hour.Seconds()
	if limit := m.Limit().Max; limit != nil {
		seconds = min(seconds, float64(*limit))
	}
	return time.Duration(seconds * float64(time.Second))
}

// Frames is the span in which one frame had surely appeared and a later one
// surely had not. A frame past the last one stands for the end of the flight.
func (p *Playback) Frames(from, to int) stats.Span {
	span := stats.Span{From: p.To, To: p.To}
	if from < len(p.Shown) {
		span.From = p.Shown[max(from, 0)]
	}
	if to < len(p.Shown) {
		// Shown is noted after the event, and a SUT can answer in between.
		span.To = p.Due(max(to, 0))
		if to > 0 && p.Shown[to-1].After(span.To) {
			span.To = p.Shown[to-1]
		}
	}
	return span
}

// Due is when a frame was to appear. None appears sooner.
func (p *Playback) Due(frame int) time.Time { return p.From.Add(p.Flight.Frames[frame].At) }

// FramesBy is how many frames had appeared by a time.
func (p *Playback) FramesBy(at time.Time) int {
	return sort.Search(len(p.Shown), func(i int) bool { return p.Shown[i].After(at) })
}

// Fixes returns the usable fixes that the SUT sent during the flight.
func (p *Playback) Fixes() output.Fixes { return p.t.Link().Fixes().During(p.Span).Usable() }

// Error is how many metres a fix is from the truth. It is not about latency,
// so the truth is the nearest of the places where the last three frames were
// taken and the next is. A frame that the harness showed late costs nothing.
func (p *Playback) Error(fix output.Fix) float64 {
	next, nearest := p.FramesBy(fix.At), math.Inf(1)
	for _, frame := range p.Flight.Frames[max(next-3, 0):min(next+1, len(p.Flight.Frames))] {
		if d := geo.Distance(fix.Point, p.Flight.Truth(frame.At)); d < nearest {
			nearest = d
		}
	}
	return nearest
}

// noteOverload tells the reader of a failed row that its SUT may have been
// starved too. A row that passes says nothing, so that equal runs compare equal.
func (p *Playback) noteOverload() {
	var worst time.Duration
	for frame, shown := range p.Shown {
		worst = max(worst, shown.Sub(p.Due(frame)))
	}
	if worst <= FramePeriod/2 {
		return
	}
	p.t.Cleanup(func() {
		p.t.mu.Lock()
		failed := p.t.failures > 0
		p.t.mu.Unlock()
		if failed {
			p.t.Notef("overloaded machine: a frame appeared %v late", worst.Round(time.Millisecond))
		}
	})
}

func (p *Playback) plot() {
	fixes := p.Fixes()
	var truth []geo.Point
	for _, frame := range p.Flight.Frames {
		truth = append(truth, p.Flight.Truth(frame.At))
	}
	var errors []Reading
	for _, fix := range fixes {
		errors = append(errors, Reading{fix.At, p.Error(fix)})
	}
	p.t.PlotTrack(truth, fixes.Points())
	p.t.Plot("position error", "m", Unlimited(), errors)
}
