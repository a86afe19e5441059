package firmware

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"tierloop/internal/fc/control"
)

var errClosed = errors.New("closed")

// crash is a death that the firmware's input can have caused, unlike being killed.
type crash struct{ error }

// Instance is one running firmware.
type Instance struct {
	Machine
	Binary string // the makers' simulator; empty means the stand-in
	Spec   Spec
	Info   control.Firmware
	Log    io.Writer
	Dir    string // the working folder of a real firmware

	ctx     context.Context // its cause is errClosed, or how the firmware died
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	mu    sync.Mutex
	lines []string
}

// NewInstance returns an instance with nothing running in it yet.
func NewInstance(binary string, spec Spec, log io.Writer) *Instance {
	i := &Instance{Binary: binary, Spec: spec, Log: log}
	i.ctx, i.end = context.WithCancelCause(context.Background())
	return i
}

// Context ends when the firmware has died or was closed.
func (i *Instance) Context() context.Context { return i.ctx }

// Go runs f, which must return when Context ends.
func (i *Instance) Go(f func()) { i.workers.Go(f) }

// Crash ends a stand-in where the real firmware would crash. A nil error does nothing.
func (i *Instance) Crash(err error) {
	if err != nil {
		i.end(crash{err})
	}
}

// Close ends the firmware and removes its state. Its Machine must not be in use.
func (i *Instance) Close() {
	i.end(errClosed)
	i.workers.Wait()
	if i.Dir != "" {
		_ = os.RemoveAll(i.Dir) // a temporary folder
	}
}

// Death says how the firmware ended by itself, or is empty.
func (i *Instance) Death() string {
	if cause := context.Cause(i.ctx); cause != nil && !errors.Is(cause, errClosed) {
		return cause.Error()
	}
	return ""
}

// Crashed reports whether the firmware died of a fault inside it.
func (i *Instance) Crashed() bool { return errors.As(context.Cause(i.ctx), new(crash)) }

// LastLines returns the end of the firmware's output.
func (i *Instance) LastLines() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.lines)
}
