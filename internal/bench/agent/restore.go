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
)

// found is how the board was before the lease.
type found struct {
	Units   []string // the SUT's
	Active  []string // those that were running, and the running units that stop with them
	Created []string // mount points that were not there, outermost first
}

func noteState(ctx context.Context, units []string) (*found, error) {
	f := &found{Units: units}
	queue := slices.Clone(units)
	for i := 0; i < len(queue); i++ {
		unit, err := show(ctx, queue[i], "ActiveState", "Job", "RequiredBy", "BoundBy", "ConsistsOf")
		if err != nil {
			return nil, err
		}
		if !unit.active() && (unit["ActiveState"] != "inactive" || unit["Job"] == "") { // a job will start it
			continue
		}
		f.Active = append(f.Active, queue[i])
		for _, name := range strings.Fields(unit["RequiredBy"] + " " + unit["BoundBy"] + " " + unit["ConsistsOf"]) {
			if !slices.Contains(queue, name) {
				queue = append(queue, name)
			}
		}
	}
	return f, f.save()
}

func (f *found) save() error {
	return disk.Replace(foundFile, 0o600, func(w io.Writer) error { return json.NewEncoder(w).Encode(f) })
}

// willCreate notes the parts of a mount point's path that systemd will make.
func (f *found) willCreate(path string) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && !slices.Contains(f.Created, path) {
		f.willCreate(filepath.Dir(path))
		f.Created = append(f.Created, path)
	}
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
		if err := restoreUnit(ctx, name, slices.Contains(f.Active, name)); err != nil {
			return err
		}
	}
	if err := systemctl(ctx, "daemon-reload"); err != nil {
		return err
	}
	for _, path := range slices.Backward(f.Created) {
		// One that is no longer empty is no longer only ours.
		if info, err := os.Lstat(path); err == nil && (info.IsDir() || info.Size() == 0) {
			_ = os.Remove(path)
		}
	}
	if len(f.Active) > 0 {
		start := []string{"start", "--no-block", "--"}
		if wait {
			start = []string{"start", "--"}
		}
		err = systemctl(ctx, append(start, f.Active...)...)
	}
	if ctx.Err() != nil {
		return err // still owed
	}
	return errors.Join(err, os.RemoveAll(runDir), os.RemoveAll(fdrDir))
}

func restoreUnit(ctx context.Context, name string, wasActive bool) error {
	_, err := os.Stat(dropIn(name))
	borrowed := err == nil
	unit, err := show(ctx, name, "ActiveState")
	if err != nil {
		return err
	}
	// A deploy command may have started a unit that was never borrowed.
	if unit["ActiveState"] != "inactive" && (borrowed || !wasActive) {
		if err := systemctl(ctx, "stop", "--", name); err != nil {
			return err
		}
	}
	if !borrowed {
		return nil
	}
	_ = systemctl(ctx, "reset-failed", "--", name) // fails for a unit that is not loaded, and so not failed
	err = os.Remove(dropIn(name))
	_ = os.Remove(filepath.Dir(dropIn(name))) // stays when it holds others' files
	return err
}
