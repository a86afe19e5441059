package stack

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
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
	for _, path := range []string{shortcutSocket(dir), filepath.Join(dir, shortcutDir), filepath.Join(dir, passkeyName), filepath.Join(dir, lockName), dir} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
