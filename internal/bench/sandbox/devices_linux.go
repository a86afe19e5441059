package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

var (
	basicDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
	// gpuDevices are the GPU and the engines beside it, from JetPack 4 on.
	gpuDevices = []string{
		"nvidia*", "nvgpu", "nvhost-*", "nvmap", "nvsciipc", "dri", "dma_heap", "host1x-fence", "l3cache", "tegra*", "v4l2-nv*",
	}
	deviceLinks = map[string]string{
		"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2",
		"ptmx": "pts/ptmx", "log": "/run/systemd/journal/dev-log",
	}
)

// devices lists the board's devices, and folders of them, that the SUT gets.
func (r *Root) devices() []string {
	names := slices.Concat(basicDevices, r.Devices)
	for _, pattern := range gpuDevices {
		if found, _ := filepath.Glob("/dev/" + pattern); r.GPU { // a valid pattern
			names = append(names, found...)
		}
	}
	return names
}

// makeDev starts from nothing, so a device that is plugged in later is not there either.
func (r *Root) makeDev() error {
	dev := r.Dir + "/dev/"
	if err := unix.Mount("tierloop", dev, "tmpfs", unix.MS_NOSUID, "mode=755"); err != nil {
		return os.NewSyscallError("mount /dev", err)
	}
	err := errors.Join(os.Mkdir(dev+"shm", 0), os.Chmod(dev+"shm", fs.ModeSticky|0o777), os.Mkdir(dev+"pts", 0o755),
		unix.Mount("devpts", dev+"pts", "devpts", unix.MS_NOSUID, "newinstance,ptmxmode=666,mode=620"))
	for name, target := range deviceLinks {
		err = errors.Join(err, os.Symlink(target, dev+name))
	}
	for _, name := range r.devices() {
		if deviceErr := r.addDevice(name); deviceErr != nil {
			err = errors.Join(err, fmt.Errorf("cannot give the SUT %s: %w", name, deviceErr))
		}
	}
	return err
}

// addDevice makes a node of its own, so that a chmod does not reach the board's.
func (r *Root) addDevice(name string) error {
	node, err := filepath.EvalSymlinks(name) // such as /dev/serial/by-id/...
	if err != nil {
		return err
	}
	info, err := os.Stat(node)
	switch {
	case err != nil:
		return err
	case info.IsDir(): // the GPU's driver adds to its folder when it powers up
		return r.bind(node, name, false)
	case info.Mode()&fs.ModeDevice == 0 || !below(node, "/dev"):
		return errors.New("it is not a device under /dev")
	}
	stat := info.Sys().(*syscall.Stat_t)
	return r.Do(func() error {
		err := errors.Join(os.MkdirAll(filepath.Dir(node), 0o755), os.MkdirAll(filepath.Dir(name), 0o755))
		if _, missing := os.Lstat(node); missing != nil {
			err = errors.Join(err, unix.Mknod(node, stat.Mode, int(stat.Rdev)), os.Chown(node, int(stat.Uid), int(stat.Gid)))
		}
		if _, missing := os.Lstat(name); missing != nil {
			err = errors.Join(err, os.Symlink(node, name))
		}
		return err
	})
}
