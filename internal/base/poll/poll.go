// Package poll waits for a condition that sends no event.
package poll

import (
	"context"
	"time"
)

// Until calls check, at once and then less and less often, until it returns
// nil or ctx ends. It then returns the last real error: one that the end of
// ctx did not cause, if there was any.
func Until(ctx context.Context, check func(context.Context) error) error {
	var last error
	for pause := time.Millisecond; ; pause = min(pause*9/8, 100*time.Millisecond) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !Sleep(ctx, pause) {
			return last
		}
	}
}

// Sleep reports whether d passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
