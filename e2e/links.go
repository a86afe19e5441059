package e2e

import (
	"slices"
	"strings"
	"time"

	"tierloop/e2e/link"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/internal/api"
)

// Listener is the ground station.
type Listener struct{ t *T }

// GCS returns the ground station.
func (t *T) GCS() *Listener { return &Listener{t} }

// Records returns the link's frames, both ways, from before the SUT started until now.
func (g *Listener) Records() []link.Record { return ask(g.t, api.GCSRecords, api.None{}) }

// Positions returns those that the SUT has reported so far.
func (g *Listener) Positions() output.Fixes { return ask(g.t, api.Positions, stats.Span{}) }

// Texts returns the status texts that the SUT has sent so far.
func (g *Listener) Texts() []output.Text { return ask(g.t, api.Texts, stats.Span{}) }

// Announcements says when the SUT sent a status text that contains part.
func (g *Listener) Announcements(part string) (times []time.Time) {
	for _, text := range g.Texts() {
		if strings.Contains(text.Text, part) {
			times = append(times, text.At)
		}
	}
	return times
}

// Say sends the SUT a status text, as an operator would.
func (g *Listener) Say(text string) { ask(g.t, api.Say, text) }

// Labels returns the source labels that the SUT has announced so far: on its
// link to the autopilot or, if it names none there, to the ground station.
func (t *T) Labels() output.Labels { return ask(t, api.Labels, api.None{}) }

// Tap is the link between the SUT and the flight controller.
type Tap struct{ t *T }

// Link returns the SUT's link to the flight controller.
func (t *T) Link() *Tap { return &Tap{t} }

// Records returns the link's frames, both ways, from before the SUT started until now.
func (l *Tap) Records() []link.Record { return ask(l.t, api.Records, api.None{}) }

// Fixes returns every fix that the SUT has sent so far, delivered or not.
func (l *Tap) Fixes() output.Fixes { return l.During(stats.Span{}) }

// During returns the fixes that the SUT sent in a span. One without an end reaches until now.
func (l *Tap) During(span stats.Span) output.Fixes { return ask(l.t, api.Fixes, span) }

// Recent returns the fixes of the last while.
func (l *Tap) Recent(while time.Duration) output.Fixes {
	return l.During(stats.Span{From: l.t.Now().Add(-while)})
}

// AwaitFix returns the first usable fix, in the time allowed from since, that
// wanted accepts. A nil wanted accepts any.
func (l *Tap) AwaitFix(since time.Time, allowed time.Duration, wanted func(output.Fix) bool) (output.Fix, bool) {
	awaited := api.Awaited{Span: stats.Span{From: since, To: since.Add(allowed)}}
	for {
		fixes := ask(l.t, api.AwaitFixes, awaited)
		if len(fixes) == 0 {
			return output.Fix{}, false
		}
		if i := slices.IndexFunc(fixes, func(f output.Fix) bool { return f.Usable() && (wanted == nil || wanted(f)) }); i >= 0 {
			return fixes[i], true
		}
		awaited.Seen += len(fixes)
	}
}

// Impair cuts, delays or thins out the link, until it is called again.
func (l *Tap) Impair(i link.Impairment) { ask(l.t, api.Impair, i) }

// Inject sends frames to the flight controller in the SUT's place.
func (l *Tap) Inject(frames ...[]byte) { ask(l.t, api.Inject, frames) }
