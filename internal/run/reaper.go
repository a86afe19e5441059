package run

import (
	"bufio"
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
	"tierloop/internal/evidence/canary"
	"tierloop/internal/evidence/report"
	"tierloop/internal/evidence/results"
)

// startReaper starts the process that cleans up if this one is killed. The
// kernel closes its input however we end. release dismisses it first, unless
// there is work left for it.
func startReaper(owner, dir string, secrets *canary.Set) (release func(workLeft bool), err error) {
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
	if err == nil && secrets != nil {
		err = secrets.Share(input)
	}
	if err != nil {
		return nil, fmt.Errorf("start the process that cleans up after a kill: %w", err)
	}
	return func(workLeft bool) {
		if workLeft {
			_ = input.Close()
		} else if _, err := io.WriteString(input, dismissal); err == nil {
			_ = cmd.Wait() // it has nothing to do, so nothing to fail at
		}
	}, nil
}

const dismissal = "\n"

// Reap is that process. Its input has the run's secrets. If that ends without a
// dismissal, it scans and completes the run's folder, if it has one, and removes
// its stacks and image tags.
func Reap(ctx context.Context, input io.Reader, owner, dir string) error {
	var latest []byte
	for lines := bufio.NewReader(input); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		if latest = line; string(line) == dismissal {
			return nil
		}
	}
	// Side by side: a large folder takes a while, and a SUT must not run on meanwhile.
	finished := make(chan error, 1)
	go func(ctx context.Context) { finished <- finishKilled(ctx, dir, latest) }(ctx)
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute) // for an engine that is restarting
	defer cancel()
	// The engine carries out the calls that were in flight, so one sweep is not enough.
	var err error
	for swept := 0; swept < 3 && ctx.Err() == nil; time.Sleep(2 * time.Second) {
		if err = sweep(ctx, owner); err == nil {
			swept++
		}
	}
	return errors.Join(<-finished, err)
}

func finishKilled(ctx context.Context, dir string, shared []byte) error {
	if dir == "" {
		return nil
	}
	const why = "tierloop was killed"
	return report.FinishAbandoned(dir, func(w *report.Writer) error {
		secrets, err := canary.Receive(shared)
		if err != nil { // killed before it had shared them, and so before any SUT ran
			return errors.Join(w.Finish(results.Abandoned, why), w.Seal())
		}
		err = w.Update(func(run *results.Run) { secrets.Inspect(ctx, dir, run) })
		return errors.Join(err, w.Finish(results.Abandoned, why), secrets.InspectReports(ctx, dir), w.Seal())
	})
}

func sweep(ctx context.Context, owner string) error {
	eng, err := engine.Connect(ctx)
	if err != nil {
		return err
	}
	defer eng.Close()
	return stack.RemoveOwned(ctx, eng, owner)
}
