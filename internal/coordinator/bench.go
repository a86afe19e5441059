package coordinator

import (
	"context"
	"errors"
)

// connectBench borrows a bench for the lane.
func (l *lane) connectBench(context.Context) (host, error) {
	return nil, errors.New("this build cannot connect a bench")
}

// borrowed is the run's bench, which it keeps from one stack to the next.
type borrowed struct{}

func (r *run) releaseBench(context.Context) {}
