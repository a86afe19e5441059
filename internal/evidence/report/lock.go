package report

import (
	"errors"
	"os"
	"syscall"
	"time"
)

var errLive = errors.New("the run is still going")

// lockFolder marks a folder as belonging to a live process, until the file is closed.
func lockFolder(dir string, timeout time.Duration) (*os.File, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(timeout); ; time.Sleep(10 * time.Millisecond) {
		// Any other error is a file system without locks, which must not stop a run.
		if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return folder, nil
		}
		if time.Now().After(deadline) {
			return nil, errors.Join(errLive, folder.Close())
		}
	}
}
