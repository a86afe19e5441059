package stack

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/gofrs/flock"

	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
)

const (
	labelKept        = "tierloop.kept"        // the name that it is kept under
	labelFingerprint = "tierloop.fingerprint" // of a kept container's settings
)

// Why Reopen may decline. The caller can always start a stack of its own.
var (
	ErrNotKept = errors.New("no stack is kept")
	ErrStale   = errors.New("the kept stack is out of date")
	ErrBusy    = errors.New("another run is using the kept stack")
)

func (s *Stack) kept() bool { return s.marks[labelKept] != "" }

// Keep brings a project up with all the Peers, and leaves it running under a
// name, in place of any stack that has it. Owner and Services are not used.
func Keep(ctx context.Context, eng *engine.Engine, project *compose.Project, options Options, name string) error {
	if _, err := RemoveKept(ctx, eng, name); err != nil {
		return err
	}
	options.Owner, options.Services = NewOwner(), compose.Peers()
	s, err := newStack(eng, project, options)
	if err != nil {
		return err
	}
	s.marks[labelKept] = name
	if err = s.up(ctx); err == nil {
		err = s.startSpare(ctx, s.id, s.labels(nil))
	}
	if err = errors.Join(err, s.Err()); err != nil {
		return errors.Join(err, s.Down(ctx))
	}
	return errors.Join(s.detach(), s.state.lock.Close())
}

// RemoveKept removes the stack kept under a name, and reports whether there was one.
func RemoveKept(ctx context.Context, eng *engine.Engine, name string) (bool, error) {
	found, err := list(ctx, eng, labelKept+"="+name)
	if err != nil || len(found) == 0 {
		return false, err
	}
	labels := found[0].labels
	lock, err := takeLock(labels[labelLock])
	if errors.Is(err, errLocked) {
		return true, fmt.Errorf("%w: wait for it to end", ErrBusy)
	} else if err == nil {
		defer lock.Close()
	}
	if err := removeStacks(ctx, eng, labelBorrows+"="+labels[labelStack]); err != nil {
		return true, err
	}
	return true, removeStacks(ctx, eng, labelKept+"="+name)
}

var errLocked = errors.New("locked")

// takeLock locks the file of a stack that this machine made. It creates nothing.
func takeLock(path string) (*flock.Flock, error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	taken, err := lock.TryLock()
	if err == nil && !taken {
		err = errLocked
	}
	return lock, err
}

// lease is one run's use of a kept stack.
type lease struct {
	id     string
	labels map[string]string // those of the kept stack's own resources
	lock   *flock.Flock
	spare  string // the id of the holder that this run took over
	usable bool
}

// Reopen uses the stack kept under a name, if project still describes it.
// Down then removes only what this run added.
func Reopen(ctx context.Context, eng *engine.Engine, project *compose.Project, options Options, name string) (*Stack, error) {
	kept, err := eng.Containers(ctx, labelKept+"="+name)
	if err != nil {
		return nil, err
	}
	if len(kept) == 0 {
		return nil, ErrNotKept
	}
	l := &lease{id: kept[0].Labels[labelStack], labels: map[string]string{}}
	for _, key := range []string{LabelRun, labelOwner, labelStack, labelLock, labelKeeper, labelKept} {
		l.labels[key] = kept[0].Labels[key]
	}
	if l.lock, err = takeLock(l.labels[labelLock]); errors.Is(err, errLocked) {
		return nil, ErrBusy
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrStale, err)
	}
	s, err := newStack(eng, project, options)
	if err != nil {
		return nil, errors.Join(err, l.lock.Close())
	}
	s.lease, s.marks[labelBorrows], s.marks[labelKeeper] = l, l.id, l.labels[labelKeeper]
	if err := s.reopen(ctx); err != nil {
		return nil, errors.Join(err, s.Down(ctx))
	}
	l.usable = true
	return s, nil
}

