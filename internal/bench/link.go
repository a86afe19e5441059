package bench

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"tierloop/internal/base/poll"
	"tierloop/internal/bench/agent"
	"tierloop/internal/wire/resume"
)

// link keeps one stream to the lease's holder, over as many sessions as that
// takes. Calls above it never see a cut, so none of them is ever repeated.
type link struct {
	route  route
	stream *resume.Conn
	alive  context.Context // its cause says why the link is over
	end    context.CancelCauseFunc
	done   chan struct{}
	cuts   atomic.Int64
}

var errReleased = errors.New("the bench was given back")

// newLink carries the stream over s, and over a new session after each cut.
func newLink(s *session, c *connector, hello agent.Hello, notice func(string)) *link {
	l := &link{route: s.route, stream: resume.New(agent.Keepalive), done: make(chan struct{})}
	l.alive, l.end = context.WithCancelCause(context.Background())
	hello.Purpose, l.route.again = agent.Resume, true
	silence := max(min(4*time.Second, hello.Lease/4), 2*agent.Keepalive)
	go func() {
		defer close(l.done)
		defer l.stream.Close()
		for {
			cut := l.stream.Carry(s, silence)
			if l.alive.Err() != nil {
				return
			}
			l.cuts.Add(1)
			notice(fmt.Sprintf("bench %s: the link is down (%v); reconnecting", l.route.host, cut))
			var err error
			if s, err = l.reconnect(c, hello); err != nil {
				l.end(withHost(l.route.host, fmt.Errorf("the link was lost for good: %w\n  the board restores itself when the lease expires", err)))
				return
			}
			notice(fmt.Sprintf("bench %s: the link is back", l.route.host))
		}
	}()
	return l
}

// reconnect tries for as long as the holder will wait.
func (l *link) reconnect(c *connector, hello agent.Hello) (s *session, err error) {
	ctx, cancel := context.WithDeadlineCause(l.alive, l.stream.Heard().Add(hello.Lease), fmt.Errorf("no answer for %v (bench.lease)", hello.Lease))
	defer cancel()
	err = poll.Until(ctx, func(ctx context.Context) (err error) {
		s, _, err = c.connect(ctx, l.route, hello)
		if _, refused := errors.AsType[refusal](err); refused {
			defer cancel()
			l.end(withHost(l.route.host, err))
		}
		if err != nil {
			poll.Sleep(ctx, agent.Keepalive/2) // sshd penalises a client that hammers it
		}
		return err
	})
	return s, err
}

// err is nil until the link is over.
func (l *link) err() error { return context.Cause(l.alive) }

func (l *link) outages() int { return int(l.cuts.Load()) }

func (l *link) close() {
	l.end(errReleased)
	_ = l.stream.Close()
	<-l.done
}
