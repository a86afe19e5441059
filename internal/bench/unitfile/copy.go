package unitfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// Name is what a unit's copy is called.
func Name(unit string) string { return "tierloop-" + unit }

// TrialName is the unit that has the copy's settings and only sleeps.
func TrialName(unit string) string { return "tierloop-trial-" + unit }

// Sandbox is where a copy runs.
type Sandbox struct {
	Root, Network string   // the folder that becomes its /, and its network namespace
	EnvFile       string   // read at each start, so that a new scenario needs no reload
	Writable      []string // whatever ProtectSystem= says
	StopGrace     time.Duration
	CoresPiped    bool // the kernel hands core dumps to a program of the board's
}

// Mount is what the unit wants at a path. The sandbox provides it in systemd's place.
type Mount struct {
	Cause  Line
	Path   string
	Source string // of a bind; otherwise it is a folder

	Optional, ReadOnly bool // a bind
	Empty, Owned       bool // a folder
	EachStart          bool // it is emptied again
}

// Copy is a unit that is fit for a sandbox.
type Copy struct {
	Text, TrialText string
	Mounts          []Mount // outermost first
	User, Group     string
	NoDevices       bool // PrivateDevices=

	sandbox Sandbox
	all     *strings.Replacer
	last    map[string]Line
	lists   map[string][]Mount // by directive

	conditions, settings, commands []string
}

// New copies a unit, given the lines of all its files in order. The error names
// each line that cannot be confined.
func New(unit string, lines []Line, sandbox Sandbox) (*Copy, error) {
	c := &Copy{sandbox: sandbox, last: map[string]Line{}, lists: map[string][]Mount{}}
	named, all := specifiers(unit)
	c.all = all
	lines = slices.Clone(lines)
	for i := range lines {
		if lines[i].Value = named.Replace(lines[i].Value); lines[i].Section == "Service" {
			c.last[lines[i].Key] = lines[i]
		}
	}
	var errs []error
	for _, line := range lines {
		if line.Section == "Unit" && conditions.MatchString(line.Key) {
			c.conditions = append(c.conditions, line.Key+"="+line.Value)
		} else if line.Section == "Service" {
			if err := c.take(line); err != nil {
				errs = append(errs, fmt.Errorf("%v: %w", line, err))
			}
		}
	}
	if len(errs) > 0 {
		return nil, fmt.Errorf("the unit %s cannot be confined:\n  %s\n  give sut.unit a unit without that",
			unit, strings.ReplaceAll(errors.Join(errs...).Error(), "\n", "\n  "))
	}
	c.User, c.Group = all.Replace(c.last["User"].Value), all.Replace(c.last["Group"].Value)
	if c.NoDevices = c.is("PrivateDevices"); c.is("DynamicUser") {
		c.User, c.Group = dynamicUser, ""
	}
	c.finish(unit)
	return c, nil
}

func (c *Copy) is(key string) bool { return isTrue(c.last[key].Value) }

func (c *Copy) take(line Line) error {
	key, value := line.Key, line.Value
	set := func(value string) { c.settings = append(c.settings, key+"="+value) }
	command := func(value string) { c.commands = append(c.commands, key+"="+value) }
	_, isManaged := managed[key]
	// Only the last of a single value's lines counts.
	final := c.last[key] == line
	switch {
	case key == "WorkingDirectory": // a command may be what makes it
		command(value)
	case kept.MatchString(key):
		set(value)
	case dropped.MatchString(key):
	case commands.MatchString(key):
		if key == "ExecStart" && engines.MatchString(value) {
			return errors.New("the container would run outside the unit")
		}
		command(c.confinedCommand(key, value))
	case key == "Type":
		if final && (value == "dbus" || value == "oneshot") {
			return errors.New("want a service that runs until it is stopped, without D-Bus")
		}
	case key == "StandardOutput", key == "StandardError":
		if value == "null" && final { // all else goes to the journal, where it is collected
			set(value)
		}
	case key == "StandardInput" && (!final || slices.Contains([]string{"", "null", "data"}, value)):
		set(value)
	case key == "EnvironmentFile" && value != "": // systemd reads these two from outside
		dash, name := cutDash(value)
		command(dash + c.sandbox.Root + name)
		set("-" + c.sandbox.Root + name)
	case key == "EnvironmentFile":
		command("")
		set("")
	case key == "PIDFile":
		if value != "" && !strings.ContainsAny(value[:1], "/%") {
			value = "/run/" + value
		}
		if value != "" && final {
			command(c.sandbox.Root + value)
		}
	case pathLists.MatchString(key):
		var inside []string
		for _, word := range words(value) {
			dash, name := cutDash(unquote(word))
			inside = append(inside, quote(dash+"+"+strings.TrimPrefix(name, "+")))
		}
		set(strings.Join(inside, " "))
	case isManaged, key == "TemporaryFileSystem", key == "BindPaths", key == "BindReadOnlyPaths":
		return c.takeMounts(line)
	case final && value != "":
		return errors.New("it reaches outside the unit, or is unknown")
	}
	return nil
}

// cutDash splits off the "-" that marks a path as optional, if there is one.
func cutDash(value string) (dash, name string) {
	name = strings.TrimPrefix(value, "-")
	return value[:len(value)-len(name)], name
}

// confinedCommand turns "+", which lifts the sandbox, into "!", which only runs as root.
func (c *Copy) confinedCommand(key, value string) string {
	if value == "" {
		return ""
	}
	return firstWords.ReplaceAllStringFunc(value, func(prefixes string) string {
		if key != "ExecStart" && c.is("PermissionsStartOnly") && !strings.ContainsAny(prefixes, "+!") {
			return prefixes + "!"
		}
		return strings.ReplaceAll(prefixes, "+", "!")
	})
}

