package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"sync"
	"time"

	"github.com/docker/docker/api/types/container"

	"tierloop/internal/api/sut"
	"tierloop/internal/base/logfile"
	"tierloop/internal/docker/engine"
	"tierloop/internal/evidence/results"
	"tierloop/internal/service/site"
)

const (
	killTimeout = 30 * time.Second
	// settling is how long a SUT that has just started has the engine and the processor to itself.
	settling = 100 * time.Millisecond
	// evidenceLimit bounds each of sut.evidence_paths.
	evidenceLimit = 16 << 30
)

var errNoSUT = errors.New("no SUT has been made for this scenario")

// instance is one scenario's container.
type instance struct {
	id     string
	holder holder
	launch sut.Launch
	tty    bool
	signal string
	grace  time.Duration

	evidenceDir string
	uncollected []string
	log         *logfile.File
	underWay    chan struct{} // closed once it has started, or never will
	proceed     func()        // closes underWay

	mu      sync.Mutex
	process *process // of the latest start
	samples []sut.Sample
}

func newInstance(found container.InspectResponse, launch sut.Launch, h holder) *instance {
	i := &instance{
		id: found.ID, holder: h, launch: launch, tty: found.Config.Tty,
		signal: cmp.Or(found.Config.StopSignal, "SIGTERM"), grace: launch.StopGrace, underWay: make(chan struct{}),
	}
	if seconds := found.Config.StopTimeout; seconds != nil {
		i.grace = max(i.grace, time.Duration(*seconds)*time.Second)
	}
	i.proceed = sync.OnceFunc(func() { close(i.underWay) })
	return i
}

func (i *instance) latest() *process {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.process
}

func (i *instance) release() error {
	i.proceed()
	if p := i.latest(); p != nil {
		p.detach()
		<-p.done
	}
	return i.log.Close()
}

func (u *SUT) instance() (*instance, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.current == nil {
		return nil, errNoSUT
	}
	return u.current, nil
}

// Address returns the SUT's address in e2e-net, which holds from Reset to Finish.
func (u *SUT) Address() string {
	i, err := u.instance()
	if err != nil {
		return ""
	}
	return i.holder.address
}

// Start starts the SUT, for the first time or after it has stopped.
func (u *SUT) Start(ctx context.Context) error {
	ctx, leave, err := u.stack.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	i, err := u.instance()
	if err != nil {
		return err
	}
	if p := i.latest(); p != nil && !p.exited() {
		return errors.New("the SUT is already running")
	}
	defer i.proceed()
	// A start that was abandoned would run with nobody watching it.
	p, err := start(context.WithoutCancel(ctx), u.stack.eng, i.id, i.tty, i.log)
	if err != nil {
		return fmt.Errorf("cannot start the SUT: %w", err)
	}
	i.mu.Lock()
	i.process = p
	i.mu.Unlock()

	u.mu.Lock()
	defer u.mu.Unlock()
	u.work.Go(func() { i.sample(u.stack.life, u.stack.eng, p) })
	u.sweep(settling)
	return nil
}

// Stop sends the SUT's stop signal and, after its grace, SIGKILL.
func (u *SUT) Stop(ctx context.Context) error {
	i, err := u.instance()
	if err != nil {
		return err
	}
	if err := u.signal(ctx, i, i.signal, i.grace); !errors.Is(err, errStillRunning) {
		return err
	}
	return u.Kill(ctx)
}

// Kill sends SIGKILL, and waits for the SUT to be gone.
func (u *SUT) Kill(ctx context.Context) error {
	i, err := u.instance()
	if err != nil {
		return err
	}
	return u.signal(ctx, i, "SIGKILL", killTimeout)
}

var errStillRunning = errors.New("the SUT is still running")

func (u *SUT) signal(ctx context.Context, i *instance, signal string, timeout time.Duration) error {
	p := i.latest()
	if p == nil {
		return nil
	}
	if !p.exited() {
		if err := u.stack.eng.Signal(ctx, i.id, signal); err != nil {
			return fmt.Errorf("cannot send %s to the SUT: %w", signal, err)
		}
		select {
		case <-p.done:
		case <-time.After(timeout):
			return fmt.Errorf("%w %s after %s", errStillRunning, timeout, signal)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return lostSUT(p)
}

func lostSUT(p *process) error {
	if p != nil && p.exited() && p.err != nil {
		return fmt.Errorf("lost contact with the SUT: %w", p.err)
	}
	return nil
}

// Exited is closed when the latest start has ended, or when we lose sight of
// it; Health tells which. It is nil before the first start.
func (u *SUT) Exited() <-chan struct{} {
	if i, err := u.instance(); err == nil {
		if p := i.latest(); p != nil {
			return p.done
		}
	}
	return nil
}

// Health returns the state of the latest start.
func (u *SUT) Health(ctx context.Context) (sut.Health, error) {
	i, err := u.instance()
	if err != nil {
		return sut.Health{}, err
	}
	if err := lostSUT(i.latest()); err != nil {
		return sut.Health{}, err
	}
	found, err := u.stack.eng.Inspect(ctx, i.id)
	if err != nil {
		return sut.Health{}, fmt.Errorf("cannot inspect the SUT: %w", err)
	}
	state := found.State
	health := sut.Health{Running: state.Running, ExitCode: state.ExitCode, OOMKilled: state.OOMKilled, Restarts: found.RestartCount}
	if state.Health != nil {
		health.Check = state.Health.Status
	}
	return health, nil
}

// Finish stops the SUT if it runs, collects its EvidencePaths and closes its
// log. The container is removed later, off the critical path.
func (u *SUT) Finish(ctx context.Context) error {
	i, err := u.instance()
	if err != nil {
		return nil
	}
	errs := []error{u.Stop(ctx)}
	for _, source := range i.launch.EvidencePaths {
		errs = append(errs, u.collect(ctx, i, path.Clean("/"+source)))
	}
	return errors.Join(append(errs, u.retire(ctx))...)
}

// Uncollected says which evidence the latest Finish left out, and why.
func (u *SUT) Uncollected() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.last == nil {
		return nil
	}
	return u.last.uncollected
}

// collect copies a path, or what it links to, to the same path below the evidence.
// One that the SUT did not make is no error: a crash dump is there when there was a crash.
func (u *SUT) collect(ctx context.Context, i *instance, source string) error {
	if found, err := u.stack.eng.Stat(ctx, i.id, source); err == nil { // the copy reports an error
		source = cmp.Or(found.LinkTarget, source)
	}
	target := filepath.Join(i.evidenceDir, results.SUTFilesDir, path.Dir(source))
	err := u.stack.eng.CopyOut(ctx, i.id, source, func(archive io.Reader) error {
		unpacked, err := site.Unpack(archive, target, evidenceLimit)
		for _, name := range unpacked.Skipped {
			i.uncollected = append(i.uncollected, fmt.Sprintf("%q: not a regular file", path.Join(path.Dir(source), name)))
		}
		return err
	})
	if engine.IsNotFound(err) {
		i.uncollected = append(i.uncollected, fmt.Sprintf("%q: no such file, or on a tmpfs", source))
	} else if err != nil {
		return fmt.Errorf("cannot collect %s from the SUT: %w", source, err)
	}
	return nil
}
