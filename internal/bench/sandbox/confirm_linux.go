package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"

	"tierloop/internal/bench/unitfile"
)

var boundingSet = regexp.MustCompile(`CapBnd:\s*(\w+)`)

// Confirm looks at a process's own mounts, devices, network and capabilities.
// The error names a way out.
func Confirm(pid int, r *Root, n *Network) (seen Seen, err error) {
	proc := fmt.Sprint("/proc/", pid)
	if !sameFile(proc+"/ns/net", n.Path()) {
		return seen, errors.New("it is not in the network that was made for it")
	}
	seen.OwnIPC = !sameFile(proc+"/ns/ipc", "/proc/self/ns/ipc")

	status, err := os.ReadFile(proc + "/status")
	match := boundingSet.FindSubmatch(status)
	if match == nil {
		return seen, fmt.Errorf("its capabilities cannot be read: %w", err)
	}
	capabilities, _ := strconv.ParseUint(string(match[1]), 16, 64) // the kernel prints hex
	for _, name := range slices.Sorted(maps.Keys(unitfile.Powers)) {
		if capabilities>>unitfile.Powers[name]&1 != 0 {
			return seen, errors.New("it can have " + name)
		}
	}

	shared, err := r.confirmShared(proc)
	if err != nil {
		return seen, err
	}
	if seen.Writable, err = r.confirmMounts(proc, shared); err != nil {
		return seen, err
	}
	seen.Devices, err = r.confirmDevices(proc)
	return seen, err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// confirmShared returns the mount points of the shares that may be written.
func (r *Root) confirmShared(proc string) (writable []string, err error) {
	for _, s := range r.Shared {
		want, err := os.Stat(s.Source)
		if err != nil {
			return nil, err
		}
		err = within(proc+"/root", func() error {
			if got, err := os.Stat(s.Path); err != nil || !os.SameFile(got, want) {
				return fmt.Errorf("its %s is not the one that it was given: one of the unit's settings covers that path", s.Path)
			}
			point, err := filepath.EvalSymlinks(s.Path)
			if s.Writable {
				writable = append(writable, point)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return writable, nil
}

// confirmMounts returns the places where a write reaches a file system of the board's.
func (r *Root) confirmMounts(proc string, allowed []string) (writable []string, err error) {
	ours, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, err
	}
	boards := map[[2]int]bool{}
	for _, m := range ours {
		if !below(m.Mountpoint, r.Dir) {
			boards[[2]int{m.Major, m.Minor}] = true
		}
	}
	table, err := os.ReadFile(proc + "/mountinfo")
	if err != nil {
		return nil, err
	}
	theirs, err := mountinfo.GetMountsFromReader(bytes.NewReader(table), nil)
	if err != nil {
		return nil, err
	}
	kernelProtected := false
	for _, m := range theirs {
		readOnly := strings.HasPrefix(m.Options, "ro")
		kernelProtected = kernelProtected || readOnly && m.Mountpoint == "/proc/sys"
		switch {
		case readOnly || m.Mountpoint == "/proc" || !boards[[2]int{m.Major, m.Minor}]:
		case slices.Contains(allowed, m.Mountpoint):
			writable = append(writable, m.Mountpoint)
		default:
			return nil, fmt.Errorf("it can write to the board's %s", m.Mountpoint)
		}
	}
	if _, err := os.Stat(proc + "/root/proc/sys"); err == nil && !kernelProtected {
		return nil, errors.New("it can write to /proc/sys")
	}
	slices.Sort(writable)
	return slices.Compact(writable), nil
}

// confirmDevices returns the devices in the process's /dev besides basicDevices, and
// refuses any that it was not given. Only /dev needs a look: all other mounts are nodev.
func (r *Root) confirmDevices(proc string) (devices []string, err error) {
	var given []string
	for _, name := range r.devices() {
		node, _ := filepath.EvalSymlinks(name) // one that was unplugged has no other name
		given = append(given, name, cmp.Or(node, name))
	}
	for _, s := range r.Shared {
		given = append(given, s.Path)
	}
	err = within(proc+"/root", func() error {
		return filepath.WalkDir("/dev", func(path string, _ fs.DirEntry, err error) error {
			info, gone := os.Lstat(path) // an entry's own type is that of the file under a mount
			switch {
			case path == "/dev/pts" || path == "/dev/shm":
				return fs.SkipDir
			case err != nil || gone != nil || info.Mode()&fs.ModeDevice == 0 || slices.Contains(basicDevices, path):
				return err
			case !below(path, given...):
				return errors.New("it can open " + path)
			}
			devices = append(devices, path)
			return nil
		})
	})
	return devices, err
}
