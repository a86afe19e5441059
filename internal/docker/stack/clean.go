package stack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/docker/docker/api/types/container"

	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
)

// startUpAllowance is how long a stack may exist before its runner has started.
const startUpAllowance = 10 * time.Minute

// Life says whether a stack is still wanted.
type Life string

// The lives of a stack.
const (
	Dead Life = "dead"
	Live Life = "live"
	Kept Life = "kept"
)

// Found is a stack on the engine.
type Found struct {
	RunID     string
	Life      Life
	Resources int // containers, networks and volumes

	id, owner string
}

// Find lists the stacks of these runs, or of all. What plain Compose started
// is Compose's to remove, and is not listed.
func Find(ctx context.Context, eng *engine.Engine, runIDs ...string) ([]Found, error) {
	resources, err := list(ctx, eng, labelStack)
	if err != nil {
		return nil, err
	}
	stacks := map[string][]resource{}
	for _, r := range resources {
		if len(runIDs) == 0 || slices.Contains(runIDs, r.labels[LabelRun]) {
			stacks[r.labels[labelStack]] = append(stacks[r.labels[labelStack]], r)
		}
	}
	var found []Found
	for _, id := range slices.Sorted(maps.Keys(stacks)) {
		life, err := judge(ctx, eng, stacks[id], time.Now())
		if err != nil {
			return nil, err
		}
		found = append(found, Found{stacks[id][0].labels[LabelRun], life, len(stacks[id]), id, stacks[id][0].labels[labelOwner]})
	}
	return found, nil
}

// judge asks the stack's lock where this machine can see it. A stack of another
// machine or user is judged by its runner, which ends when its process does.
func judge(ctx context.Context, eng *engine.Engine, resources []resource, now time.Time) (Life, error) {
	labels := resources[0].labels
	lock, err := takeLock(labels[labelLock])
	if err == nil {
		defer lock.Close()
	}
	switch {
	case errors.Is(err, errLocked):
		return Live, nil
	case labels[labelKept] != "":
		return Kept, nil
	case err == nil:
		return Dead, nil
	}
	keeper, err := eng.Inspect(ctx, labels[labelKeeper])
	switch {
	case labels[labelKeeper] == "":
		return Live, nil // someone else's labels: we cannot tell
	case err != nil && !engine.IsNotFound(err):
		return "", err
	case err == nil && keeper.State.Running:
		return Live, nil
	case err == nil && keeper.State.Status != container.StateCreated:
		return Dead, nil
	case slices.ContainsFunc(resources, func(r resource) bool { return now.Sub(r.created) < startUpAllowance }):
		return Live, nil
	}
	return Dead, nil
}

// Remove removes the stack, whatever its Life.
func (f Found) Remove(ctx context.Context, eng *engine.Engine) error {
	if err := removeStacks(ctx, eng, labelBorrows+"="+f.id); err != nil {
		return err
	}
	return errors.Join(removeStacks(ctx, eng, labelStack+"="+f.id), image.Release(ctx, eng, f.owner))
}

// RemoveCachedImages removes the images and tags that runs make for themselves, apart
// from those in use and those made since a time, and returns their names.
func RemoveCachedImages(ctx context.Context, eng *engine.Engine, before time.Time, labels ...string) (removed []string, err error) {
	images, err := eng.Images(ctx, labels...)
	if err != nil {
		return nil, err
	}
	for _, summary := range images {
		for _, name := range summary.RepoTags {
			if !image.IsCached(name) {
				continue
			}
			if found, err := eng.Image(ctx, name); err != nil || !found.Metadata.LastTagTime.Before(before) {
				continue
			}
			if owner, held := image.Holder(name); held {
				if stacks, err := list(ctx, eng, labelOwner+"="+owner); err != nil || len(stacks) > 0 {
					continue
				}
			}
			if err := eng.RemoveImage(ctx, name); err == nil {
				removed = append(removed, name)
			} else if !engine.IsConflict(err) {
				return removed, err
			}
		}
	}
	return removed, nil
}
