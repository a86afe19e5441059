//go:build linux

package agent

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tierloop/internal/base/disk"
	"tierloop/internal/bench/sandbox"
	"tierloop/internal/bench/unitfile"
)

// found is how the board was before the lease.
type found struct {
	Units    []string // the SUT's
	Triggers []string // timers, sockets and paths that would start them
	Active   []string // the running ones of both, and the running units that stop with them
	Idle     []string // slices that the SUT's copy will start
	Held     []string // may not start during the lease: the SUT's units, and the handlers of what is stopped

	IPC       map[string]string // as from ipcObjects
	SharesIPC []string          // the users of units that have no IPC namespace
}

// noteState saves what Restore needs: which units stop with the SUT's, and which of them run now.
func noteState(ctx context.Context, units []string) (*found, error) {
	f := &found{Units: units, Held: slices.Clone(units), IPC: ipcObjects()}
	queue, needed := slices.Clone(units), map[string]bool{}
	for i := 0; i < len(queue); i++ {
		name := queue[i]
		unit, err := show(ctx, name, "ActiveState", "Job", "Slice", "TriggeredBy", "OnFailure", "OnSuccess", "StopWhenUnneeded",
			"RequiredBy", "RequisiteOf", "BoundBy", "ConsistsOf", "PropagatesStopTo", "Requires", "Wants", "BindsTo")
		if err != nil {
			return nil, err
		}
		add := func(list string, onlyNeeded bool) {
			for _, other := range strings.Fields(list) {
				if !slices.Contains(queue, other) {
					queue, needed[other] = append(queue, other), onlyNeeded
				}
			}
		}
		if i < len(units) {
			f.Triggers = append(f.Triggers, strings.Fields(unit["TriggeredBy"])...)
			add(unit["TriggeredBy"], false)
			if unit["Slice"] != "" && systemctl(ctx, "is-active", "--", unit["Slice"]) != nil {
				f.Idle = append(f.Idle, unit["Slice"])
			}
		}
		// An inactive unit with a queued job counts as active: it is about to start.
		if !unit.active() && (unit["ActiveState"] != "inactive" || unit["Job"] == "") || needed[name] && unit["StopWhenUnneeded"] != "yes" {
			continue
		}
		f.Active, f.Held = append(f.Active, name), append(f.Held, strings.Fields(unit["OnFailure"]+" "+unit["OnSuccess"])...)
		add(unit["RequiredBy"]+" "+unit["RequisiteOf"]+" "+unit["BoundBy"]+" "+unit["ConsistsOf"]+" "+unit["PropagatesStopTo"], false)
		add(unit["Requires"]+" "+unit["Wants"]+" "+unit["BindsTo"], true)
	}
	return f, f.save()
}

func holdFile(unit string) string { return unit + ".d/zzz-tierloop.conf" }

// hold writes drop-ins that keep the Held units from starting while the lease lasts.
func (f *found) hold() (err error) {
	const text = "# Written by tierloop for one run, and removed after it.\n[Unit]\nConditionPathExists=!" + foundFile + "\nFailureAction=none\nSuccessAction=none\n"
	for _, name := range f.Held {
		err = errors.Join(err, writeUnitFile(holdFile(name), text))
	}
	return err
}

func (f *found) save() error {
	return disk.Replace(foundFile, 0o600, func(w io.Writer) error { return json.NewEncoder(w).Encode(f) })
}

// Restore gives the board back as the latest lease found it. It can be
// repeated, and does nothing when nothing is owed. It must not wait for units
// to start while the lease's own unit is stopping, since they wait for that.
func Restore(ctx context.Context, wait bool) error {
	content, err := os.ReadFile(foundFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var f found
	if err = errors.Join(err, json.Unmarshal(content, &f)); err != nil {
		return err
	}
	sockets, _ := filepath.Glob(socket("*"))
	for _, path := range sockets {
		_ = os.Remove(path) // tells a waiting run that the bench is nearly free
	}

	for _, name := range f.Units {
		for _, ours := range []string{unitfile.Name(name), unitfile.TrialName(name)} {
			if err := removeUnit(ctx, ours); err != nil {
				return err
			}
		}
	}
	f.removeIPC(ctx)
	// A deploy command may have started a unit.
	for _, name := range slices.Concat(f.Units, f.Idle) {
		if !slices.Contains(f.Active, name) && systemctl(ctx, "is-active", "--", name) == nil {
			if err := systemctl(ctx, "stop", "--", name); err != nil {
				return err
			}
		}
	}
	for _, name := range f.Held {
		_ = os.Remove(filepath.Join(unitDir, holdFile(name))) // it may not have been written
		_ = os.Remove(filepath.Join(unitDir, name+".d"))      // stays when it holds others' files
	}
	if err := systemctl(ctx, "daemon-reload"); err != nil {
		return err
	}
	if len(f.Active) > 0 {
		// These and no others: what they want may have been stopped.
		start := []string{"start", "--job-mode=ignore-requirements"}
		if !wait {
			start = append(start, "--no-block")
		}
		err = systemctl(ctx, slices.Concat(start, []string{"--"}, f.Active)...)
	}
	if ctx.Err() != nil {
		return err // still owed
	}
	root := sandbox.Root{Dir: rootDir, Scratch: scratchDir}
	if removeErr := root.Remove(); removeErr != nil {
		return errors.Join(err, removeErr)
	}
	return errors.Join(err, os.RemoveAll(runDir), os.RemoveAll(fdrDir), os.RemoveAll(framesDir))
}

// removeUnit ends and removes a unit of ours.
func removeUnit(ctx context.Context, name string) error {
	file := filepath.Join(unitDir, name)
	if _, err := os.Stat(file); err != nil {
		return nil
	}
	if unit, err := show(ctx, name, "ActiveState"); err != nil {
		return err
	} else if unit["ActiveState"] != "inactive" {
		if err := systemctl(ctx, "stop", "--", name); err != nil {
			return err
		}
		_ = systemctl(ctx, "reset-failed", "--", name) // fails for a unit that is no longer loaded
	}
	_ = os.Remove("/run/systemd/propagate/" + name) // systemd 248 to 252 leave it
	return errors.Join(os.RemoveAll(file+".d"), os.Remove(file))
}
