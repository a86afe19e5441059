package sandbox

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// onOwnThread runs enter and then f on a thread that ends with them, so that
// enter may change the thread's root or its namespaces for good.
func onOwnThread(enter, f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() { // the main thread never ends, and /proc/self is its view
			defer runtime.UnlockOSThread()
			done <- onOwnThread(enter, f)
			return
		}
		err := enter()
		if err == nil {
			err = f()
		}
		done <- err
	}()
	return <-done
}

// within runs f, but no goroutine that it starts, with root as its /. No link
// can then lead a path out of there.
func within(root string, f func() error) error {
	return onOwnThread(func() error {
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			return err
		}
		unix.Umask(0)
		if err := unix.Chroot(root); err != nil {
			return err
		}
		return unix.Chdir("/")
	}, f)
}
