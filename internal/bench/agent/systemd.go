package agent

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"tierloop/internal/bench/unitfile"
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

// command returns a field of ExecStart, such as path or pid.
func (p properties) command(field string) string {
	_, rest, _ := strings.Cut(p["ExecStart"], " "+field+"=")
	value, _, _ := strings.Cut(rest, " ; ")
	return strings.TrimSuffix(value, " }")
}

// endProperties are those that running and end need.
var endProperties = []string{"Type", "MainPID", "SubState", "ExecStart", "ExecMainCode", "ExecMainStatus"}

// running also holds for a forking service whose main process systemd cannot tell.
func (p properties) running() bool { return p.number("MainPID") != 0 || p["SubState"] == "running" }

// end says how the service's process ended: with a status, or else by a signal.
func (p properties) end() (status, signal int) {
	const exited = 1
	code, number := p.number("ExecMainCode"), p.number("ExecMainStatus")
	if code == 0 && p["Type"] == "forking" { // what there is to know is its launcher's
		code = map[string]int{"exited": exited, "killed": 2, "dumped": 3}[p.command("code")]
		_, _ = fmt.Sscanf(p.command("status"), "%d", &number)
	}
	if code > exited {
		return 0, number
	}
	return number, 0
}

// processes lists those in the unit's control group.
func (p properties) processes() (pids []int) {
	for _, hierarchy := range []string{"", "/unified", "/systemd"} {
		if list, err := os.ReadFile("/sys/fs/cgroup" + hierarchy + p["ControlGroup"] + "/cgroup.procs"); err == nil && p["ControlGroup"] != "" {
			for _, word := range strings.Fields(string(list)) {
				pid, _ := strconv.Atoi(word) // the kernel prints numbers
				pids = append(pids, pid)
			}
			break
		}
	}
	return pids
}

// copyUnit reads a unit's files, and makes its copy.
func copyUnit(ctx context.Context, name string, sandbox unitfile.Sandbox) (properties, *unitfile.Copy, error) {
	unit, err := show(ctx, name, "LoadState", "ExecStart", "FragmentPath", "DropInPaths")
	switch {
	case err != nil:
		return nil, nil, err
	case unit["LoadState"] != "loaded":
		return nil, nil, fmt.Errorf("the unit %s is %s\n  install it from jetson/tier2.service, or name yours in sut.unit", name, unit["LoadState"])
	}
	var lines []unitfile.Line
	for _, file := range append([]string{unit["FragmentPath"]}, strings.Fields(unit["DropInPaths"])...) {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, nil, err
		}
		lines = append(lines, unitfile.Parse(file, string(text))...)
	}
	copied, err := unitfile.New(name, lines, sandbox)
	return unit, copied, err
}
