package fc

import (
	"context"
	"time"
)

const pollInterval = 20 * time.Millisecond

// Await waits until the controller has taken p to the wanted level. When ctx
// ends first it returns the last verdict, with no error: that is the answer.
// There is an error only if the link failed or no verdict was had at all.
func Await(ctx context.Context, o Observer, want Uptake, p Position) (Verdict, error) {
	return AwaitMoving(ctx, o, want, func() []Position { return []Position{p} })
}

// AwaitMoving is Await for a moving source: sent returns its recent positions.
func AwaitMoving(ctx context.Context, o Observer, want Uptake, sent func() []Position) (Verdict, error) {
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	last, err := o.Took(ctx, sent()...)
	for err == nil && last.Uptake < want {
		select {
		case <-ctx.Done():
			return last, nil
		case <-tick.C:
		}
		var verdict Verdict
		if verdict, err = o.Took(ctx, sent()...); err == nil {
			last = verdict
		} else if ctx.Err() != nil {
			return last, nil
		}
	}
	return last, err
}
