package worker

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"tierloop/internal/wire"
)

// A child finds the coordinator at the socket that this variable names.
const socketVariable = "SCENARIO_SOCKET"

const (
	// streamRun carries the child's output one way and signals the other.
	streamRun     wire.Stream[string]    = "worker.run"
	streamSession wire.Stream[wire.None] = "worker.session"
)

// children runs one scenario process at a time.
type children struct {
	running sync.Mutex
	dialled chan net.Conn
}

func (c *children) handle(mux *wire.Mux) {
	c.dialled = make(chan net.Conn)
	streamRun.Handle(mux, c.run)
	streamSession.Handle(mux, func(ctx context.Context, _ wire.None, rw io.ReadWriter) error {
		select {
		case conn := <-c.dialled:
			return wire.Splice(conn, rw)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

func (c *children) run(ctx context.Context, id string, rw io.ReadWriter) error {
	c.running.Lock()
	defer c.running.Unlock()
	defer removeNewTemporaries()()
	scratch, err := os.MkdirTemp("", "scenario-")
	if err != nil {
		return err
	}
	listener, err := net.Listen("unix", scratch+"/.session")
	if err != nil {
		return err
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			select {
			case c.dialled <- conn:
			case <-ctx.Done():
				_ = conn.Close()
			}
		}
	}()

	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, "internal", "scenario", "--", id)
	cmd.Dir = scratch
	cmd.Env = append(os.Environ(), "HOME="+scratch, "TMPDIR="+scratch, "GOTRACEBACK=all", socketVariable+"="+listener.Addr().String())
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

// sweep waits for the child of a coordinator that has left to be killed.
func (c *children) sweep() error {
	c.running.Lock()
	defer c.running.Unlock()
	return killOrphans()
}

// Coordinator is how a scenario process reaches the coordinator.
func Coordinator(ctx context.Context) (net.Conn, error) {
	return wire.Direct(ctx, "unix", os.Getenv(socketVariable))
}

// Child is a running scenario process.
type Child struct {
	// Session leads to the other end of the process's Coordinator connection.
	Session io.ReadWriteCloser
	// Exited gives the process's exit error once all its output is written.
	Exited <-chan error

	run *wire.Conn
}

// Spawn starts the scenario's process, which is killed when ctx ends.
func (c *Client) Spawn(ctx context.Context, id string, output io.Writer) (*Child, error) {
	run, err := streamRun.Open(ctx, c.Peer, id)
	if err != nil {
		return nil, err
	}
	session, err := streamSession.Open(ctx, c.Peer, wire.None{})
	if err != nil {
		_ = run.Close()
		return nil, err
	}
	exited := make(chan error, 1)
	go func() {
		defer run.Close()
		_, err := io.Copy(output, run)
		exited <- err
	}()
	return &Child{session, exited, run}, nil
}

// Signal sends the process a signal, if it is still there.
func (c *Child) Signal(signal syscall.Signal) { _ = json.NewEncoder(c.run).Encode(signal) }
