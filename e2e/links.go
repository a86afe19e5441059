package e2e

import (
	"context"
	"slices"
	"sync"
	"time"

	"tierloop/e2e/link"
	"tierloop/e2e/output"
	"tierloop/internal/wire"
)

// recorded is a link on which every frame is recorded.
type recorded struct {
	t      *T
	client *link.Client
}

// Records returns the link's frames, both ways, from before the SUT started until now.
func (r recorded) Records() []link.Record {
	records, err := r.client.Window(r.t.Context())
	r.t.Must(err)
	return records
}

// Listener is the ground station.
type Listener struct{ recorded }

// GCS returns the ground station.
func (t *T) GCS() *Listener {
	return t.around.gcs.get(t, GroundStation, func(ctx context.Context) (*Listener, error) {
		client, err := link.Dial(ctx, wire.Direct, t.brief.GroundStation)
		return &Listener{recorded{t, client}}, err
	})
}

// Positions returns those that the SUT has reported so far.
func (g *Listener) Positions() output.Fixes { return output.PositionsIn(g.Records()) }

// Announcements says when the SUT sent a status text that contains part.
func (g *Listener) Announcements(part string) []time.Time {
	return output.Announcements(g.Records(), part)
}

// Labels returns the source labels that the SUT has announced so far: on its
// link to ArduPilot or, if it names none there, to the ground station.
func (t *T) Labels() output.Labels {
	gcs := t.GCS()
	if labels := output.LabelsIn(t.Link().Records()); len(labels) > 0 {
		return labels
	}
	labels := output.LabelsIn(gcs.Records())
	if len(labels) == 0 {
		t.Notef("the SUT has named no source label, such as %s, in a STATUSTEXT", output.Anchored)
	}
	return labels
}

// Tap is the link between the SUT and the flight controller.
type Tap struct {
	recorded

	mu    sync.Mutex
	fixes output.Fixes  // as they come, for waits
	err   error         // why no more will
	more  chan struct{} // closed and replaced at each change
}

// Link returns the SUT's link to the flight controller.
func (t *T) Link() *Tap {
	return t.around.tap.get(t, FlightController, func(ctx context.Context) (*Tap, error) {
		client, err := link.Dial(ctx, wire.Direct, t.brief.Tap)
		if err != nil {
			return nil, err
		}
		records, err := client.Subscribe(ctx, link.FromWindow)
		if err != nil {
			return nil, err
		}
		tap := &Tap{recorded: recorded{t, client}, more: make(chan struct{})}
		go tap.follow(records)
		return tap, nil
	})
}

func (l *Tap) follow(records *link.Subscription) {
	for r, err := range records.All() {
		fix, isFix := output.FixIn(r)
		if !isFix && err == nil {
			continue
		}
		l.mu.Lock()
		if l.err = err; isFix {
			l.fixes = append(l.fixes, fix)
		}
		close(l.more)
		l.more = make(chan struct{})
		l.mu.Unlock()
	}
}

// Fixes returns every position that the SUT has sent so far.
func (l *Tap) Fixes() output.Fixes { return output.FixesIn(l.Records()) }

// Recent returns the fixes of the last while. It is cheap enough to poll, and
// may lack one that is on its way here.
func (l *Tap) Recent(while time.Duration) output.Fixes {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.fixes).Since(time.Now().Add(-while))
}

// AwaitFix returns the first usable fix, in the time allowed from since, that
// wanted accepts. A nil wanted accepts any.
func (l *Tap) AwaitFix(since time.Time, allowed time.Duration, wanted func(output.Fix) bool) (output.Fix, bool) {
	deadline := since.Add(allowed)
	first := func(fixes output.Fixes) (output.Fix, bool) {
		for _, fix := range fixes.Since(since) {
			if !fix.At.After(deadline) && fix.Usable() && (wanted == nil || wanted(fix)) {
				return fix, true
			}
		}
		return output.Fix{}, false
	}
	for timeout := time.After(time.Until(deadline)); ; {
		l.mu.Lock()
		fixes, more, err := l.fixes, l.more, l.err
		l.mu.Unlock()
		if fix, ok := first(fixes); ok {
			return fix, true
		}
		l.t.Must(err)
		select {
		case <-more:
		case <-timeout:
			return first(l.Fixes()) // the tap's times decide, not how soon this process got to look
		}
	}
}

// Impair cuts, delays or thins out the link, until it is called again.
func (l *Tap) Impair(i link.Impairment) { l.t.Must(l.client.Impair(l.t.Context(), i)) }

// Inject sends frames to the flight controller in the SUT's place.
func (l *Tap) Inject(frames ...[]byte) { l.t.Must(l.client.Inject(l.t.Context(), frames...)) }