func (c *Copy) takeMounts(line Line) error {
	list := strings.Replace(line.Key, "BindReadOnly", "Bind", 1) // the two are one list
	if line.Value == "" {
		delete(c.lists, list)
	}
	for _, word := range words(line.Value) {
		var parts []string
		for _, part := range split(word, ":") {
			parts = append(parts, c.all.Replace(unquote(part)))
		}
		if len(parts) == 0 || strings.Contains(strings.Join(parts[:min(len(parts), 2)], ""), "%") && list != "TemporaryFileSystem" {
			return errors.New("write the path without that specifier")
		}
		m := Mount{Cause: line, Path: parts[0], Empty: true}
		if kind, ok := managed[list]; ok {
			m.Path, m.Empty, m.Owned, m.EachStart = path.Join(kind.parent, m.Path), kind.empty, kind.parent != "/etc", kind.parent == "/run"
		} else if list == "BindPaths" {
			m.Source, m.Optional = strings.CutPrefix(parts[0], "-")
			m.Path, m.Empty, m.ReadOnly = m.Source, false, line.Key != list
			if len(parts) > 1 {
				m.Path = parts[1]
			}
		}
		if m.Path = path.Clean(m.Path); !path.IsAbs(m.Path) || m.Path == "/" {
			return errors.New("want a path below /")
		}
		c.lists[list] = append(c.lists[list], m)
	}
	return nil
}

// finish adds the sandbox, and writes the two units.
func (c *Copy) finish(unit string) {
	literal := func(text string) string { return strings.ReplaceAll(text, "%", "%%") }
	if c.is("PrivateTmp") || c.is("DynamicUser") {
		for _, name := range []string{"/tmp", "/var/tmp"} {
			c.Mounts = append(c.Mounts, Mount{Cause: cmp.Or(c.last["PrivateTmp"], c.last["DynamicUser"]), Path: name, Empty: true})
		}
	}
	defaults := []string{"[Service]", "Slice=system.slice", "SyslogIdentifier=" + strings.TrimSuffix(unit, ".service")}
	for _, key := range slices.Sorted(maps.Keys(c.lists)) {
		c.Mounts = append(c.Mounts, c.lists[key]...)
		if kind, ok := managed[key]; ok {
			var paths []string
			for _, m := range c.lists[key] {
				paths = append(paths, m.Path)
			}
			defaults = append(defaults, "Environment="+quote(kind.variable+"="+strings.Join(paths, ":")))
		}
	}
	slices.SortStableFunc(c.Mounts, func(a, b Mount) int { return strings.Count(a.Path, "/") - strings.Count(b.Path, "/") })

	powers := "=~" + strings.Join(slices.Sorted(maps.Keys(Powers)), " ")
	ours := []string{
		"RootDirectory=" + c.sandbox.Root,
		"PrivateMounts=yes",
		"NetworkNamespacePath=" + c.sandbox.Network,
		"PrivateIPC=yes", // since systemd 248
		"CapabilityBoundingSet" + powers,
		"ReadOnlyPaths=-+/proc/sys -+/proc/sysrq-trigger -+/proc/irq -+/proc/bus",
		"EnvironmentFile=" + c.sandbox.EnvFile,
		fmt.Sprintf("TimeoutStopSec=%dms", max(c.sandbox.StopGrace.Milliseconds(), 1)), // 0 would mean never
		"LogRateLimitIntervalSec=0",
	}
	writable := slices.Clone(c.sandbox.Writable)
	for _, m := range c.Mounts {
		if m.Owned || m.Empty || m.Source != "" && !m.ReadOnly {
			writable = append(writable, m.Path)
		}
	}
	for _, name := range writable {
		ours = append(ours, "ReadWritePaths="+quote("-+"+literal(name)))
	}
	for _, extra := range []struct {
		when bool
		line string
	}{
		{c.last["AmbientCapabilities"].Value != "", "AmbientCapabilities" + powers}, // on an empty set, ~ would grant all others
		{c.is("DynamicUser"), "User=" + dynamicUser + "\nGroup="},
		{c.sandbox.CoresPiped, "LimitCORE=1"}, // the one value for which the kernel does not start that program
		// With KillMode=process or none, children would outlive their scenario.
		{!slices.Contains([]string{"", "control-group"}, c.last["KillMode"].Value), "KillMode=mixed"},
	} {
		if extra.when {
			ours = append(ours, extra.line)
		}
	}

	kind := c.last["Type"].Value
	if kind == "" || kind == "simple" || kind == "idle" {
		kind = "exec" // the start then ends only when the process is in its namespaces
	}
	head := []string{"# Written by tierloop for one run, and removed after it.", "[Unit]", "Description=" + unit + " under test", "DefaultDependencies=no", "StartLimitIntervalSec=0"}
	text := func(parts ...[]string) string { return strings.Join(slices.Concat(parts...), "\n") + "\n" }
	c.Text = text(head, c.conditions, defaults, c.settings, []string{"Type=" + kind, "EnvironmentFile="}, c.commands, ours)
	c.TrialText = text(head, defaults, c.settings, []string{"Type=exec", "ExecStart=/bin/sleep 600"}, ours)
}

// dynamicUser stands in for the user of DynamicUser=, which would bring folders on the board with it.
const dynamicUser = "nobody"
