package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"

	"tierloop/internal/base/exit"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
)

// Compose's own labels.
const (
	composePrefix  = "com.docker.compose."
	composeProject = composePrefix + "project"
	composeService = composePrefix + "service"
	composeNetwork = composePrefix + "network"
	composeWaits   = composePrefix + "depends_on"
	composeOwned   = composePrefix + "oneoff=False"
)

// Composed is the stack that plain Compose has started around us.
type Composed struct {
	// Project answers OwnSUT and finds images. It cannot be changed or brought up.
	Project  *compose.Project
	ImageIDs map[string]string // by service

	name       string
	network    string
	containers map[string]container.InspectResponse
}

// FindComposed looks around from inside e2e-runner.
func FindComposed(ctx context.Context, eng *engine.Engine) (*Composed, error) {
	hostname, err := os.Hostname() // the start of our container's id
	if err != nil {
		return nil, err
	}
	return findComposed(ctx, eng, hostname)
}

func findComposed(ctx context.Context, eng *engine.Engine, runner string) (*Composed, error) {
	self, err := eng.Inspect(ctx, runner)
	if engine.IsNotFound(err) || err == nil && self.Config.Labels[composeService] != compose.Runner {
		return nil, exit.Errorf(exit.Usage, "this is not the %s of a Compose stack, or its hostname was changed\n  outside Compose, use: tierloop run", compose.Runner)
	} else if err != nil {
		return nil, err
	}
	c := &Composed{name: self.Config.Labels[composeProject], ImageIDs: map[string]string{}, containers: map[string]container.InspectResponse{}}
	siblings, err := eng.Containers(ctx, composeProject+"="+c.name, composeOwned)
	if err != nil {
		return nil, err
	}
	for _, sibling := range siblings {
		if c.containers[sibling.Labels[composeService]], err = eng.Inspect(ctx, sibling.ID); err != nil {
			return nil, err
		}
	}
	c.containers[compose.Runner] = self // docker compose run makes one that is not listed
	for service, found := range c.containers {
		c.ImageIDs[service] = found.Image
	}
	networks, err := eng.Networks(ctx, composeProject+"="+c.name, composeNetwork+"="+compose.Network)
	if err != nil {
		return nil, err
	}
	sut, ok := c.containers[compose.SUT]
	if !ok || len(networks) != 1 {
		return nil, exit.Errorf(exit.Usage, "the Compose project %s lacks %s or its own network %s", c.name, compose.SUT, compose.Network)
	}
	c.network = networks[0].Name
	var volumes []volume.Volume
	for _, m := range sut.Mounts {
		if m.Type == mount.TypeVolume {
			found, err := eng.Volume(ctx, m.Name)
			if err != nil {
				return nil, fmt.Errorf("cannot inspect the SUT's volume %s: %w", m.Name, err)
			}
			volumes = append(volumes, found)
		}
	}
	if c.Project, err = compose.Running(sut, networks[0], volumes, self.Image); err != nil {
		return nil, err
	}
	return c, refuseWrittenIn(ctx, eng, sut)
}

// refuseWrittenIn looks for secrets and configs that Compose has written into the
// SUT's container, which a copy would lack. They came in a tar archive, so unlike
// the SUT's own files they have a time in whole seconds.
func refuseWrittenIn(ctx context.Context, eng *engine.Engine, sut container.InspectResponse) error {
	created, timeErr := time.Parse(time.RFC3339Nano, sut.Created)
	changes, err := eng.Changes(ctx, sut.ID)
	for _, change := range changes {
		mounted := slices.ContainsFunc(sut.Mounts, func(m container.MountPoint) bool { return m.Destination == change.Path })
		file, gone := eng.Stat(ctx, sut.ID, change.Path)
		if !mounted && gone == nil && file.Mode.IsRegular() && file.Mtime.Nanosecond() == 0 && file.Mtime.After(created.Add(-time.Second)) {
			return exit.Errorf(exit.Usage, "Compose wrote %s into the SUT's container, and the copy that each scenario gets would lack it\n"+
				"  take that secret or config from a file, or use tierloop run", change.Path)
		}
	}
	return errors.Join(timeErr, err)
}

// Attach takes charge of the stack. It stops the SUT that Compose started, and
// gives each scenario a copy. Down removes only those copies.
func (c *Composed) Attach(ctx context.Context, eng *engine.Engine, options Options) (*Stack, error) {
	s, err := newStack(eng, c.Project, options)
	if err != nil {
		return nil, err
	}
	if err := s.attach(ctx, c); err != nil {
		return nil, errors.Join(err, s.Down(ctx))
	}
	return s, nil
}

