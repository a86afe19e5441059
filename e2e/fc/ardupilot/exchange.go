package ardupilot

import (
	"context"
	"fmt"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
)

// resendInterval is well above the 100 ms that a parameter read takes.
const resendInterval = 250 * time.Millisecond

// watcher sees each of the autopilot's frames until match accepts one.
type watcher struct {
	match   func(mavlink.Frame) bool // called with Observer.mu held
	matched chan struct{}
}

func (o *Observer) watch(match func(mavlink.Frame) bool) (matched <-chan struct{}, stop func()) {
	w := &watcher{match, make(chan struct{})}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.watchers[w] = struct{}{}
	return w.matched, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.watchers, w)
	}
}

// request makes the messages for one try, counted from 0.
type request func(to mavlink.Address, try int) []mavlink.Message

// exchange repeats a request until match accepts a frame that arrived after it
// began. Requests are lost during boot, and on any radio.
func (o *Observer) exchange(ctx context.Context, what string, ask request, match func(mavlink.Frame) bool) error {
	matched, stop := o.watch(match)
	defer stop()
	for try := 0; ; try++ {
		for _, m := range ask(o.Target(), try) {
			_ = o.Send(ctx, m) // fails only for the reasons below
		}
		select {
		case <-matched:
			return nil
		case <-o.ended.Done():
			return fmt.Errorf("no %s: %w", what, context.Cause(o.ended))
		case <-ctx.Done():
			return fmt.Errorf("no %s: %s: %w", what, look(o, o.explainSilence), context.Cause(ctx))
		case <-time.After(resendInterval):
		}
	}
}

func (o *Observer) explainSilence(s *state) string {
	var last sighting
	for _, seen := range s.latest {
		if seen.at.After(last.at) {
			last = seen
		}
	}
	switch {
	case s.frames == 0:
		return "nothing that arrived was MAVLink"
	case last.frame == nil:
		return fmt.Sprintf("%d frames arrived, none from an autopilot", s.frames)
	case last.frame.Signed() && o.key == nil:
		return "the autopilot signs its frames, so it needs its passkey"
	case last.frame.Signed() && !last.frame.SignedWith(*o.key):
		return "the autopilot signs with another passkey"
	}
	return fmt.Sprintf("its last frame was %s, %s ago", last.frame.Name(), time.Since(last.at).Round(time.Millisecond))
}

// Request asks for a message and returns the next one that the autopilot sends,
// so it is never stale and needs no change of stream rates:
//
//	attitude, err := ardupilot.Request[*ardupilotmega.MessageAttitude](ctx, observer)
func Request[M mavlink.Message](ctx context.Context, o *Observer) (M, error) {
	var answer M
	id := answer.GetID()
	err := o.exchange(ctx, mavlink.Name(id), command(apm.MAV_CMD_REQUEST_MESSAGE, float32(id)), func(f mavlink.Frame) (ok bool) {
		answer, ok = mavlink.As[M](f)
		return ok
	})
	return answer, err
}
