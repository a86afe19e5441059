package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"tierloop/internal/engine"
	"tierloop/internal/report"
	"tierloop/internal/stack"
)

// startReaper starts the process that cleans up if this one is killed. The
// kernel closes its input however we end, and dismiss writes to it first.
func startReaper(owner, dir string) (dismiss func(), err error) {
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
	return func() {
		_, _ = input.Write([]byte{0})
		_ = cmd.Wait() // it has nothing to do, so nothing to fail at
	}, nil
}

// Reap is that process. If input ends with nothing in it, it completes the
// run's folder and removes its stacks.
func Reap(ctx context.Context, input io.Reader, owner, dir string) error {
	if n, _ := input.Read(make([]byte, 1)); n > 0 {
		return nil
	}
	reportErr := report.FinishAbandoned(dir)
	eng, err := engine.Connect(ctx)
	if err != nil {
		return errors.Join(reportErr, err)
	}
	defer eng.Close()
	// The engine carries out the calls that were in flight, so look more than once.
	for _, pause := range []time.Duration{0, time.Second, 3 * time.Second} {
		time.Sleep(pause)
		err = stack.RemoveOwned(ctx, eng, owner)
	}
	return errors.Join(reportErr, err)
}
