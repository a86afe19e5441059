package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"tierloop/internal/base/exit"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/stack"
	"tierloop/internal/service/worker"
)

// A stack is kept for the folder that it was started in.

// Up starts a stack for later runs in this folder, and leaves it ready.
func Up(ctx context.Context, o Options) error {
	s, err := newSetup(ctx, o)
	if err != nil {
		return err
	}
	defer s.close()
	if len(s.items) == 0 {
		return exit.Errorf(exit.Usage, "every selected scenario is skipped, so no stack is needed")
	}
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	s.collectors.close() // they may be on the stack that this one replaces
	options := s.stackOptions(stack.NewOwner(), filepath.Join(s.cfg.Run.CacheDir, "up-logs"))
	if err := stack.Keep(ctx, s.engine, s.project, options, here); err != nil {
		return err
	}
	if err := s.warm(ctx, options, here); err != nil {
		_, removeErr := stack.RemoveKept(context.WithoutCancel(ctx), s.engine, here)
		return errors.Join(err, removeErr)
	}
	s.console.Notice("the stack is up, and runs in this folder will use it; remove it with: tierloop down")
	return nil
}

// warm waits for the kept stack's services, which leaves each firmware booted.
func (s *setup) warm(ctx context.Context, options stack.Options, name string) error {
	kept, err := stack.Reopen(ctx, s.engine, s.project, options, name)
	if err != nil {
		return err
	}
	w := worker.Connect(kept.Worker())
	defer w.Close()
	token, err := w.ControlToken(ctx)
	for _, service := range s.probeServices(ctx, kept.LastLines, w, token) {
		err = errors.Join(err, service.ready())
	}
	return errors.Join(err, kept.Down(ctx))
}

// reopen returns the kept stack, or nil when the run needs one of its own.
func (s *setup) reopen(ctx context.Context, options stack.Options) (*stack.Stack, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	kept, err := stack.Reopen(ctx, s.engine, s.project, options, here)
	switch {
	case errors.Is(err, stack.ErrStale):
		s.console.Notice("%v, so this run starts its own; renew it with: tierloop up", err)
	case errors.Is(err, stack.ErrBusy):
		s.console.Notice("%v, so this run starts its own", err)
	case !errors.Is(err, stack.ErrNotKept):
		return kept, err
	}
	return nil, nil
}

// Down removes the stack that Up left for this folder.
func Down(ctx context.Context, out io.Writer) error {
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	eng, err := engine.Connect(ctx)
	if err != nil {
		return err
	}
	defer eng.Close()
	found, err := stack.RemoveKept(ctx, eng, here)
	if err == nil && found {
		fmt.Fprintln(out, "the stack is down")
	} else if err == nil {
		fmt.Fprintln(out, "no stack is kept for this folder")
	}
	return err
}
