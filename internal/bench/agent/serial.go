package agent

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// serialPrefixes name the devices that a flight controller can be wired to:
// Tegra and other UARTs, USB adapters and gadgets, Bluetooth.
var serialPrefixes = []string{"ttyTHS", "ttyTCU", "ttyS", "ttyAMA", "ttyACM", "ttyUSB", "ttyCH", "ttyXRUSB", "ttyGS", "rfcomm"}

// devices maps paths to inodes: a device that is plugged in again is a new
// file under the old name, which the mount that hid the old one does not cover.
type devices map[string]uint64

// serialDevices lists those that are present and not allowed.
func serialDevices(allowed []string) devices {
	present := devices{}
	entries, _ := os.ReadDir("/dev") // without /dev, the SUT has no devices either
	for _, entry := range entries {
		if !slices.ContainsFunc(serialPrefixes, func(prefix string) bool { return strings.HasPrefix(entry.Name(), prefix) }) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
			present["/dev/"+entry.Name()] = info.Sys().(*syscall.Stat_t).Ino
		}
	}
	for _, path := range allowed {
		if device, err := filepath.EvalSymlinks(path); err == nil { // such as /dev/serial/by-id/...
			delete(present, device)
		}
	}
	return present
}

func (d devices) names() []string { return slices.Sorted(maps.Keys(d)) }

// newSince names one device that earlier does not have, or is empty.
func (d devices) newSince(earlier devices) string {
	for path, inode := range d {
		if earlier[path] != inode {
			return path
		}
	}
	return ""
}
