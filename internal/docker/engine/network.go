package engine

import (
	"context"

	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
)

// CreateNetwork makes a network. Like Create, it is not abandoned half way.
func (e *Engine) CreateNetwork(ctx context.Context, name string, options network.CreateOptions) error {
	return e.do(context.WithoutCancel(ctx), func(ctx context.Context) error {
		_, err := e.api.NetworkCreate(ctx, name, options)
		return err
	})
}

// Network returns a network's settings.
func (e *Engine) Network(ctx context.Context, name string) (network.Inspect, error) {
	return call(ctx, e, func(ctx context.Context) (network.Inspect, error) {
		return e.api.NetworkInspect(ctx, name, network.InspectOptions{})
	})
}

// Networks lists the networks that have all these labels.
func (e *Engine) Networks(ctx context.Context, labels ...string) ([]network.Summary, error) {
	return call(ctx, e, func(ctx context.Context) ([]network.Summary, error) {
		return e.api.NetworkList(ctx, network.ListOptions{Filters: labelled(labels)})
	})
}

// Disconnect takes a container off a network.
func (e *Engine) Disconnect(ctx context.Context, network, id string) error {
	return e.do(ctx, func(ctx context.Context) error { return e.api.NetworkDisconnect(ctx, network, id, false) })
}

// RemoveNetwork removes a network, if it is there.
func (e *Engine) RemoveNetwork(ctx context.Context, id string) error {
	return ignoreNotFound(e.do(ctx, func(ctx context.Context) error { return e.api.NetworkRemove(ctx, id) }))
}

// CreateVolume makes a volume. Like Create, it is not abandoned half way.
func (e *Engine) CreateVolume(ctx context.Context, options volume.CreateOptions) error {
	return e.do(context.WithoutCancel(ctx), func(ctx context.Context) error {
		_, err := e.api.VolumeCreate(ctx, options)
		return err
	})
}

// Volume returns a volume's settings.
func (e *Engine) Volume(ctx context.Context, name string) (volume.Volume, error) {
	return call(ctx, e, func(ctx context.Context) (volume.Volume, error) { return e.api.VolumeInspect(ctx, name) })
}

// Volumes lists the volumes that have all these labels.
func (e *Engine) Volumes(ctx context.Context, labels ...string) ([]*volume.Volume, error) {
	return call(ctx, e, func(ctx context.Context) ([]*volume.Volume, error) {
		list, err := e.api.VolumeList(ctx, volume.ListOptions{Filters: labelled(labels)})
		return list.Volumes, err
	})
}

// RemoveVolume removes a volume, if it is there. A large one takes a while.
func (e *Engine) RemoveVolume(ctx context.Context, name string) error {
	return ignoreNotFound(e.stream(ctx, func(ctx context.Context) error { return e.api.VolumeRemove(ctx, name, false) }))
}
