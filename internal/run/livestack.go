package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/stack"
	"tierloop/internal/service/worker"
)

// liveStack is a stack that is up, with the ways into it. Its fields never
// change, so a late call from an earlier scenario cannot meet its replacement.
type liveStack struct {
	*stack.Stack
	worker       *worker.Client
	host         host
	services     map[string]*service
	controlToken string
	// handedOut has the path of each picture that the scenario server may ask for.
	handedOut sync.Map
	pytests   pytests

	// spawn starts a Go scenario, confirm asks the engine whether a service has
	// died, and reach gives the address at which a scenario finds one in e2e-net.
	spawn   spawner
	confirm func(context.Context) error
	reach   func(address string) string

	// ctx ends, with the cause, when the stack can no longer be trusted.
	ctx  context.Context
	fail context.CancelCauseFunc
}

// watch ends the stack's context when a service dies or the worker is lost.
func (s *liveStack) watch(timeout time.Duration) {
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.Died():
			s.fail(s.Err())
		case <-s.worker.Done():
			// The engine's word comes a moment later, and has the exit status.
			select {
			case <-s.Died():
				s.fail(s.Err())
			case <-time.After(blameDelay / 2):
				s.fail(cmp.Or(s.Confirm(s.ctx), fmt.Errorf("lost the worker in %s%s", compose.Runner, s.LastLines(compose.Runner))))
			}
		case <-time.After(2 * time.Second):
			ctx, cancel := context.WithTimeout(s.ctx, timeout)
			if _, err := s.worker.Ping(ctx); errors.Is(err, context.DeadlineExceeded) {
				s.fail(fmt.Errorf("the worker in %s has not answered for %v", compose.Runner, timeout))
				_ = s.worker.Close() // frees every call that waits for it
			}
			cancel()
		}
	}
}

// blameDelay is how long the cause of a failure may take to show.
const blameDelay = 4 * time.Second

// blame ends the stack's context after an error of the harness. A call to a
// service fails, in any of many ways, before the engine says that it died, so
// this waits for that better cause.
func (s *liveStack) blame(err error) error {
	if _, ourFile := errors.AsType[*fs.PathError](err); !ourFile {
		select {
		case <-s.ctx.Done():
		case <-time.After(blameDelay):
			err = cmp.Or(s.confirm(s.ctx), err)
		}
	}
	s.fail(err)
	return context.Cause(s.ctx)
}

// routeFiles takes the faster of the two routes to the worker's files, and names it.
func (s *liveStack) routeFiles(ctx context.Context) string {
	listener, err := s.ListenForWorker()
	if err == nil {
		err = s.worker.Shortcut(ctx, listener)
	}
	if err != nil {
		return "attach: " + err.Error()
	}
	return "socket"
}
