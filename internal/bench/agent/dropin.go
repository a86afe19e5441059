package agent

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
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
