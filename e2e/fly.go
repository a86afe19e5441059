package e2e

import (
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/internal/api"
)

// Flown is a flight that is under way, or over. It is for one goroutine.
type Flown struct {
	// Span is from the hand-over until the end, which is as planned until Wait or Stop.
	stats.Span
	// Faults says when each of the plan's was in force, once the flight is over.
	Faults []stats.Span
	// FirstFrame is the number in the file name of the first frame after the hand-over.
	FirstFrame int
	// Route is nil for a recording.
	Route *flight.Route

	t      *T
	number int
}

// Fly flies a plan to its end: a lead-in until the SUT sees, the hand-over,
// and the flight with its faults. The scenario server judges every fix of it.
func (t *T) Fly(plan flight.Plan) *Flown {
	f := t.TakeOff(plan)
	f.Wait()
	return f
}

// TakeOff is Fly for a scenario that acts in flight. It returns at the hand-over.
func (t *T) TakeOff(plan flight.Plan) *Flown { return new(Flown{t: t}).update(ask(t, api.Fly, plan)) }

// Watch flies the undisturbed, demanding flight that scenarios with Watches share,
// and then stops the SUT, which flushes its FDR and publishes its last tiles.
func (t *T) Watch() *Flown { return new(Flown{t: t}).update(ask(t, api.Watch, api.None{})) }

func (f *Flown) update(now api.Flown) *Flown {
	f.number, f.Span, f.Faults, f.FirstFrame, f.Route = now.Number, now.Span, now.Faults, now.FirstFrame, now.Route
	return f
}

// Wait returns when the flight is over.
func (f *Flown) Wait() { f.update(ask(f.t, api.Wait, f.number)) }

// Stop ends the flight where it is.
func (f *Flown) Stop() { f.update(ask(f.t, api.Land, f.number)) }

// Fixes returns the usable fixes that the SUT has sent since the hand-over, with their errors.
func (f *Flown) Fixes() output.Fixes { return f.t.Link().During(f.Span).Usable() }

// Error is how many metres a fix is from where the aircraft was when it was sent.
func (*Flown) Error(fix output.Fix) float64 { return fix.ErrorM }

// Pictures lists the frames since the hand-over, with when each appeared and where it was taken.
func (f *Flown) Pictures() []flight.Shown { return ask(f.t, api.Frames, f.Span) }

// Track returns a closed loop's truth and its autopilot's state since the hand-over, about five times a second.
func (f *Flown) Track() []flight.Sample { return ask(f.t, api.Track, f.Span) }

// At is the time so long after the hand-over.
func (f *Flown) At(after time.Duration) time.Time { return f.From.Add(after) }
