package scenario

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"tierloop/internal/api"
	"tierloop/internal/base/poll"
	"tierloop/internal/wire"
)

// tickPeriod is the longest step of the clock. Each frame has a tick of its own too.
const tickPeriod = 50 * time.Millisecond

// wallClock has no monotonic reading, like the times in the links' records.
func wallClock() time.Time { return time.Now().Round(0).Truncate(time.Microsecond) }

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// loopAhead gives a closed loop's frame the time to be rendered. Its pose is predicted, which over so short a time errs by under a pixel.
const loopAhead = 20 * time.Millisecond

// ahead is how long before they are due frames and telemetry are sent to the timers that release them.
func (s *session) ahead() time.Duration {
	switch {
	case s.Env.Stepped || s.frames == nil:
		return 0
	case s.needs(api.NeedClosedLoop):
		return loopAhead
	}
	return 400*time.Millisecond + s.frames.roundTrip
}

func (s *session) nextTick() time.Time {
	next := s.began.Add(s.now.Sub(s.began).Truncate(tickPeriod) + tickPeriod)
	if s.ahead() > tickPeriod {
		return next
	}
	inTimeFor := func(due time.Time) {
		if at := due.Add(-s.ahead()); at.After(s.now) {
			next = earlier(next, at)
		}
	}
	for _, f := range s.flying {
		inTimeFor(f.nextFrameAt())
	}
	if s.frames != nil && len(s.frames.waiting) > 0 {
		inTimeFor(s.frames.waiting[0].Due)
	}
	return next
}

// tick advances the flights, the links, the frames and a stepped SUT to a time, which may be the present one.
func (s *session) tick(to time.Time) error {
	steps := s.Env.Stepped && to.After(s.now)
	if steps {
		s.progress.begin()
		defer s.progress.end()
		if to.Sub(s.began) > s.Budget {
			return fmt.Errorf("the scenario did not end within its budget of %v on the stepped clock", s.Budget)
		}
		if err := s.awaitSUT(); err != nil {
			return err
		}
	}
	s.now = later(s.now, to)

	// A replay cues its telemetry first, for the exchange to send. A closed loop needs the exchange's truth to cue a frame.
	order := []func() error{s.cueFlights, s.exchange, s.showFrames, s.landFlights}
	if s.needs(api.NeedClosedLoop) {
		order[0], order[1] = order[1], order[0]
	}
	for _, part := range order {
		if err := part(); err != nil {
			return err
		}
	}
	if steps {
		return s.stepSUT()
	}
	return nil
}

// keepTime ticks with the wall clock.
func (s *session) keepTime() {
	for next := s.began; poll.Sleep(s.ctx, time.Until(next)); {
		s.mu.Lock()
		if len(s.flying) > 0 {
			s.watchMachine(next)
		}
		err := s.settle()
		next = s.nextTick()
		close(s.ticked)
		s.ticked = make(chan struct{})
		s.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// settle ticks to the present time, so that the observations are up to date. It returns why the clock has stopped, if it has.
func (s *session) settle() error {
	switch {
	case s.err != nil:
		return s.err
	case s.Env.Stepped:
		return s.halt(s.tick(s.now))
	}
	return s.halt(s.tick(wallClock()))
}

// settled runs f on a session that is up to date.
func (s *session) settled(f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.settle(); err != nil {
		return err
	}
	return f()
}

// await lets time pass until done says so, or until a time. The stepped clock moves only here.
func (s *session) await(ctx context.Context, until time.Time, done func() bool) error {
	for {
		s.mu.Lock()
		over := !s.now.Before(until) || !s.Env.Stepped && !wallClock().Before(until)
		if over {
			_ = s.settle() // it is in s.err
		}
		over = s.err != nil || done() || over
		if !over && s.Env.Stepped {
			_ = s.halt(s.tick(earlier(s.nextTick(), until)))
		}
		err, ticked := s.err, s.ticked
		s.mu.Unlock()
		if over || err != nil {
			return err
		}
		if !s.Env.Stepped {
			select {
			case <-ticked:
			case <-time.After(time.Until(until)):
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

func (s *session) readClock(context.Context, api.None) (time.Time, error) {
	if !s.Env.Stepped {
		return wallClock(), nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.now, nil
}

func (s *session) sleep(ctx context.Context, d time.Duration) (time.Time, error) {
	now, _ := s.readClock(ctx, api.None{})
	if err := s.await(ctx, now.Add(d.Truncate(time.Microsecond)), func() bool { return false }); err != nil {
		return time.Time{}, err
	}
	return s.readClock(ctx, api.None{})
}

// progress tells a stepped scenario that is slow from one that hangs. A tick's
// own waits are bounded, so being in one counts as moving.
type progress struct{ inTick, moved atomic.Bool }

func (p *progress) begin() { p.inTick.Store(true) }

func (p *progress) end() {
	p.moved.Store(true)
	p.inTick.Store(false)
}

func (s *session) reportProgress() {
	for poll.Sleep(s.ctx, time.Second) {
		if s.progress.moved.Swap(false) || s.progress.inTick.Load() {
			_, _ = api.Session.Progress.Do(s.ctx, s.peer, wire.None{}) // a tick will meet the same error
		}
	}
}
