package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"tierloop/internal/api"
	"tierloop/internal/wire"
)

// streamRun carries the child's output one way and signals the other.
const streamRun wire.Stream[scenarioID] = "worker.run"

type scenarioID struct{ ID, Token string }

// children runs one scenario process at a time.
type children struct{ running sync.Mutex }

func (c *children) run(ctx context.Context, s scenarioID, rw io.ReadWriter) error {
	c.running.Lock()
	defer c.running.Unlock()
	defer removeNewTemporaries()()
	scratch, err := os.MkdirTemp("", "scenario-")
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, "internal", "scenario", "--", s.ID)
	cmd.Dir = scratch
	cmd.Env = append(os.Environ(), "HOME="+scratch, "TMPDIR="+scratch, "GOTRACEBACK=all",
		fmt.Sprintf("%s=http://127.0.0.1:%d", api.URLVariable, api.Port), api.TokenVariable+"="+s.Token)
	cmd.Stdout, cmd.Stderr = rw, rw
	cmd.WaitDelay = 200 * time.Millisecond // a stray process may hold the output open
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		var signal syscall.Signal
		for signals := json.NewDecoder(rw); signals.Decode(&signal) == nil; {
			_ = cmd.Process.Signal(signal) // it may have just ended
		}
	}()
	if err = cmd.Wait(); errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return errors.Join(err, killOrphans())
}

// removeNewTemporaries returns a function that removes what has been added to
// the temporary folder since: scenarios write there without asking TMPDIR.
func removeNewTemporaries() func() {
	everything := filepath.Join(os.TempDir(), "*")
	before, _ := filepath.Glob(everything) // only a bad pattern fails
	return func() {
		after, _ := filepath.Glob(everything)
		for _, path := range after {
			if !slices.Contains(before, path) {
				_ = os.RemoveAll(path)
			}
		}
	}
}

// sweep waits until the running scenario process has been killed, and ends what it left running.
func (c *children) sweep() error {
	c.running.Lock()
	defer c.running.Unlock()
	return killOrphans()
}

// Child is a running scenario process.
type Child struct {
	// Exited gives the process's exit error once all its output is written.
	Exited <-chan error
	// Signal sends the process a signal, if it is still there.
	Signal func(syscall.Signal)
}

// Spawn starts the scenario's process, which is killed when ctx ends.
func (c *Client) Spawn(ctx context.Context, id, token string, output io.Writer) (*Child, error) {
	run, err := streamRun.Open(ctx, c.Peer, scenarioID{id, token})
	if err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() {
		defer run.Close()
		_, err := io.Copy(output, run)
		exited <- err
	}()
	return &Child{exited, func(signal syscall.Signal) { _ = json.NewEncoder(run).Encode(signal) }}, nil
}
