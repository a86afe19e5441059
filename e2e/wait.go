package e2e

import (
	"context"
	"time"

	"tierloop/internal/api"
	"tierloop/internal/base/poll"
)

// Wait calls check until it returns nil. If it has not by the timeout, on the
// wall clock, the scenario fails with what and check's last error, and ends.
func (t *T) Wait(what string, timeout time.Duration, check func() error) {
	if err := t.Poll(timeout, check); err != nil {
		t.Fatalf("%s: not within %v: %v", what, timeout, err)
	}
	t.Logf("%s", what)
	t.report(api.Event{Held: true})
}

// Poll is Wait without a verdict: it returns check's last error.
func (t *T) Poll(timeout time.Duration, check func() error) error {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	err := poll.Until(ctx, func(context.Context) error { return check() })
	t.Must(context.Cause(t.Context()))
	return err
}

// Sleep lets time pass. To wait for something, use Wait.
func (t *T) Sleep(d time.Duration) {
	if !poll.Sleep(t.Context(), d) {
		t.Must(context.Cause(t.Context()))
	}
}
