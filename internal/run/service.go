package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"

	"tierloop/e2e/sat"
	"tierloop/internal/base/poll"
	"tierloop/internal/config"
	"tierloop/internal/docker/compose"
	"tierloop/internal/fc/control"
	"tierloop/internal/service/satmock"
	"tierloop/internal/service/worker"
	"tierloop/internal/wire"
)

// service is one of the SUT's peers, reached through the worker.
type service struct {
	// ready waits until the service has answered in its own protocol.
	ready func() error
	link  *control.Client // a tap's or the ground station's
	mock  *sat.Client
}

func controlAddress(name string) string {
	return net.JoinHostPort(name, strconv.Itoa(control.Port))
}

// probeServices starts probing all the stack's services at once.
func (s *setup) probeServices(stackCtx context.Context, lastLines func(service string) string, w *worker.Client, token string) map[string]*service {
	timeout, auth := s.cfg.Stack.ReadyTimeout, s.cfg.Satellite.Auth.Credentials()
	services := map[string]*service{}
	for _, name := range s.peers {
		peer := &service{}
		peer.ready = sync.OnceValue(func() error {
			ctx, cancel := context.WithTimeout(stackCtx, timeout)
			defer cancel()
			err := poll.Until(ctx, func(ctx context.Context) error { return peer.probe(ctx, name, w.Tunnel, token, auth) })
			switch {
			case err == nil:
				return nil
			case stackCtx.Err() != nil:
				return fmt.Errorf("%s is not ready (%w): %w", name, err, context.Cause(stackCtx))
			}
			return fmt.Errorf("%s is running, but not ready after %v: %w%s", name, timeout, err, lastLines(name))
		})
		go peer.ready() //nolint:errcheck // whoever needs the service gets the error
		services[name] = peer
	}
	return services
}

func (s *service) probe(ctx context.Context, name string, dial wire.DialFunc, token string, auth sat.Auth) (err error) {
	if name == compose.Satellite {
		if s.mock, err = sat.New(dial, satmock.ControlURL(config.MockURL, token), auth); err != nil {
			return err
		}
		return s.mock.Reset(ctx)
	}
	if s.link, err = control.Dial(ctx, dial, controlAddress(name), token); err != nil || name == compose.GCS {
		return err
	}
	if _, err = s.link.Prepare(ctx, control.Options{}); err != nil {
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
func (s *service) bootAnother(ctx context.Context, options control.Options) {
	if s.ready() == nil {
		_, _ = s.link.Prepare(ctx, options)
	}
}

func isLostConnection(err error) bool {
	return errors.Is(err, wire.ErrClosed) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
