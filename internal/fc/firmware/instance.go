package firmware

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"tierloop/e2e/link"
)

const (
	keptLines   = 8
	orphanGrace = 200 * time.Millisecond // for a dead firmware's children to let go of its output
)

var errClosed = errors.New("closed")

// Instance is one running firmware.
type Instance struct {
	Info          link.Firmware
	SUT, Observer *Port
	GroundStation *Port // nil on iNav

	life    context.Context // its cause is errClosed, or how the firmware died
	end     context.CancelCauseFunc
	workers sync.WaitGroup
	dir     string // working folder of a real firmware

	pause, resume func()

	mu    sync.Mutex
	log   io.Writer
	lines []string
}

func newInstance(log io.Writer) *Instance {
	i := &Instance{log: log, SUT: new(Port), Observer: new(Port), pause: func() {}, resume: func() {}}
	i.life, i.end = context.WithCancelCause(context.Background())
	return i
}

// Close ends the firmware and removes its state.
func (i *Instance) Close() {
	i.end(errClosed)
	i.workers.Wait()
	if i.dir != "" {
		_ = os.RemoveAll(i.dir) // a temporary folder
	}
}

// Done is closed when the firmware has died or was closed.
func (i *Instance) Done() <-chan struct{} { return i.life.Done() }

// Death says how the firmware ended by itself, or is empty.
func (i *Instance) Death() string {
	if cause := context.Cause(i.life); cause != nil && !errors.Is(cause, errClosed) {
		return cause.Error()
	}
	return ""
}

// LastLines returns the end of the firmware's output.
func (i *Instance) LastLines() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.lines)
}

// Pause is for a firmware that must wait for its scenario.
func (i *Instance) Pause() { i.pause() }

// Resume makes it as if it had only just booted.
func (i *Instance) Resume() { i.resume() }

// runStandIn runs a stand-in, whose error is its death.
func (i *Instance) runStandIn(run func(context.Context) error) {
	i.workers.Go(func() { i.end(run(i.life)) })
}

// runProcess runs a real firmware in a new folder that holds the given files.
func (i *Instance) runProcess(binary string, files map[string][]byte, args ...string) (*os.Process, error) {
	var err error
	if i.dir, err = os.MkdirTemp("", "tierloop-firmware-"); err != nil {
		return nil, fmt.Errorf("it needs a writable temporary folder: %w", err)
	}
	for name, content := range files {
		if err := os.WriteFile(i.dir+"/"+name, content, 0o600); err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(i.life, binary, args...)
	cmd.Dir, cmd.SysProcAttr = i.dir, processAttributes()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, feed := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = feed, feed, orphanGrace
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	drained := make(chan struct{})
	i.workers.Go(func() {
		defer close(drained)
		i.drain(output)
	})
	i.workers.Go(func() {
		_ = cmd.Wait() // the state says more
		_ = feed.Close()
		<-drained
		i.end(errors.New(cmd.ProcessState.String()))
	})
	return cmd.Process, nil
}

func (i *Instance) drain(output io.Reader) {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		line := strings.TrimSpace(lines.Text())
		if line == "" || strings.HasPrefix(line, "[EEPROM] Program word") { // thousands with each save
			continue
		}
		i.mu.Lock()
		i.lines = append(i.lines[max(len(i.lines)-keptLines+1, 0):], line)
		i.mu.Unlock()
		fmt.Fprintln(i.log, "firmware:", line)
	}
	_, _ = io.Copy(io.Discard, output) // after an overlong line
}
