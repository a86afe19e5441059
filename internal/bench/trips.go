package bench

import (
	"context"
	"fmt"
	"sync"
	"time"

	"tierloop/internal/base/poll"
	"tierloop/internal/bench/agent"
	"tierloop/internal/wire"
)

const (
	pingInterval = 250 * time.Millisecond
	// A link that is never quicker than slowTrip adds a fair part of the 400 ms that
	// a frame's answer may take. One that ever takes stalledTrip makes gaps in the fixes.
	slowTrip    = 50 * time.Millisecond
	stalledTrip = 500 * time.Millisecond
)

// trips are the link's round trips while a scenario's SUT ran. They queue as its own packets do.
type trips struct {
	mu                sync.Mutex
	quickest, slowest time.Duration
	count             int
}

func (t *trips) measure(ctx context.Context, peer *wire.Peer) {
	for poll.Sleep(ctx, pingInterval) {
		sent := time.Now()
		_, err := agent.CallPing.Do(ctx, peer, wire.None{})
		t.add(time.Since(sent), err == nil)
	}
}

func (t *trips) add(took time.Duration, answered bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.slowest = max(t.slowest, took); answered {
		if t.count++; t.count == 1 || took < t.quickest {
			t.quickest = took
		}
	}
}

func (t *trips) trouble() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.slowest > stalledTrip:
		return fmt.Sprintf("the link to the bench stalled for %v", t.slowest.Round(10*time.Millisecond))
	case t.quickest > slowTrip && t.count > 2:
		return fmt.Sprintf("the link to the bench has a round trip of %v", t.quickest.Round(10*time.Millisecond))
	}
	return ""
}
