// Package engine owns the connection to Docker: finding the engine, and
// making calls to it that cannot hang. It is the only importer of the client.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/api/types/versions"
	"github.com/docker/docker/client"
)

const (
	oldestAPI      = "1.41" // Engine 20.10
	connectTimeout = 15 * time.Second
	// callTimeout bounds a call that is stuck while the engine still answers pings.
	callTimeout = 2 * time.Minute
)

// Engine is a connection to one Docker engine. It is safe for concurrent use.
type Engine struct {
	api   *client.Client
	host  string
	local bool
	pulse *pulse
	// cliEnv leads the docker command to this engine, where it would not find it.
	cliEnv []string

	mu    sync.Mutex
	about types.Version
}

// Connect finds the engine as the docker command does, and checks that it answers.
func Connect(ctx context.Context) (*Engine, error) {
	at, err := discover("/var/run/docker.sock")
	if err != nil {
		return nil, err
	}
	return connect(ctx, at, stallTimeout)
}

func connect(ctx context.Context, at endpoint, stall time.Duration) (*Engine, error) {
	api, err := at.client()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	pong, err := api.Ping(ctx)
	switch {
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("no permission to use the Docker engine at %s\n  join its group (sudo usermod -aG docker $USER) and log in again, or use rootless Docker", at.host)
	case err != nil:
		err = fmt.Errorf("no Docker engine answers at %s (%s): %w\n  start Docker, or name another engine with DOCKER_HOST or docker context use", at.host, at.origin, err)
	case pong.APIVersion == "" || versions.LessThan(pong.APIVersion, oldestAPI):
		err = fmt.Errorf("the Docker engine at %s speaks API %q, want %s or later\n  upgrade to Docker Engine 20.10 or later", at.host, pong.APIVersion, oldestAPI)
	case pong.OSType != "" && pong.OSType != "linux":
		err = fmt.Errorf("the Docker engine at %s runs %s containers\n  switch it to Linux containers", at.host, pong.OSType)
	}
	if err != nil {
		return nil, errors.Join(err, api.Close())
	}
	api.NegotiateAPIVersionPing(pong)
	socket, unix := strings.CutPrefix(at.host, "unix://")
	e := &Engine{api: api, host: at.host, local: unix && !borrowed(socket)}
	if at.origin == originRootless {
		e.cliEnv = []string{"DOCKER_HOST=" + at.host}
	}
	e.pulse = newPulse(at.host, stall, func(ctx context.Context) error {
		_, err := api.Ping(ctx)
		return err
	})
	return e, nil
}

// Close ends every call and stream.
func (e *Engine) Close() error {
	e.pulse.stop()
	return e.api.Close()
}

// Host returns the engine's address, in the form of DOCKER_HOST.
func (e *Engine) Host() string { return e.host }

// APIVersion returns the version that was negotiated, such as "1.41".
func (e *Engine) APIVersion() string { return e.api.ClientVersion() }

// Speaks reports whether the negotiated version is this one or later.
func (e *Engine) Speaks(version string) bool { return !versions.LessThan(e.APIVersion(), version) }

// SharesFiles reports whether our files can be bind-mounted. They cannot when
// the engine is remote, or when we are in a container that borrows its socket.
func (e *Engine) SharesFiles() bool { return e.local }

// Version returns the engine's release, such as "28.2.2".
func (e *Engine) Version(ctx context.Context) (string, error) {
	about, err := e.describe(ctx)
	return about.Version, err
}

// Arch returns the architecture of the engine's machine, as GOARCH spells it.
func (e *Engine) Arch(ctx context.Context) (string, error) {
	about, err := e.describe(ctx)
	return about.Arch, err
}

// describe returns the engine's version, and refuses Podman. It asks only once,
// because the engine runs other programs to answer.
func (e *Engine) describe(ctx context.Context) (about types.Version, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.about.Arch == "" {
		e.about, err = call(ctx, e, e.api.ServerVersion)
	}
	if slices.ContainsFunc(e.about.Components, func(c types.ComponentVersion) bool { return strings.HasPrefix(c.Name, "Podman") }) {
		err = fmt.Errorf("the engine at %s is Podman, which is not supported\n  install Docker Engine 20.10 or later, and name it with DOCKER_HOST or docker context use", e.host)
	}
	return e.about, err
}

// Info returns what the engine and its machine can do.
func (e *Engine) Info(ctx context.Context) (system.Info, error) { return call(ctx, e, e.api.Info) }

// IsNotFound reports whether err says that the object does not exist.
func IsNotFound(err error) bool { return cerrdefs.IsNotFound(err) }

// IsConflict reports whether err says that a name is taken or an object is in use.
func IsConflict(err error) bool { return cerrdefs.IsConflict(err) }

// call makes a request that should be quick.
func call[T any](ctx context.Context, e *Engine, f func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout,
		fmt.Errorf("the Docker engine at %s did not finish a call in %s", e.host, callTimeout))
	defer cancel()
	return long(ctx, e, f)
}

// long makes a request that may take any time, so long as the engine lives.
func long[T any](ctx context.Context, e *Engine, f func(context.Context) (T, error)) (T, error) {
	ctx, release := e.pulse.bind(ctx)
	defer release()
	answer, err := f(ctx)
	return answer, explain(ctx, err)
}

// do makes a quick request that returns only an error.
func (e *Engine) do(ctx context.Context, f func(context.Context) error) error {
	_, err := call(ctx, e, func(ctx context.Context) (struct{}, error) { return struct{}{}, f(ctx) })
	return err
}

// stream makes a request of any length that returns only an error.
func (e *Engine) stream(ctx context.Context, f func(context.Context) error) error {
	_, err := long(ctx, e, func(ctx context.Context) (struct{}, error) { return struct{}{}, f(ctx) })
	return err
}

// explain prefers the reason why ctx ended to the client's "context canceled".
func explain(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func ignoreNotFound(err error) error {
	if IsNotFound(err) {
		return nil
	}
	return err
}

// labelled matches objects that have all these labels, each "key" or "key=value".
func labelled(labels []string) filters.Args {
	args := filters.NewArgs()
	for _, label := range labels {
		args.Add("label", label)
	}
	return args
}
