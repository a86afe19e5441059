package engine

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
)

// Stdio is a process in a container: Read is its standard output, and Write
// its standard input. It outlives the context that opened it.
type Stdio struct {
	in      io.Writer
	out     io.Reader
	alive   context.Context
	release func()
	stderr  io.Writer
	tty     bool
	left    int // of the current frame
}

// AttachOptions says what to attach to.
type AttachOptions struct {
	Stdin  bool
	TTY    bool      // the container has one, so its output is not framed
	Stderr io.Writer // written during Read; nil mixes it into standard output
}

// Attach connects to a container's main process. Attach before Start to miss nothing.
func (e *Engine) Attach(ctx context.Context, id string, o AttachOptions) (*Stdio, error) {
	return e.hijack(ctx, o, func(ctx context.Context) (types.HijackedResponse, error) {
		return e.api.ContainerAttach(ctx, id, container.AttachOptions{Stream: true, Stdin: o.Stdin, Stdout: true, Stderr: true})
	})
}

// Exec starts another process in a running container.
func (e *Engine) Exec(ctx context.Context, id string, command []string, stderr io.Writer) (*Stdio, error) {
	return e.hijack(ctx, AttachOptions{Stderr: stderr}, func(ctx context.Context) (types.HijackedResponse, error) {
		made, err := e.api.ContainerExecCreate(ctx, id, container.ExecOptions{Cmd: command, AttachStdin: true, AttachStdout: true, AttachStderr: true})
		if err != nil {
			return types.HijackedResponse{}, err
		}
		return e.api.ContainerExecAttach(ctx, made.ID, container.ExecAttachOptions{})
	})
}

// Logs follows what the engine logs of a container that someone else started,
// from since (RFC 3339) until it stops.
func (e *Engine) Logs(ctx context.Context, id, since string, tty bool) (io.ReadCloser, error) {
	alive, release := e.pulse.bind(context.Background())
	defer context.AfterFunc(ctx, release)()
	body, err := e.api.ContainerLogs(alive, id, container.LogsOptions{ShowStdout: true, ShowStderr: true, Follow: true, Since: since})
	if err != nil {
		err = explain(alive, err)
		release()
		return nil, err
	}
	return &Stdio{out: body, alive: alive, release: release, tty: tty}, nil
}

func (e *Engine) hijack(ctx context.Context, o AttachOptions, open func(context.Context) (types.HijackedResponse, error)) (*Stdio, error) {
	conn, err := call(ctx, e, func(ctx context.Context) (types.HijackedResponse, error) {
		// The client ignores ctx once it has dialled, so it is left behind if need be.
		var conn types.HijackedResponse
		opened := make(chan error)
		go func() {
			var err error
			conn, err = open(ctx)
			select {
			case opened <- err:
			case <-ctx.Done():
				if err == nil {
					conn.Close()
				}
			}
		}()
		select {
		case err := <-opened:
			return conn, err
		case <-ctx.Done():
			return types.HijackedResponse{}, ctx.Err()
		}
	})
	if err != nil {
		return nil, err
	}
	alive, release := e.pulse.bind(context.Background())
	context.AfterFunc(alive, conn.Close)
	return &Stdio{in: conn.Conn, out: conn.Reader, alive: alive, release: release, stderr: o.Stderr, tty: o.TTY}, nil
}

// Read takes the engine's frames apart in place: stdcopy would cost a pipe
// and a second copy of every byte of a flight recorder.
func (s *Stdio) Read(p []byte) (int, error) {
	for !s.tty && s.left == 0 {
		var header [8]byte
		if _, err := io.ReadFull(s.out, header[:]); err != nil {
			return 0, explain(s.alive, err)
		}
		size := int(binary.BigEndian.Uint32(header[4:]))
		if s.stderr == nil || stdcopy.StdType(header[0]) == stdcopy.Stdout {
			s.left = size
		} else if _, err := io.CopyN(s.stderr, s.out, int64(size)); err != nil {
			return 0, explain(s.alive, err)
		}
	}
	if !s.tty {
		p = p[:min(len(p), s.left)]
	}
	n, err := s.out.Read(p)
	s.left -= n
	return n, explain(s.alive, err)
}

func (s *Stdio) Write(p []byte) (int, error) {
	n, err := s.in.Write(p)
	return n, explain(s.alive, err)
}

// Close detaches.
func (s *Stdio) Close() error {
	s.release()
	return nil
}
