// Package supervisor runs one scenario's SUT, in a container or on a bench alike,
// and tells an end that was asked for from one that was not.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"sync"
	"time"

	"tierloop/internal/api"
	"tierloop/internal/api/sut"
	"tierloop/internal/base/logfile"
	"tierloop/internal/config"
	"tierloop/internal/run/judge"
)

// The exit statuses that SIGTERM and SIGKILL give.
const terminated, killed = 128 + 15, 128 + 9

// Process is the SUT where it runs.
type Process interface {
	Start(context.Context) error
	Stop(context.Context) error
	Kill(context.Context) error
	// Exited is closed when the latest start has ended.
	Exited() <-chan struct{}
	Health(context.Context) (sut.Health, error)
	// DialSUT connects to one of the SUT's own TCP ports.
	DialSUT(ctx context.Context, port int) (net.Conn, error)
}

// Options are what a Supervisor works with.
type Options struct {
	Process Process
	Ready   config.Ready
	Log     string // the file that the SUT's output goes to
	MaxLine int    // the longest line that it can have
	FDR     func(context.Context) (fs.FS, error)
	Outcome *judge.Outcome

	Started func()      // called at each start
	Halt    func()      // ends the scenario, once the outcome says why
	Lost    func(error) // called when the SUT's state cannot be read
}

// Supervisor is safe for concurrent use.
type Supervisor struct {
	Options
	done <-chan struct{}

	busy        sync.Mutex
	exited      <-chan struct{} // of the start that is being watched; nil when stopped
	started     time.Time
	exitAllowed bool
	ended       bool // a call from a scenario that was killed may still arrive
}

// New watches the SUT, once it is started, until ctx ends.
func New(ctx context.Context, o Options) *Supervisor {
	return &Supervisor{Options: o, done: ctx.Done()}
}

// Control does what a scenario asks.
func (s *Supervisor) Control(ctx context.Context, action api.Action) error {
	if action == api.Start {
		before, err := s.readySigns(ctx)
		if err == nil {
			err = s.Control(ctx, api.Launch)
		}
		if err != nil {
			return err
		}
		return s.awaitReady(ctx, before)
	}

	s.busy.Lock()
	defer s.busy.Unlock()
	if s.ended {
		return errors.New("the scenario is over")
	}
	// An action that is abandoned half way would leave the SUT in no known state.
	ctx = context.WithoutCancel(ctx)
	switch action {
	case api.Launch:
		return s.start(ctx)
	case api.Stop:
		_, err := s.stop(ctx)
		return err
	case api.Kill:
		if _, err := s.unwatch(ctx); err != nil {
			return err
		}
		return s.Process.Kill(ctx)
	case api.ExpectExit:
		s.exitAllowed = true
		return nil
	}
	return fmt.Errorf("unknown action %q", action)
}

func (s *Supervisor) start(ctx context.Context) error {
	if err := s.examine(ctx); err != nil {
		return err
	}
	if s.exited != nil {
		return errors.New("the SUT is already running")
	}
	if err := s.Process.Start(ctx); err != nil {
		return err
	}
	s.Started()
	exited := s.Process.Exited()
	s.exited, s.started = exited, time.Now()
	go func() {
		select {
		case <-exited:
		case <-s.done:
			return
		}
		s.busy.Lock()
		defer s.busy.Unlock()
		if s.exited == exited {
			if err := s.examine(ctx); err != nil {
				s.Lost(err)
			}
		}
	}()
	return nil
}

// examine fails the scenario if the start that is being watched went wrong.
func (s *Supervisor) examine(ctx context.Context) error {
	if s.exited == nil {
		return nil
	}
	health, err := s.Process.Health(ctx)
	if err != nil {
		s.exited = nil
		return err
	}
	after := time.Since(s.started).Round(time.Millisecond)
	switch {
	case health.OOMKilled:
		s.Outcome.Crashf("the SUT ran out of memory, and was killed within %v", after)
	case health.Restarts > 0:
		s.Outcome.Crashf("the SUT restarted unasked within %v", after)
	case health.Running:
		return nil
	case s.exitAllowed:
		s.exited, s.exitAllowed = nil, false
		return nil
	default:
		<-s.exited // its log is then complete
		var hint string
		if health.ExitCode == killed { // the engine can miss a kill for memory that ends the container at once
			hint = " (SIGKILL, as when it runs out of memory)"
		}
		s.Outcome.Crashf("the SUT exited unasked with status %d%s after %v%s", health.ExitCode, hint, after, logfile.LastLinesOf(s.Log))
	}
	s.exited = nil
	s.Halt()
	return nil
}

// unwatch examines the latest start a last time, before it is asked to end.
func (s *Supervisor) unwatch(ctx context.Context) (running bool, err error) {
	if err := s.examine(ctx); err != nil || s.exited == nil {
		return false, err
	}
	s.exited, s.exitAllowed = nil, false
	return true, nil
}

// stop stops the SUT, and fails the scenario if it crashes on the way.
// It returns the exit status of one that was running and did not crash, and otherwise 0.
func (s *Supervisor) stop(ctx context.Context) (status int, err error) {
	running, err := s.unwatch(ctx)
	if err != nil || !running && s.ended {
		return 0, err
	}
	if err := s.Process.Stop(ctx); err != nil || !running {
		return 0, err
	}
	health, err := s.Process.Health(ctx)
	switch {
	case err != nil:
	case health.OOMKilled:
		s.Outcome.Crashf("the SUT, or a process of its, ran out of memory")
	case health.ExitCode > 128 && health.ExitCode != terminated && health.ExitCode != killed:
		s.Outcome.Crashf("the SUT crashed while stopping, with status %d", health.ExitCode)
	default:
		return health.ExitCode, nil
	}
	return 0, err
}

// End is the check after every scenario, and the stop that lets the SUT flush its FDR.
func (s *Supervisor) End(ctx context.Context) error {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.ended = true
	status, err := s.stop(ctx)
	switch status {
	case 0, terminated:
	case killed:
		s.Outcome.Notef("the SUT ignored SIGTERM and was killed after its stop grace, so its FDR may be cut short")
	default:
		s.Outcome.Notef("the SUT stopped with status %d", status)
	}
	return err
}
