package engine

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"tierloop/internal/base/poll"
)

// Spec describes a container.
type Spec struct {
	Name     string
	Platform string // "linux/arm64"; empty for the engine's own
	Config   container.Config
	Host     container.HostConfig
	// Networks holds the endpoint on Host.NetworkMode, and on any others.
	Networks map[string]*network.EndpointSettings
}

// Create makes a container and returns its id. Cancelling ctx does not
// abandon it half way, which would leave a container that nobody knows of.
func (e *Engine) Create(ctx context.Context, spec Spec) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return call(context.WithoutCancel(ctx), e, func(ctx context.Context) (string, error) {
		// Before API 1.44 a container is created on one network only.
		first := string(spec.Host.NetworkMode)
		var networking network.NetworkingConfig
		if endpoint, ok := spec.Networks[first]; ok {
			endpoint = endpoint.Copy()
			if !e.Speaks("1.44") {
				spec.Config.MacAddress, endpoint.MacAddress = endpoint.MacAddress, "" //nolint:staticcheck // its only place then
			}
			networking.EndpointsConfig = map[string]*network.EndpointSettings{first: endpoint}
		}
		made, err := e.api.ContainerCreate(ctx, &spec.Config, &spec.Host, &networking, parsePlatform(spec.Platform), spec.Name)
		for name, endpoint := range spec.Networks {
			if err == nil && name != first {
				err = e.api.NetworkConnect(ctx, name, made.ID, endpoint)
			}
		}
		return made.ID, err
	})
}

func parsePlatform(platform string) *ocispec.Platform {
	if platform == "" {
		return nil
	}
	system, rest, _ := strings.Cut(platform, "/")
	arch, variant, _ := strings.Cut(rest, "/")
	return &ocispec.Platform{OS: system, Architecture: arch, Variant: variant}
}

// Start starts a container.
func (e *Engine) Start(ctx context.Context, id string) error {
	return e.do(ctx, func(ctx context.Context) error { return e.api.ContainerStart(ctx, id, container.StartOptions{}) })
}

// Signal sends a signal such as "SIGTERM". A container that has stopped is no error.
func (e *Engine) Signal(ctx context.Context, id, signal string) error {
	err := e.do(ctx, func(ctx context.Context) error { return e.api.ContainerKill(ctx, id, signal) })
	if IsConflict(err) {
		return nil
	}
	return err
}

// Rename renames a container.
func (e *Engine) Rename(ctx context.Context, id, name string) error {
	return e.do(ctx, func(ctx context.Context) error { return e.api.ContainerRename(ctx, id, name) })
}

// Remove kills a container and removes it with its anonymous volumes. It
// returns when the container is gone, whoever removed it.
func (e *Engine) Remove(ctx context.Context, id string) error {
	return ignoreNotFound(e.do(ctx, func(ctx context.Context) error {
		for {
			err := e.api.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
			if !IsConflict(err) || !poll.Sleep(ctx, 20*time.Millisecond) { // a conflict is another removal under way
				return err
			}
		}
	}))
}

// Inspect returns a container's settings and state.
func (e *Engine) Inspect(ctx context.Context, id string) (container.InspectResponse, error) {
	return call(ctx, e, func(ctx context.Context) (container.InspectResponse, error) { return e.api.ContainerInspect(ctx, id) })
}

// Containers lists the containers, running or not, that have all these labels.
func (e *Engine) Containers(ctx context.Context, labels ...string) ([]container.Summary, error) {
	return call(ctx, e, func(ctx context.Context) ([]container.Summary, error) {
		return e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: labelled(labels)})
	})
}

// Wait returns a container's exit status once it is not running.
func (e *Engine) Wait(ctx context.Context, id string) (int, error) {
	return long(ctx, e, func(ctx context.Context) (int, error) {
		exited, failed := e.api.ContainerWait(ctx, id, container.WaitConditionNotRunning)
		select {
		case status := <-exited:
			return int(status.StatusCode), nil
		case err := <-failed:
			return 0, err
		}
	})
}

// Stats calls each about once a second with what a container uses, until ctx ends.
func (e *Engine) Stats(ctx context.Context, id string, each func(container.StatsResponse)) error {
	return e.stream(ctx, func(ctx context.Context) error {
		answer, err := e.api.ContainerStats(ctx, id, true)
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		for decoder := json.NewDecoder(answer.Body); ; {
			var stats container.StatsResponse
			if err := decoder.Decode(&stats); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			each(stats)
		}
	})
}

// CopyIn unpacks the tar stream that write makes into a container's folder.
func (e *Engine) CopyIn(ctx context.Context, id, dir string, write func(io.Writer) error) error {
	return e.stream(ctx, func(ctx context.Context) error {
		return piped(write, func(archive io.Reader) error {
			return e.api.CopyToContainer(ctx, id, dir, archive, container.CopyToContainerOptions{})
		})
	})
}

// CopyOut hands read a tar stream of a container's file or folder, named by its base name.
func (e *Engine) CopyOut(ctx context.Context, id, path string, read func(io.Reader) error) error {
	return e.stream(ctx, func(ctx context.Context) error {
		archive, _, err := e.api.CopyFromContainer(ctx, id, path)
		if err != nil {
			return err
		}
		defer archive.Close()
		return read(archive)
	})
}

// Stat describes a container's file. A link's target has every link in it resolved.
func (e *Engine) Stat(ctx context.Context, id, path string) (container.PathStat, error) {
	return call(ctx, e, func(ctx context.Context) (container.PathStat, error) { return e.api.ContainerStatPath(ctx, id, path) })
}

// Changes lists the paths in which a container differs from its image.
func (e *Engine) Changes(ctx context.Context, id string) ([]container.FilesystemChange, error) {
	return call(ctx, e, func(ctx context.Context) ([]container.FilesystemChange, error) { return e.api.ContainerDiff(ctx, id) })
}

func piped(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(write(w)) }()
	return read(r)
}
