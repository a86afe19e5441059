package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"

	"tierloop/e2e/link"
	"tierloop/e2e/sat"
	"tierloop/internal/base/poll"
	"tierloop/internal/config"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/stack"
	"tierloop/internal/service/worker"
	"tierloop/internal/wire"
)

// service is one of the SUT's peers, reached through the worker.
type service struct {
	// ready waits until the service has answered in its own protocol.
	ready func() error
	link  *link.Client // a tap's or the ground station's
	mock  *sat.Client
}

func controlAddress(name string) string {
	return net.JoinHostPort(name, strconv.Itoa(link.ControlPort))
}

// probeServices starts probing all the stack's services at once.
func (s *setup) probeServices(stackCtx context.Context, stack *stack.Stack, w *worker.Client) map[string]*service {
	timeout, auth := s.cfg.Stack.ReadyTimeout, s.cfg.Satellite.Auth.Credentials()
	services := map[string]*service{}
	for _, name := range s.peers {
		peer := &service{}
		peer.ready = sync.OnceValue(func() error {
			ctx, cancel := context.WithTimeout(stackCtx, timeout)
			defer cancel()
			err := poll.Until(ctx, func(ctx context.Context) error { return peer.probe(ctx, name, w.Tunnel, auth) })
			switch {
			case err == nil:
				return nil
			case stackCtx.Err() != nil:
				return fmt.Errorf("%s is not ready (%w): %w", name, err, context.Cause(stackCtx))
			}
			return fmt.Errorf("%s is running, but not ready after %v: %w%s", name, timeout, err, stack.LastLines(name))
		})
		go peer.ready() //nolint:errcheck // whoever needs the service gets the error
		services[name] = peer
	}
	return services
}

func (s *service) probe(ctx context.Context, name string, dial wire.DialFunc, auth sat.Auth) (err error) {
	if name == compose.Satellite {
		if s.mock, err = sat.New(dial, config.MockURL, auth); err != nil {
			return err
		}
		return s.mock.Reset(ctx)
	}
	if s.link, err = link.Dial(ctx, dial, controlAddress(name)); err != nil {
		return err
	}
	if name == compose.GCS {
		err = s.link.Reset(ctx)
	} else {
		_, err = s.link.Prepare(ctx)
	}
	if err != nil {
		_ = s.link.Close()
	}
	return err
}

// await is ready, but gives up when ctx ends.
func (s *service) await(ctx context.Context) error {
	done := make(chan error, 1)
	go func() { done <- s.ready() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// bootAnother has a tap boot the firmware for a later scenario. If the boot fails,
// that scenario gets the error.
func (s *service) bootAnother(ctx context.Context) {
	if s.ready() == nil {
		_, _ = s.link.Prepare(ctx)
	}
}

func isLostConnection(err error) bool {
	return errors.Is(err, wire.ErrClosed) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
