package stack

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
	"golang.org/x/sync/errgroup"

	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
)

// RemoveOwned removes what one owner has left: its stacks, and its tags on images.
func RemoveOwned(ctx context.Context, eng *engine.Engine, owner string) error {
	return errors.Join(removeStacks(ctx, eng, labelOwner+"="+owner), image.Release(ctx, eng, owner))
}

// removeStacks is remove for a label that is on whole stacks of other
// processes: their folders on this machine go too.
func removeStacks(ctx context.Context, eng *engine.Engine, label string) error {
	found, err := list(ctx, eng, label)
	for _, r := range found {
		if dir := filepath.Dir(r.labels[labelLock]); filepath.Base(dir) == r.labels[labelStack] {
			defer func() { _ = removeState(dir) }() // another user's is theirs to remove
		}
	}
	if err == nil && len(found) == 0 {
		return nil
	}
	return remove(ctx, eng, label)
}

// resource is a container, a network or a volume.
type resource struct {
	id       string
	kind     kind
	labels   map[string]string
	created  time.Time
	networks []string // the ids of those that a container is plugged into
}

type kind int

const (
	containerKind kind = iota
	networkKind
	volumeKind
)

// list returns our resources that have the labels.
func list(ctx context.Context, eng *engine.Engine, labels ...string) ([]resource, error) {
	labels = append(labels, LabelRun)
	var (
		containers []container.Summary
		networks   []network.Summary
		volumes    []*volume.Volume
		group      errgroup.Group
	)
	group.Go(func() (err error) { containers, err = eng.Containers(ctx, labels...); return err })
	group.Go(func() (err error) { networks, err = eng.Networks(ctx, labels...); return err })
	group.Go(func() (err error) { volumes, err = eng.Volumes(ctx, labels...); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var all []resource
	for _, c := range containers {
		r := resource{id: c.ID, kind: containerKind, labels: c.Labels, created: time.Unix(c.Created, 0)}
		if c.NetworkSettings != nil {
			for _, endpoint := range c.NetworkSettings.Networks {
				if endpoint.EndpointID != "" {
					r.networks = append(r.networks, endpoint.NetworkID)
				}
			}
		}
		all = append(all, r)
	}
	for _, n := range networks {
		all = append(all, resource{id: n.ID, kind: networkKind, labels: n.Labels, created: n.Created})
	}
	for _, v := range volumes {
		created, _ := time.Parse(time.RFC3339, v.CreatedAt) // some drivers give none
		all = append(all, resource{id: v.Name, kind: volumeKind, labels: v.Labels, created: created})
	}
	return all, nil
}

// remove goes round again after a failure: the engine may still be creating
// something for a killed process, or another process may be removing the same.
func remove(ctx context.Context, eng *engine.Engine, label string) (err error) {
	for attempt := range 3 {
		time.Sleep(time.Duration(attempt) * 300 * time.Millisecond)
		var found []resource
		if found, err = list(ctx, eng, label); err != nil {
			continue
		}
		if err = removeAll(ctx, eng, found); err == nil {
			return nil
		}
	}
	return err
}

// removeAll unplugs each container before it removes it. The engine frees one
// network endpoint at a time, and that is most of the work: this way it starts
// on them at once, and the networks can go while the containers are still dying.
func removeAll(ctx context.Context, eng *engine.Engine, resources []resource) error {
	errs := make([]error, len(resources))
	var unplugged, containers, others sync.WaitGroup
	for i, r := range resources {
		if r.kind != containerKind {
			continue
		}
		unplugged.Add(1)
		containers.Go(func() {
			if r.unplug(ctx, eng) {
				unplugged.Done()
			} else {
				defer unplugged.Done()
			}
			errs[i] = eng.Remove(ctx, r.id)
		})
	}
	for i, r := range resources {
		switch r.kind {
		case networkKind:
			others.Go(func() { unplugged.Wait(); errs[i] = eng.RemoveNetwork(ctx, r.id) })
		case volumeKind:
			others.Go(func() { containers.Wait(); errs[i] = eng.RemoveVolume(ctx, r.id) })
		}
	}
	containers.Wait()
	others.Wait()
	return cmp.Or(errs...)
}

// unplug reports whether a container has left its networks. It may have ended meanwhile.
func (r resource) unplug(ctx context.Context, eng *engine.Engine) bool {
	return !slices.ContainsFunc(r.networks, func(network string) bool { return eng.Disconnect(ctx, network, r.id) != nil })
}
