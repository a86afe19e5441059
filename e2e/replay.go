package e2e

import (
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/internal/api"
)

// Playback is a Flown whose rows and frames the scenario gave itself.
type Playback struct {
	Flown
	Flight flight.Flight
	// Shown is when each of the flight's frames appeared, as far as it got. Wait and Stop fill it in.
	Shown []time.Time
}

// Replay is Fly for a flight that the scenario has changed or made.
func (t *T) Replay(f flight.Flight) *Playback {
	p := t.play(api.Given{Flight: f, LeadIn: true})
	p.Wait()
	return p
}

// Play starts to feed a flight to the SUT, with no lead-in, and returns. The true
// position and velocity are withheld, and only the scenario judges the fixes.
func (t *T) Play(f flight.Flight) *Playback { return t.play(api.Given{Flight: f}) }

func (t *T) play(given api.Given) *Playback {
	return &Playback{Flown: *new(Flown{t: t}).update(ask(t, api.Play, given)), Flight: given.Flight}
}

// Prime is LeadIn for a scenario that cannot go on without a fix. The time allowed is first_fix's limit.
func (t *T) Prime(f flight.Flight) output.Fix {
	start := flight.Flight{Rows: f.Rows[:min(len(f.Rows), 1)], Frames: f.Frames[:min(len(f.Frames), 1)]}
	return *ask(t, api.Play, api.Given{Flight: start, LeadIn: true}).FirstFix
}

// LeadIn holds the aircraft at the start of a flight, with its GPS working,
// until the SUT sends a usable fix. It returns that fix and how many seconds
// after since it came, or Never once the time allowed has passed.
func (t *T) LeadIn(f flight.Flight, since time.Time, allowed time.Duration) (output.Fix, float64) {
	p := t.play(api.Given{Flight: Hover(f.ColdBoot(), f.Frames[0], max(allowed, FramePeriod)), GPS: true})
	fix, ok := t.Link().AwaitFix(since, allowed, nil)
	p.Flown.Stop()
	if !ok {
		return fix, Never
	}
	return fix, fix.At.Sub(since).Seconds()
}

// Wait returns when the flight is over.
func (p *Playback) Wait() {
	p.Flown.Wait()
	p.readShown()
}

// Stop ends the flight where it is.
func (p *Playback) Stop() {
	p.Flown.Stop()
	p.readShown()
}

func (p *Playback) readShown() {
	p.Shown = nil
	for _, frame := range ask(p.t, api.Frames, stats.Span{From: p.From}) {
		if frame.Number == p.FirstFrame+len(p.Shown) && len(p.Shown) < len(p.Flight.Frames) {
			p.Shown = append(p.Shown, frame.Appeared)
		}
	}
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