func (s *Stack) attach(ctx context.Context, c *Composed) error {
	self := c.containers[compose.Runner]
	// An image that Compose built would pass its project's label on.
	s.marks = map[string]string{labelBorrows: c.name, labelKeeper: self.ID, composeProject: ""}
	s.layout = compose.Layout{
		HarnessImage: self.Image, Services: map[string]compose.Service{},
		Networks: map[string]compose.NetworkSpec{compose.Network: {Name: c.network}},
	}
	for name, found := range c.containers {
		s.layout.Services[name] = clone(found)
	}
	s.sut = newSUT(s)
	if err := remove(ctx, s.eng, labelBorrows+"="+c.name); err != nil { // of a run that was killed
		return err
	}
	original := c.containers[compose.SUT].ID
	if err := s.eng.Signal(ctx, original, "SIGKILL"); err != nil {
		return fmt.Errorf("cannot stop the SUT that Compose started: %w", err)
	}
	if _, err := s.eng.Wait(ctx, original); err != nil {
		return err
	}
	s.sut.reserve()
	for name, found := range c.containers {
		// Compose starts only what e2e-runner depends on.
		if name != compose.SUT && name != compose.Runner && found.State.Status != container.StateCreated {
			if err := s.adopt(ctx, name, found, found.State.StartedAt); err != nil {
				return err
			}
		}
	}
	return nil
}

// adopt supervises a container that another process started.
func (s *Stack) adopt(ctx context.Context, name string, found container.InspectResponse, since string) error {
	log, err := s.openLog(name)
	if err != nil {
		return err
	}
	output, err := s.eng.Logs(ctx, found.ID, since, found.Config.Tty)
	if err != nil { // not every logging driver can be read
		fmt.Fprintf(log, "[tierloop: cannot read this log: %v]\n", err)
	}
	s.supervise(name, watch(s.eng, found.ID, output, log), s.completes(name))
	return nil
}

// clone describes a container like found, as our own driver would have made it.
func clone(found container.InspectResponse) compose.Service {
	service := compose.Service{Spec: engine.Spec{Config: *found.Config, Host: *found.HostConfig}, DependsOn: types.DependsOnConfig{}}
	config, host, shortID := &service.Config, &service.Host, fmt.Sprintf("%.12s", found.ID)
	for dependency := range strings.SplitSeq(config.Labels[composeWaits], ",") {
		if parts := strings.Split(dependency, ":"); len(parts) > 1 {
			service.DependsOn[parts[0]] = types.ServiceDependency{Condition: parts[1]}
		}
	}
	config.Image, config.Labels = found.Image, maps.Clone(config.Labels)
	maps.DeleteFunc(config.Labels, func(key, _ string) bool { return strings.HasPrefix(key, composePrefix) })
	if config.Hostname == shortID {
		config.Hostname = ""
	}
	host.PortBindings, host.RestartPolicy, host.LogConfig = nil, container.RestartPolicy{}, container.LogConfig{}

	name := found.Config.Labels[composeService]
	service.Networks = map[string]*network.EndpointSettings{}
	for key, endpoint := range found.NetworkSettings.Networks {
		aliases := slices.DeleteFunc(slices.Clone(endpoint.Aliases), func(alias string) bool {
			return alias == name || "/"+alias == found.Name || alias == shortID
		})
		service.Networks[key] = &network.EndpointSettings{Aliases: append(aliases, name), Links: endpoint.Links}
		if fixed := endpoint.IPAMConfig; fixed != nil && fixed.IPv4Address != "" {
			service.Networks[key].IPAMConfig = fixed
		}
	}
	if name == compose.Runner { // the model for jobs, which get no power over the host
		host.Binds, host.Mounts = nil, nil
		for _, m := range found.Mounts {
			if m.Destination != compose.EngineSocket && (m.Type == mount.TypeVolume || !m.RW) {
				host.Mounts = append(host.Mounts, mount.Mount{Type: m.Type, Source: cmp.Or(m.Name, m.Source), Target: m.Destination})
			}
		}
	}
	return service
}

// HandOver gives a run's folder, and any folder made above it, to the owner of
// the checkout. Under plain Compose we are root, and they are not.
func HandOver(runDir string) error { return handOver(compose.CheckoutDir, runDir) }

func handOver(checkout, runDir string) error {
	info, err := os.Stat(checkout)
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	give := func(path string) error { return os.Lchown(path, int(owner.Uid), int(owner.Gid)) }
	if runDir, err = filepath.Abs(runDir); err != nil {
		return err
	}
	for dir := filepath.Dir(runDir); strings.HasPrefix(dir, checkout+"/"); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && info.Sys().(*syscall.Stat_t).Uid == 0 {
			if err := give(dir); err != nil {
				return err
			}
		}
	}
	return filepath.WalkDir(runDir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return give(path)
	})
}
