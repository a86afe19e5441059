package engine

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// stallTimeout is how long the engine may leave a ping unanswered.
const stallTimeout = 20 * time.Second

// pulse pings the engine, because silence on a log stream or a pull does not
// tell a quiet engine from a stalled one. When a ping goes unanswered, all
// that is in flight ends, and new calls fail at once until one is answered.
type pulse struct {
	stop context.CancelFunc

	mu    sync.Mutex
	alive context.Context
}

func newPulse(host string, stall time.Duration, ping func(context.Context) error) *pulse {
	open, stop := context.WithCancel(context.Background())
	alive, die := context.WithCancelCause(open)
	p := &pulse{stop: stop, alive: alive}
	go func() {
		defer func() { die(nil) }()
		tick := time.NewTicker(stall / 10)
		defer tick.Stop()
		for {
			select {
			case <-open.Done():
				return
			case <-tick.C:
			}
			ctx, cancel := context.WithTimeout(open, stall)
			err := ping(ctx)
			switch {
			case err != nil && ctx.Err() != nil:
				die(fmt.Errorf("the Docker engine at %s has not answered for %s", host, stall))
			case err == nil && alive.Err() != nil:
				alive, die = context.WithCancelCause(open)
				p.mu.Lock()
				p.alive = alive
				p.mu.Unlock()
			}
			cancel()
		}
	}()
	return p
}

// bind returns a context that also ends when the engine stalls.
func (p *pulse) bind(ctx context.Context) (context.Context, func()) {
	p.mu.Lock()
	alive := p.alive
	p.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	unhook := context.AfterFunc(alive, func() { cancel(context.Cause(alive)) })
	return ctx, func() {
		unhook()
		cancel(nil)
	}
}
