package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"tierloop/internal/bench/unitfile"
)

// Root is the SUT's file system: each of the board's, under an overlay. A socket
// or a pipe that is seen through an overlay leads nowhere, so the board's
// services are out of reach too.
type Root struct {
	// Dir is where it is mounted. Nothing may remove a folder above it
	// recursively, since real files are bound below it.
	Dir     string
	Scratch string // takes the writes

	Hidden  []string // folders that look empty
	Shared  []Share  // later ones cover earlier ones
	Devices []string // besides the basic ones
	GPU     bool
	Hosts   string // lines to put first in /etc/hosts

	Mounts   []unitfile.Mount
	UID, GID int // of the unit

	layers int
}

// Share is a real file or folder of the board's, at a path of the SUT's.
type Share struct {
	Source, Path string
	Writable     bool
}

// systemdSockets are how a service logs and says that it is ready.
var systemdSockets = []string{"/run/systemd/notify", "/run/systemd/journal/socket", "/run/systemd/journal/stdout", "/run/systemd/journal/dev-log"}

// Remove unmounts the root, and discards what was written to it.
func (r *Root) Remove() error {
	if mounted, _ := mountinfo.Mounted(r.Dir); mounted {
		// Private first, lest an unmount spread to the mounts that were bound from.
		if err := errors.Join(unix.Mount("", r.Dir, "", unix.MS_REC|unix.MS_PRIVATE, ""), unix.Unmount(r.Dir, unix.MNT_DETACH)); err != nil {
			return fmt.Errorf("unmount %s: %w", r.Dir, err)
		}
	}
	if err := os.Remove(r.Dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(r.Scratch)
}

// Make mounts a root that nothing has written to, in place of any earlier one.
func (r *Root) Make() error {
	for _, step := range []func() error{r.Remove, r.coverBoard, r.makeDev, r.mountForUnit, r.share} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// Do runs f, but no goroutine that it starts, with the SUT's view of files.
func (r *Root) Do(f func() error) error { return within(r.Dir, f) }

func below(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") })
}

func (r *Root) coverBoard() error {
	if !sameFile("/proc/self/ns/mnt", "/proc/1/ns/mnt") {
		return errors.New("systemd would not see the agent's mounts: a drop-in for all services confines it (in a container, this check needs CAP_SYS_PTRACE)")
	}
	if err := errors.Join(os.Mkdir(r.Dir, 0o700), os.MkdirAll(r.Scratch, 0o700)); err != nil {
		return err
	}
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return err
	}
	if err := errors.Join(r.overlay("/", r.Dir), unix.Mount("", r.Dir, "", unix.MS_PRIVATE, "")); err != nil {
		return fmt.Errorf("cannot put an overlay on /, with its scratch space in %s: %w", r.Scratch, err)
	}
	var points []string
	for _, m := range mounts {
		// Those of other containers are left out, and those that a look would mount.
		if m.Mountpoint != "/" && !below(m.Mountpoint, "/proc", "/dev") && !below(m.Mountpoint, r.Hidden...) &&
			!slices.Contains([]string{"autofs", "nsfs", "overlay", "fuse.fuse-overlayfs"}, m.FSType) {
			points = append(points, m.Mountpoint)
		}
	}
	slices.Sort(points)
	for _, point := range slices.Compact(points) {
		// One that is gone, or closed to root, is left out. Not every kind can be under an overlay: FAT cannot.
		if info, err := os.Stat(point); err == nil && (below(point, "/sys") || !info.IsDir() || r.overlay(point, r.Dir+point) != nil) {
			if err := bind(point, r.Dir+point, unix.MS_RDONLY|unix.MS_NODEV); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return os.NewSyscallError("mount /proc", unix.Mount("proc", r.Dir+"/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""))
}

// layer makes a folder in the scratch space.
func (r *Root) layer() (string, error) {
	r.layers++
	dir := filepath.Join(r.Scratch, strconv.Itoa(r.layers))
	return dir, os.Mkdir(dir, 0o755)
}

// open returns a name for a file that holds no comma or colon, and stays valid when the file is covered.
func open(path string) (*os.File, string, error) {
	file, err := os.OpenFile(path, unix.O_PATH, 0)
	if err != nil {
		return nil, "", err
	}
	return file, descriptor(file), nil
}

func descriptor(file *os.File) string { return fmt.Sprint("/proc/self/fd/", file.Fd()) }

func (r *Root) overlay(source, target string) error {
	file, lower, err := open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	info, statErr := file.Stat()
	upper, upperErr := r.layer()
	work, workErr := r.layer()
	if err := errors.Join(statErr, upperErr, workErr); err != nil {
		return err
	}
	// The overlay's top folder looks like the upper one.
	owner := info.Sys().(*syscall.Stat_t)
	if err := errors.Join(os.Chown(upper, int(owner.Uid), int(owner.Gid)), os.Chmod(upper, info.Mode())); err != nil {
		return err
	}
	return unix.Mount("tierloop", target, "overlay", unix.MS_NODEV, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,redirect_dir=on,index=off", lower, upper, work))
}

// bind makes a private bind mount, so that nothing mounted on it appears at its source.
func bind(source, target string, flags uintptr) error {
	err := unix.Mount(source, target, "", unix.MS_BIND, "")
	if err == nil {
		err = unix.Mount("", target, "", unix.MS_PRIVATE, "")
	}
	if err == nil && flags != 0 {
		err = unix.Mount("", target, "", unix.MS_REMOUNT|unix.MS_BIND|flags, "")
	}
	if err != nil {
		return fmt.Errorf("bind %s: %w", target, err)
	}
	return nil
}

// place makes a mount point at a path of the SUT's, and returns ours for it.
func (r *Root) place(path string, folder bool) (string, error) {
	err := r.Do(func() (err error) {
		if _, err = os.Stat(path); err != nil {
			_ = os.Remove(path) // a link that leads nowhere
			if folder {
				err = os.MkdirAll(path, 0o755)
			} else if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
				err = os.WriteFile(path, nil, 0o644)
			}
		}
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		return err
	})
	return r.Dir + path, err
}

func (r *Root) bind(source, path string, writable bool) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	target, err := r.place(path, info.IsDir())
	if err != nil {
		return err
	}
	if writable {
		return bind(source, target, 0)
	}
	return bind(source, target, unix.MS_RDONLY)
}

// empty covers a path with an empty folder.
func (r *Root) empty(path string, mode fs.FileMode) error {
	nothing, layerErr := r.layer()
	target, err := r.place(path, true)
	if err := errors.Join(layerErr, err, os.Chmod(nothing, mode)); err != nil {
		return err
	}
	return r.overlay(nothing, target)
}

func (r *Root) mountForUnit() error {
	// The sources first, since any may be covered by the time it is bound.
	sources := make([]*os.File, len(r.Mounts))
	for i, m := range r.Mounts {
		if m.Source == "" {
			continue
		}
		if err := r.Do(func() (err error) { sources[i], _, err = open(m.Source); return err }); err == nil {
			defer sources[i].Close()
		} else if !m.Optional {
			return fmt.Errorf("%v: %w", m.Cause, err)
		}
	}
	for i, m := range r.Mounts {
		var err error
		if m.Source == "" {
			err = r.makeFolder(m)
		} else if sources[i] != nil {
			err = r.bind(descriptor(sources[i]), m.Path, !m.ReadOnly)
		}
		if err != nil {
			return fmt.Errorf("%v: %w", m.Cause, err)
		}
	}
	return nil
}

func (r *Root) makeFolder(m unitfile.Mount) error {
	if m.Empty && !m.Owned {
		return r.empty(m.Path, fs.ModeSticky|0o777)
	}
	err := r.Do(func() error {
		// With DynamicUser= it is a link into a folder that only root can enter.
		if to, _ := os.Readlink(m.Path); strings.Contains(to, "private/") {
			_ = os.Remove(m.Path)
		}
		return os.MkdirAll(m.Path, 0o755)
	})
	if err == nil && m.Empty {
		err = r.empty(m.Path, 0o755)
	}
	if err != nil || !m.Owned {
		return err
	}
	return r.Do(func() error { return os.Chown(m.Path, r.UID, r.GID) })
}

// Restart empties the folders that systemd would have removed when the unit stopped.
func (r *Root) Restart() error {
	for _, m := range r.Mounts {
		// What is shared stays, and a new mount would cover it.
		if m.EachStart && !slices.ContainsFunc(r.Shared, func(s Share) bool { return below(s.Path, m.Path) || below(m.Path, s.Path) }) {
			if err := r.makeFolder(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Root) share() error {
	for _, path := range r.Hidden {
		if err := r.empty(path, 0o700); err != nil {
			return err
		}
	}
	for _, socket := range systemdSockets {
		if err := r.bind(socket, socket, false); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if r.Hosts != "" {
		theirs, _ := os.ReadFile("/etc/hosts") // a board need not have one
		hosts := filepath.Join(r.Scratch, "hosts")
		if err := errors.Join(os.WriteFile(hosts, append([]byte(r.Hosts), theirs...), 0o644), r.bind(hosts, "/etc/hosts", false)); err != nil {
			return err
		}
	}
	for _, s := range r.Shared {
		if err := r.bind(s.Source, s.Path, s.Writable); err != nil {
			return fmt.Errorf("cannot give the SUT %s: %w", s.Path, err)
		}
	}
	return nil
}
