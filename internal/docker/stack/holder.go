package stack

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"

	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
)

// holderService labels holders.
const holderService = "sut-network"

var holdCommand = []string{"internal", "hold"}

// holder is a container that does nothing but own the network namespace of one SUT or job.
// Setting that up is most of a container's start, and a holder can do it while
// the previous scenario runs. None is used twice: state can be left in it.
type holder struct{ id, address string }

func (h holder) network() container.NetworkMode { return container.NetworkMode("container:" + h.id) }

// split moves the network keys of a spec, which a container that joins
// a namespace may not have, to the spec of its holder.
func split(spec engine.Spec, harnessImage string) (rest, hold engine.Spec) {
	rest, hold = spec, helper(harnessImage, holdCommand)
	hold.Networks, rest.Networks = spec.Networks, nil
	move(&hold.Config.Hostname, &rest.Config.Hostname)
	move(&hold.Config.Domainname, &rest.Config.Domainname)
	move(&hold.Config.ExposedPorts, &rest.Config.ExposedPorts)
	move(&hold.Host.NetworkMode, &rest.Host.NetworkMode)
	move(&hold.Host.DNS, &rest.Host.DNS)
	move(&hold.Host.DNSSearch, &rest.Host.DNSSearch)
	move(&hold.Host.DNSOptions, &rest.Host.DNSOptions)
	move(&hold.Host.ExtraHosts, &rest.Host.ExtraHosts)
	hold.Host.UsernsMode = spec.Host.UsernsMode
	hold.Host.Sysctls, rest.Host.Sysctls = maps.Clone(spec.Host.Sysctls), maps.Clone(spec.Host.Sysctls)
	maps.DeleteFunc(hold.Host.Sysctls, func(key, _ string) bool { return !strings.HasPrefix(key, "net.") })
	maps.DeleteFunc(rest.Host.Sysctls, func(key, _ string) bool { return strings.HasPrefix(key, "net.") })
	return rest, hold
}

func move[T any](to, from *T) {
	var zero T
	*to, *from = *from, zero
}

// helper describes a container that runs a command of ours with no privilege.
func helper(harnessImage string, command []string) engine.Spec {
	spec := engine.Spec{Config: container.Config{Image: harnessImage, Cmd: command, User: image.User}}
	confine(&spec)
	return spec
}

func confine(spec *engine.Spec) {
	spec.Host.CapDrop, spec.Host.SecurityOpt = []string{"ALL"}, []string{"no-new-privileges:true"}
}

// anonymous returns endpoints with no names, so that two may exist at once.
func anonymous(endpoints map[string]*network.EndpointSettings) map[string]*network.EndpointSettings {
	out := map[string]*network.EndpointSettings{}
	for name, endpoint := range endpoints {
		out[name] = &network.EndpointSettings{Links: endpoint.Links}
	}
	return out
}

func (s *Stack) startHolder(ctx context.Context, spec engine.Spec) (holder, error) {
	if spec.Name == "" {
		spec.Name = s.id + "-" + holderService + "-" + token()
	}
	id, err := s.create(ctx, holderService, compose.Service{Spec: spec})
	if err == nil {
		err = s.eng.Start(ctx, id)
	}
	if err != nil {
		return holder{}, fmt.Errorf("cannot set up a network namespace: %w", err)
	}
	return s.inspectHolder(ctx, id)
}

func (s *Stack) inspectHolder(ctx context.Context, id string) (holder, error) {
	found, err := s.eng.Inspect(ctx, id)
	if err != nil {
		return holder{}, err
	}
	if !found.State.Running {
		return holder{}, fmt.Errorf("the container that holds a network namespace exited with status %d", found.State.ExitCode)
	}
	return holder{found.ID, addressIn(found, s.layout.Networks[compose.Network].Name)}, nil
}

func addressIn(found container.InspectResponse, network string) string {
	if endpoint := found.NetworkSettings.Networks[network]; endpoint != nil {
		return endpoint.IPAddress
	}
	return ""
}
