package stack

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"tierloop/internal/docker/engine"
)

// exitTimeout is how long to wait for the exit status of a container whose
// output has ended, before asking whether it is still running.
const exitTimeout = 5 * time.Second

var errStreamDropped = errors.New("the connection to the Docker engine dropped")

// process is one start of a container. Nothing polls it: the engine ends the
// attached stream when it exits.
type process struct {
	id     string
	detach func() // stops watching, and ends done with an error

	done   chan struct{} // closed when it has exited and its output is written
	status int
	err    error // we lost sight of it, so status means nothing
}

// start starts a container and copies its output, from the first byte, to log.
func start(ctx context.Context, eng *engine.Engine, id string, tty bool, log io.Writer) (*process, error) {
	output, err := eng.Attach(ctx, id, engine.AttachOptions{TTY: tty})
	if err != nil {
		return nil, err
	}
	if err := eng.Start(ctx, id); err != nil {
		return nil, errors.Join(err, output.Close())
	}
	return watch(eng, id, output, log), nil
}

// watch follows a running container. With no output, it only waits.
func watch(eng *engine.Engine, id string, output io.ReadCloser, log io.Writer) *process {
	ctx, cancel := context.WithCancel(context.Background())
	p := &process{id: id, detach: cancel, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer cancel()
		if output == nil {
			p.status, p.err = eng.Wait(ctx, id)
			return
		}
		context.AfterFunc(ctx, func() { _ = output.Close() })
		_, lost := io.Copy(log, output)
		p.status, p.err = exitStatus(ctx, eng, id)
		p.err = cmp.Or(lost, p.err)
	}()
	return p
}

// exitStatus tells a slow engine from a dropped stream. The engine holds a
// container's lock from closing its output until it has stored the exit status,
// and Inspect waits for that lock.
func exitStatus(ctx context.Context, eng *engine.Engine, id string) (int, error) {
	waiting, cancel := context.WithTimeoutCause(ctx, exitTimeout, errStreamDropped)
	defer cancel()
	status, err := eng.Wait(waiting, id)
	if errors.Is(err, errStreamDropped) {
		if found, err := eng.Inspect(ctx, id); err == nil && !found.State.Running {
			return found.State.ExitCode, nil
		}
	}
	return status, err
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// future is the result of work that runs off the critical path.
type future[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func begin[T any](group *sync.WaitGroup, work func() (T, error)) *future[T] {
	f := &future[T]{done: make(chan struct{})}
	group.Go(func() {
		defer close(f.done)
		f.value, f.err = work()
	})
	return f
}

func (f *future[T]) wait(ctx context.Context) (value T, err error) {
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}
