package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/stack"
	"tierloop/internal/evidence/report"
)

// startReaper starts the process that cleans up if this one is killed. The
// kernel closes its input however we end. release dismisses it first, unless
// there is work left for it.
func startReaper(owner, dir string) (release func(workLeft bool), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "internal", "reap", "--", owner, dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a signal to our group must not reach it
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the process that cleans up after a kill: %w", err)
	}
	return func(workLeft bool) {
		if workLeft {
			_ = input.Close()
		} else if _, err := input.Write([]byte{0}); err == nil {
			_ = cmd.Wait() // it has nothing to do, so nothing to fail at
		}
	}, nil
}

// Reap is that process. If input ends with nothing in it, it completes the
// run's folder, if it has one, and removes its stacks and image tags.
func Reap(ctx context.Context, input io.Reader, owner, dir string) error {
	if n, _ := input.Read(make([]byte, 1)); n > 0 {
		return nil
	}
	var reportErr error
	if dir != "" {
		reportErr = report.FinishAbandoned(dir)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute) // for an engine that is restarting
	defer cancel()
	// The engine carries out the calls that were in flight, so one sweep is not enough.
	var err error
	for swept := 0; swept < 3 && ctx.Err() == nil; time.Sleep(2 * time.Second) {
		if err = sweep(ctx, owner); err == nil {
			swept++
		}
	}
	return errors.Join(reportErr, err)
}

func sweep(ctx context.Context, owner string) error {
	eng, err := engine.Connect(ctx)
	if err != nil {
		return err
	}
	defer eng.Close()
	return stack.RemoveOwned(ctx, eng, owner)
}
