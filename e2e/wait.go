package e2e

import (
	"context"
	"time"

	"tierloop/internal/api"
	"tierloop/internal/base/poll"
)

// Now reads the run's clock, which times every frame, fix and wait.
func (t *T) Now() time.Time { return ask(t, api.Now, api.None{}) }

// Sleep lets time pass on the run's clock. To wait for something, use Wait.
func (t *T) Sleep(d time.Duration) { ask(t, api.Sleep, d) }

// Wait calls check until it returns nil. If it has not by the timeout, on the
// run's clock, the scenario fails with what and check's last error, and ends.
func (t *T) Wait(what string, timeout time.Duration, check func() error) {
	if err := t.Poll(timeout, check); err != nil {
		t.Fatalf("%s: not within %v: %v", what, timeout, err)
	}
	t.Logf("%s", what)
	t.report(api.Event{Held: true})
}

// Poll is Wait without a verdict: it returns check's last error.
func (t *T) Poll(timeout time.Duration, check func() error) error {
	if !t.Env().Stepped {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		err := poll.Until(ctx, func(context.Context) error { return check() })
		t.Must(context.Cause(t.Context()))
		return err
	}
	now := t.Now()
	for deadline := now.Add(timeout); ; now = ask(t, api.Sleep, min(100*time.Millisecond, deadline.Sub(now))) {
		if err := check(); err == nil || !now.Before(deadline) {
			return err
		}
	}
}
