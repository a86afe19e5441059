package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/api/types/container"
	"golang.org/x/sync/errgroup"

	"tierloop/internal/base/exit"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
)

// Up starts a project on which Images has been called. It returns once the
// containers have started and the SUT's depends_on holds; whether a service
// of ours is ready is for its own protocol to say. On failure nothing is left.
func Up(ctx context.Context, eng *engine.Engine, project *compose.Project, options Options) (*Stack, error) {
	s, err := newStack(eng, project, options)
	if err != nil {
		return nil, err
	}
	if err := s.up(ctx); err != nil {
		return nil, errors.Join(err, s.Down(ctx))
	}
	return s, nil
}

// prepare makes all that the containers need.
func (s *Stack) prepare(ctx context.Context) (err error) {
	if s.layout, err = s.project.Layout(s.id, s.options.Services); err != nil {
		return err
	}
	if s.state, err = newState(s.options.StateDir, s.id); err != nil {
		return err
	}
	s.marks[labelKeeper] = s.layout.Services[compose.Runner].Name
	s.sut = newSUT(s)
	return s.createResources(ctx)
}

func (s *Stack) up(ctx context.Context) error {
	if err := s.prepare(ctx); err != nil {
		return err
	}
	started := map[string]chan struct{}{}
	for name := range s.layout.Services {
		started[name] = make(chan struct{})
	}
	group, ctx := errgroup.WithContext(ctx)
	for name, service := range s.layout.Services {
		group.Go(func() error {
			for other, dependency := range service.DependsOn {
				if started[other] == nil {
					continue // optional, and not enabled
				}
				select {
				case <-started[other]:
				case <-ctx.Done():
					return context.Cause(ctx)
				}
				if err := s.await(ctx, other, dependency.Condition); err != nil && dependency.Required {
					return fmt.Errorf("%s cannot start: %w", name, err)
				}
			}
			if name == compose.SUT {
				if !s.kept() {
					s.sut.reserve()
				}
				return nil
			}
			if err := s.startService(ctx, name, service); err != nil {
				return fmt.Errorf("cannot start %s: %w", name, err)
			}
			close(started[name])
			return nil
		})
	}
	return group.Wait()
}

func (s *Stack) startService(ctx context.Context, name string, service compose.Service) error {
	worker := name == compose.Runner && !s.kept()
	switch {
	case worker:
		// The engine closes its input when we are gone, however we go, and so ends it.
		service.Config.OpenStdin, service.Config.StdinOnce, service.Config.AttachStdin = true, true, true
		service.Host.LogConfig = container.LogConfig{Type: "none"}
	case name == compose.Runner:
		service.Config.Cmd = holdCommand
	}
	if s.kept() {
		service.Config.Labels = withLabel(service.Config.Labels, labelFingerprint, s.fingerprint(name))
	}
	if name == compose.Runner && s.eng.SharesFiles() {
		shortcut, err := s.state.shortcutMount()
		if err != nil {
			return err
		}
		service.Host.Mounts = append(slices.Clone(service.Host.Mounts), shortcut)
	}
	id, err := s.create(ctx, name, service)
	if err != nil {
		return err
	}
	log, err := s.openLog(name)
	if err != nil {
		return err
	}
	var p *process
	if worker {
		stdio, err := s.eng.Attach(ctx, id, engine.AttachOptions{Stdin: true, Stderr: log})
		if err != nil {
			return err
		}
		s.worker = stdio
		if err := s.eng.Start(ctx, id); err != nil {
			return err
		}
		p = watch(s.eng, id, nil, nil)
	} else if p, err = start(ctx, s.eng, id, service.Config.Tty, log); err != nil {
		return err
	}
	s.supervise(name, p, s.completes(name))
	return nil
}

// completes reports whether some service waits for this one to finish.
func (s *Stack) completes(name string) bool {
	for _, service := range s.layout.Services {
		if service.DependsOn[name].Condition == types.ServiceConditionCompletedSuccessfully {
			return true
		}
	}
	return false
}

// await waits until a depends_on condition holds for a service that has started.
func (s *Stack) await(ctx context.Context, name, condition string) error {
	if condition == types.ServiceConditionStarted {
		return nil
	}
	s.mu.Lock()
	p := s.services[name]
	s.mu.Unlock()
	deadline := time.After(s.options.ReadyTimeout)
	var poll <-chan time.Time
	seen := "it is still running"
	for {
		if condition == types.ServiceConditionHealthy {
			found, err := s.eng.Inspect(ctx, p.id)
			if err != nil {
				return err
			}
			health := found.State.Health
			if health == nil {
				return exit.Errorf(exit.Usage, "it waits for %s to be healthy, which has no healthcheck", name)
			}
			seen = "its health check has not run"
			if n := len(health.Log); n > 0 {
				seen = fmt.Sprintf("its health check exited with status %d: %.300q", health.Log[n-1].ExitCode, health.Log[n-1].Output)
			}
			switch {
			case !found.State.Running:
			case health.Status == container.Healthy:
				return nil
			case health.Status == container.Unhealthy:
				return fmt.Errorf("%s is unhealthy: %s%s", name, seen, s.LastLines(name))
			}
			poll = time.After(25 * time.Millisecond)
		}
		select {
		case <-poll:
		case <-p.done:
			if condition == types.ServiceConditionCompletedSuccessfully && p.err == nil && p.status == 0 {
				return nil
			}
			return s.ended(name, p)
		case <-deadline:
			return fmt.Errorf("%s is not ready after %s: %s%s", name, s.options.ReadyTimeout, seen, s.LastLines(name))
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
