package firmware

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	keptLines   = 8
	orphanGrace = 200 * time.Millisecond // for a dead firmware's children to let go of its output
)

// Launch says how to start a real firmware.
type Launch struct {
	Args    []string
	Env     []string          // added to ours
	Files   map[string][]byte // for its working folder, which is new
	Chatter []string          // the starts of lines that are left out of the log
}

// Process is a real firmware.
type Process struct{ group int }

// Pause stops the firmware, so that it takes no processor time while it waits.
func (p Process) Pause() { _ = syscall.Kill(-p.group, syscall.SIGSTOP) } // Start notices a death

// Resume undoes Pause.
func (p Process) Resume() { _ = syscall.Kill(-p.group, syscall.SIGCONT) }

// Start runs the instance's binary, whose end is the instance's death.
func (i *Instance) Start(l Launch) (_ Process, err error) {
	if i.Dir, err = os.MkdirTemp("", "tierloop-firmware-"); err != nil {
		return Process{}, fmt.Errorf("it needs a writable temporary folder: %w", err)
	}
	for name, content := range l.Files {
		if err := os.WriteFile(filepath.Join(i.Dir, name), content, 0o600); err != nil {
			return Process{}, err
		}
	}
	cmd := exec.CommandContext(i.ctx, i.Binary, l.Args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = i.Dir, append(os.Environ(), l.Env...), processAttributes()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, feed := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = feed, feed, orphanGrace
	if err := cmd.Start(); err != nil {
		return Process{}, err
	}
	drained := make(chan struct{})
	i.Go(func() {
		defer close(drained)
		i.drain(output, l.Chatter)
	})
	i.Go(func() {
		_ = cmd.Wait() // the state says more
		_ = feed.Close()
		<-drained
		death := errors.New(cmd.ProcessState.String())
		status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
		if status.Signaled() && status.Signal() != syscall.SIGKILL && status.Signal() != syscall.SIGTERM || status.ExitStatus() > 0 {
			death = crash{death}
		}
		i.end(death)
	})
	return Process{cmd.Process.Pid}, nil
}

func (i *Instance) drain(output io.Reader, chatter []string) {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		line := strings.TrimSpace(lines.Text())
		if line == "" || slices.ContainsFunc(chatter, func(start string) bool { return strings.HasPrefix(line, start) }) {
			continue
		}
		i.mu.Lock()
		i.lines = append(i.lines[max(len(i.lines)-keptLines+1, 0):], line)
		i.mu.Unlock()
		fmt.Fprintln(i.Log, "firmware:", line)
	}
	_, _ = io.Copy(io.Discard, output) // after an overlong line
}
