package agent

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// run returns what a command printed. Its error holds what it complained of.
func run(ctx context.Context, name string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %.500s", name, strings.Join(args[:min(len(args), 3)], " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(bytes.TrimSpace(out)), err
}

func systemctl(ctx context.Context, args ...string) error {
	_, err := run(ctx, "systemctl", args...)
	return err
}

// properties are some of a unit's.
type properties map[string]string

func show(ctx context.Context, unit string, names ...string) (properties, error) {
	out, err := run(ctx, "systemctl", "show", "--property="+strings.Join(names, ","), "--", unit)
	p := properties{}
	for line := range strings.SplitSeq(out, "\n") {
		name, value, _ := strings.Cut(line, "=")
		p[name] = strings.TrimSpace(p[name] + " " + value) // a list may take several lines
	}
	return p, err
}

func (p properties) active() bool {
	return slices.Contains([]string{"active", "activating", "reloading"}, p["ActiveState"])
}

func (p properties) number(name string) int {
	n, _ := strconv.Atoi(p[name]) // unset is 0
	return n
}

// program is the path in ExecStart.
func (p properties) program() string {
	_, rest, _ := strings.Cut(p["ExecStart"], "path=")
	program, _, _ := strings.Cut(rest, " ; ")
	return program
}

// usableUnit checks that a unit exists and that a drop-in can contain it.
func usableUnit(ctx context.Context, name string) (properties, error) {
	unit, err := show(ctx, name, "LoadState", "ExecStart", "KillMode")
	switch {
	case err != nil:
		return nil, err
	case unit["LoadState"] != "loaded":
		return nil, fmt.Errorf("the unit %s is %s\n  install it from jetson/tier2.service, or name yours in sut.unit", name, unit["LoadState"])
	}
	for _, word := range strings.Fields(strings.NewReplacer("path=", "", "argv[]=", "").Replace(unit["ExecStart"])) {
		if slices.Contains([]string{"docker", "docker-compose", "podman", "nerdctl"}, path.Base(word)) {
			return nil, fmt.Errorf("the unit %s runs %s: its container would see the real FDR, passkey and serial devices\n  give sut.unit a unit that runs the SUT directly", name, word)
		}
	}
	return unit, nil
}