func (s *Stack) reopen(ctx context.Context) (err error) {
	if s.layout, err = s.project.Layout(s.lease.id, s.options.Services); err != nil {
		return err
	}
	if s.state, err = newState(s.options.StateDir, s.id); err != nil {
		return err
	}
	s.sut = newSUT(s)
	services, err := s.keptServices(ctx)
	if err != nil {
		return err
	}
	if err := s.takeSpare(ctx); err != nil {
		return err
	}
	fdr, err := s.eng.Volume(ctx, s.layout.Volumes[compose.FDRVolume].Options.Name)
	if err != nil {
		return err
	}
	if fdr.Options["size"] != "" {
		s.fdrCap = FDRQuota
	}
	now := time.Now().Format(time.RFC3339Nano)
	for name, found := range services {
		if err := s.adopt(ctx, name, found, now); err != nil {
			return err
		}
	}
	worker, err := s.eng.Exec(ctx, services[compose.Runner].ID, append([]string{image.Binary}, s.layout.Services[compose.Runner].Config.Cmd...), s.logs[compose.Runner])
	if err != nil {
		return fmt.Errorf("cannot start the worker: %w", err)
	}
	s.worker = worker
	return nil
}

// keptServices returns the containers that the layout needs, if none differs from it.
func (s *Stack) keptServices(ctx context.Context) (map[string]container.InspectResponse, error) {
	services := map[string]container.InspectResponse{}
	for name, service := range s.layout.Services {
		if name == compose.SUT {
			continue
		}
		found, err := s.eng.Inspect(ctx, service.Name)
		switch {
		case engine.IsNotFound(err):
			return nil, fmt.Errorf("%w: it has no %s", ErrStale, name)
		case err != nil:
			return nil, err
		case found.Config.Labels[labelFingerprint] != s.fingerprint(name):
			return nil, fmt.Errorf("%w: the image or the settings of %s have changed", ErrStale, name)
		case !found.State.Running && (!s.completes(name) || found.State.ExitCode != 0):
			return nil, fmt.Errorf("%w: %s exited with status %d", ErrStale, name, found.State.ExitCode)
		}
		services[name] = found
	}
	return services, nil
}

// fingerprint covers a service's settings, apart from the run's id. The
// runner's also covers what belongs to no one service.
func (s *Stack) fingerprint(name string) string {
	service := s.layout.Services[name]
	service.Config.Labels = withLabel(service.Config.Labels, LabelRun, "")
	service.Config.Env = withVariables(service.Config.Env, map[string]string{"RUN_ID": ""})
	parts := []any{service}
	if name == compose.Runner {
		users := slices.DeleteFunc(slices.Sorted(maps.Keys(s.layout.Services)), compose.IsHarness)
		parts = append(parts, users, s.layout.Networks, s.layout.Volumes, s.options.FDRCap)
	}
	return digest(parts)
}

func digest(settings any) string {
	data, _ := json.Marshal(settings) // they go to the engine as JSON too
	return fmt.Sprintf("%.8x", sha256.Sum256(data))
}

// A kept stack has a spare holder waiting, under a name that says what it holds.
func (s *Stack) spareName(keptID string) string { return keptID + "-spare-" + digest(s.sut.holder) }

func (s *Stack) startSpare(ctx context.Context, keptID string, labels map[string]string) error {
	if s.sut == nil {
		return nil
	}
	spec := s.sut.holder
	spec.Name, spec.Config.Labels = s.spareName(keptID), withLabel(labels, labelBorrows, keptID)
	spec.Host.LogConfig.Type = "none"
	id, err := s.eng.Create(ctx, spec)
	if err != nil {
		return err
	}
	return s.eng.Start(ctx, id)
}

// takeSpare claims the spare holder, and removes whatever a killed run left.
func (s *Stack) takeSpare(ctx context.Context) error {
	borrowers, err := s.eng.Containers(ctx, labelBorrows+"="+s.lease.id)
	if err != nil {
		return err
	}
	for _, c := range borrowers {
		if s.sut != nil && c.State == container.StateRunning && slices.Contains(c.Names, "/"+s.spareName(s.lease.id)) {
			// Under another name it counts as used, even if we are killed.
			s.lease.spare, err = c.ID, s.eng.Rename(ctx, c.ID, s.id+"-"+holderService)
		} else {
			err = s.eng.Remove(ctx, c.ID)
		}
		if err != nil {
			return err
		}
	}
	if id := s.lease.spare; id != "" {
		s.sut.spare = begin(&s.sut.work, func() (holder, error) { return s.inspectHolder(s.life, id) })
	} else if s.sut != nil {
		s.sut.reserve()
	}
	return nil
}

// end leaves the kept stack ready for the next run.
func (l *lease) end(ctx context.Context, s *Stack) (err error) {
	defer l.lock.Close()
	if l.spare != "" {
		err = s.eng.Remove(ctx, l.spare)
	}
	if err != nil || !l.usable {
		return err
	}
	return s.startSpare(ctx, l.id, l.labels)
}
