package stack

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"tierloop/internal/engine"
)

const (
	// LabelRun is on all that we make, and we remove nothing without it.
	LabelRun = "tierloop.run"

	labelOwner   = "tierloop.owner"
	labelStack   = "tierloop.stack"
	labelService = "tierloop.service"
	labelLock    = "tierloop.lock"   // a file that the stack's process keeps locked
	labelKeeper  = "tierloop.keeper" // a container that ends when that process does
	// labelBorrows is on what a run adds to a stack that outlives it: a kept
	// one, or Compose's.
	labelBorrows = "tierloop.borrows"
)

// labels returns the user's labels with ours over them.
func (s *Stack) labels(users map[string]string) map[string]string {
	labels := withLabel(users, labelStack, s.id)
	maps.Copy(labels, s.marks)
	labels[LabelRun], labels[labelOwner] = s.options.RunID, s.options.Owner
	if s.state != nil {
		labels[labelLock] = s.state.lock.Path()
	}
	return labels
}

func withLabel(labels map[string]string, key, value string) map[string]string {
	labels = maps.Collect(maps.All(labels))
	labels[key] = value
	return labels
}

// state is a stack's private folder on this machine.
type state struct {
	dir  string
	lock *flock.Flock

	written  sync.Once
	writeErr error
}

const (
	lockName    = "lock"
	passkeyName = "passkey"
)

func newState(parent, id string) (*state, error) {
	dir, err := filepath.Abs(filepath.Join(parent, id))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(dir), 0o755)
	}
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	s := &state{dir: dir, lock: flock.New(filepath.Join(dir, lockName))}
	return s, s.lock.Lock()
}

func (s *state) remove() error { return errors.Join(removeState(s.dir), s.lock.Close()) }

// removeState names each file, because dir may come from a label, which is anyone's to write.
func removeState(dir string) error {
	for _, path := range []string{filepath.Join(dir, passkeyName), filepath.Join(dir, lockName), dir} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// RemoveOwned removes what the stacks of one owner have left.
func RemoveOwned(ctx context.Context, eng *engine.Engine, owner string) error {
	return removeStacks(ctx, eng, labelOwner+"="+owner)
}

// removeStacks is remove for a label that is on whole stacks of other
// processes: their folders on this machine go too.
func removeStacks(ctx context.Context, eng *engine.Engine, label string) error {
	found, err := list(ctx, eng, label)
	for _, r := range found {
		if dir := filepath.Dir(r.labels[labelLock]); filepath.Base(dir) == r.labels[labelStack] {
			defer func() { _ = removeState(dir) }() // another user's is theirs to remove
		}
	}
	if err == nil && len(found) == 0 {
		return nil
	}
	return remove(ctx, eng, label)
}

// resource is a container, a network or a volume.
type resource struct {
	id        string
	labels    map[string]string
	created   time.Time
	container bool
	remove    func(context.Context, string) error
}

// list returns our resources that have the labels.
func list(ctx context.Context, eng *engine.Engine, labels ...string) ([]resource, error) {
	labels = append(labels, LabelRun)
	var (
		containers []container.Summary
		networks   []network.Summary
		volumes    []*volume.Volume
		group      errgroup.Group
	)
	group.Go(func() (err error) { containers, err = eng.Containers(ctx, labels...); return err })
	group.Go(func() (err error) { networks, err = eng.Networks(ctx, labels...); return err })
	group.Go(func() (err error) { volumes, err = eng.Volumes(ctx, labels...); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var all []resource
	for _, c := range containers {
		all = append(all, resource{c.ID, c.Labels, time.Unix(c.Created, 0), true, eng.Remove})
	}
	for _, n := range networks {
		all = append(all, resource{n.ID, n.Labels, n.Created, false, eng.RemoveNetwork})
	}
	for _, v := range volumes {
		created, _ := time.Parse(time.RFC3339, v.CreatedAt) // some drivers give none
		all = append(all, resource{v.Name, v.Labels, created, false, eng.RemoveVolume})
	}
	return all, nil
}

// remove goes round again after a failure: the engine may still be creating
// something for a killed process, or another process may be removing the same.
func remove(ctx context.Context, eng *engine.Engine, label string) (err error) {
	for attempt := range 3 {
		time.Sleep(time.Duration(attempt) * 300 * time.Millisecond)
		var found []resource
		if found, err = list(ctx, eng, label); err != nil {
			continue
		}
		if err = removeAll(ctx, found); err == nil {
			return nil
		}
	}
	return err
}

func removeAll(ctx context.Context, resources []resource) error {
	errs := make([]error, len(resources))
	for _, containers := range []bool{true, false} { // a network or volume in use cannot go
		var group sync.WaitGroup
		for i, r := range resources {
			if r.container == containers {
				group.Go(func() { errs[i] = r.remove(ctx, r.id) })
			}
		}
		group.Wait()
	}
	return cmp.Or(errs...)
}
