package stack

import (
	"errors"
	"net"
	"os"
	"path/filepath"

	"github.com/docker/docker/api/types/mount"

	"tierloop/internal/service/worker"
)

// The stack's private folder has one in which e2e-runner can see a socket of ours.
const shortcutDir = "shortcut"

func shortcutSocket(stateDir string) string {
	return filepath.Join(stateDir, shortcutDir, filepath.Base(worker.ShortcutSocket))
}

// shortcutTarget is the socket's folder, since not every engine can bind a socket.
var shortcutTarget = filepath.Dir(worker.ShortcutSocket)

func (s *state) shortcutMount() (mount.Mount, error) {
	dir := filepath.Join(s.dir, shortcutDir)
	return mount.Mount{Type: mount.TypeBind, Source: dir, Target: shortcutTarget, ReadOnly: true},
		errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755))
}

// ListenForWorker opens the socket for worker.Client.Shortcut. It fails when the engine cannot see our files.
func (s *Stack) ListenForWorker() (*net.UnixListener, error) {
	if s.state == nil {
		return nil, errors.New("the stack is Compose's")
	}
	if !s.eng.SharesFiles() {
		return nil, errors.New("the engine cannot see this machine's files")
	}
	path := shortcutSocket(s.state.dir)
	if s.lease != nil {
		path = shortcutSocket(filepath.Dir(s.lease.lock.Path()))
		_ = os.Remove(path) // of a run that was killed
	}
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err == nil {
		_ = os.Chmod(path, 0o666) // for an engine that remaps users; the private folder keeps this machine's out
	}
	return l, err
}
