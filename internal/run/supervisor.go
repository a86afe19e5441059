package run

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"tierloop/internal/api"
	"tierloop/internal/api/sut"
)

// The exit statuses that SIGTERM and SIGKILL give.
const terminated, killed = 128 + 15, 128 + 9

// supervisor runs one scenario's SUT, and tells an end that was asked for
// from one that was not.
type supervisor struct {
	*attempt
	launch sut.Launch

	busy        sync.Mutex
	exited      <-chan struct{} // of the start that is being watched; nil when stopped
	started     time.Time
	exitAllowed bool
	ended       bool // a call from a scenario that was killed may still arrive
}

func (a *attempt) freshSUT(ctx context.Context) error {
	launch, err := a.launch(ctx, a.item)
	if err != nil {
		return err
	}
	if err := a.host.Reset(ctx, launch, a.dir); err != nil {
		return err
	}
	a.sut = &supervisor{attempt: a, launch: launch}
	return nil
}

func (s *supervisor) control(ctx context.Context, action api.Action) error {
	if action == api.Start {
		before, err := s.readySigns(ctx)
		if err == nil {
			err = s.control(ctx, api.Launch)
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
		return s.stop(ctx, s.host.Stop)
	case api.Kill:
		return s.stop(ctx, s.host.Kill)
	case api.ExpectExit:
		s.exitAllowed = true
		return nil
	}
	return fmt.Errorf("unknown action %q", action)
}

func (s *supervisor) start(ctx context.Context) error {
	if err := s.examine(ctx); err != nil {
		return err
	}
	if s.exited != nil {
		return errors.New("the SUT is already running")
	}
	if err := s.host.Start(ctx); err != nil {
		return err
	}
	s.canaries.Delivered(s.launch.Env)
	exited, life := s.host.Exited(), s.life
	s.exited, s.started = exited, time.Now()
	go func() {
		select {
		case <-exited:
		case <-life.Done():
			return
		}
		s.busy.Lock()
		defer s.busy.Unlock()
		if s.exited == exited {
			if err := s.examine(ctx); err != nil {
				s.harnessFailed(err)
			}
		}
	}()
	return nil
}

// examine fails the scenario if the start that is being watched went wrong.
func (s *supervisor) examine(ctx context.Context) error {
	if s.exited == nil {
		return nil
	}
	health, err := s.host.Health(ctx)
	if err != nil {
		s.exited = nil
		return err
	}
	after := time.Since(s.started).Round(time.Millisecond)
	switch {
	case health.OOMKilled:
		s.outcome.crashf("the SUT ran out of memory, and was killed within %v", after)
	case health.Restarts > 0:
		s.outcome.crashf("the SUT restarted unasked within %v", after)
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
		s.outcome.crashf("the SUT exited unasked with status %d%s after %v%s", health.ExitCode, hint, after, s.lastLines())
	}
	s.exited = nil
	s.halt()
	return nil
}

func (s *supervisor) stop(ctx context.Context, how func(context.Context) error) error {
	if err := s.examine(ctx); err != nil {
		return err
	}
	if s.exited != nil {
		s.exited, s.exitAllowed = nil, false
	}
	return how(ctx)
}

// end is the check after every scenario, and the stop that lets the SUT flush its FDR.
func (s *supervisor) end(ctx context.Context) error {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.ended = true
	if err := s.examine(ctx); err != nil || s.exited == nil {
		return err
	}
	s.exited = nil
	if err := s.host.Stop(ctx); err != nil {
		return err
	}
	health, err := s.host.Health(ctx)
	switch {
	case err != nil:
	case health.OOMKilled:
		s.outcome.crashf("the SUT, or a process of its, ran out of memory")
	case health.ExitCode == killed:
		s.outcome.notef("the SUT ignored SIGTERM and was killed after its stop grace, so its FDR may be cut short")
	case health.ExitCode > 128 && health.ExitCode != terminated:
		s.outcome.crashf("the SUT crashed while stopping, with status %d", health.ExitCode)
	case health.ExitCode != 0 && health.ExitCode != terminated:
		s.outcome.notef("the SUT stopped with status %d", health.ExitCode)
	}
	return err
}
