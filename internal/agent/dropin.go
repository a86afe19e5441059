package agent

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"
)

// dropIn is under /run, so it cannot outlive a reboot, and sorts last, so it
// has the last word.
func dropIn(unit string) string {
	return filepath.Join("/run/systemd/system", unit+".d", "zzz-tierloop.conf")
}

// dropInText holds only what stays the same for the lease. The environment is
// in a file that systemd reads at each start, so a new scenario needs no reload.
func (b Borrowing) dropInText(killMode string, hidden []string) (string, error) {
	if paths := b.FDR + b.Tiles + b.Frames + b.PasskeyPath + strings.Join(hidden, ""); strings.ContainsFunc(paths, unicode.IsControl) {
		return "", fmt.Errorf("sut.paths holds a control character: %q", paths)
	}
	quote := func(path string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(path) + `"`
	}
	lines := []string{
		"# Written by tierloop for one run, and removed after it.",
		"[Unit]",
		"StartLimitIntervalSec=0",
		"FailureAction=none",
		"SuccessAction=none",
		"[Service]",
		"Restart=no",
		"SendSIGKILL=yes",
		fmt.Sprintf("TimeoutStopSec=%dms", max(b.StopGrace.Milliseconds(), 1)), // 0 would mean never
		"LogRateLimitIntervalSec=0",
		"EnvironmentFile=" + envFile,
		"BindPaths=" + fdrDir + ":" + quote(b.FDR),
		"BindReadOnlyPaths=" + tilesDir + ":" + quote(b.Tiles),
		"BindReadOnlyPaths=" + framesDir + ":" + quote(b.Frames),
		"BindReadOnlyPaths=" + passkeyFile + ":" + quote(b.PasskeyPath),
	}
	if killMode == "process" || killMode == "none" {
		lines = append(lines, "KillMode=mixed") // or children would outlive their scenario
	}
	for _, device := range hidden {
		lines = append(lines, "InaccessiblePaths="+quote("-"+device))
	}
	return strings.Join(lines, "\n") + "\n", nil
}

func environmentText(env map[string]string) ([]byte, error) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !utf8.ValidString(env[name]) || strings.ContainsRune(env[name], 0) {
			return nil, fmt.Errorf("the value of %s is not text, which systemd requires", name)
		}
		text = fmt.Appendf(text, "%s=\"%s\"\n", name, escape.Replace(env[name]))
	}
	return text, nil
}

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
