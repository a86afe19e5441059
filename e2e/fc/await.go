package fc

import (
	"context"
	"errors"

	"tierloop/internal/base/poll"
)

var errNotYet = errors.New("not yet")

// Await waits until the controller has taken p to the wanted level. When ctx
// ends first it returns the last verdict, with no error: that is the answer.
// There is an error only if the link failed or no verdict was had at all.
func Await(ctx context.Context, o Observer, want Uptake, p Position) (Verdict, error) {
	return AwaitMoving(ctx, o, want, func() []Position { return []Position{p} })
}

// AwaitMoving is Await for a moving source: sent returns its recent positions.
func AwaitMoving(ctx context.Context, o Observer, want Uptake, sent func() []Position) (Verdict, error) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var last Verdict
	var failure error
	answered := false
	_ = poll.Until(ctx, func(ctx context.Context) error { // the outcome is in last and failure
		verdict, err := o.Took(ctx, sent()...)
		if err != nil {
			if !answered || ctx.Err() == nil {
				failure = err
			}
			giveUp()
			return err
		}
		if last, answered = verdict, true; last.Uptake < want {
			return errNotYet
		}
		return nil
	})
	return last, failure
}
