package compose

import (
	"fmt"
	"slices"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"

	"tierloop/internal/base/exit"
	"tierloop/internal/docker/engine"
)

// Layout is all that one stack consists of. Its keys are the Compose file's names.
type Layout struct {
	Networks map[string]NetworkSpec
	Volumes  map[string]VolumeSpec
	Services map[string]Service
	// HarnessImage is the id of the image of our own program.
	HarnessImage string
}

// NetworkSpec describes a network.
type NetworkSpec struct {
	Name     string
	External bool // the user's: never made or removed
	Options  network.CreateOptions
}

// VolumeSpec describes a volume.
type VolumeSpec struct {
	External bool
	Options  volume.CreateOptions
}

// Service describes a container, and what it needs before it starts.
type Service struct {
	engine.Spec
	Files     []File
	DependsOn types.DependsOnConfig
}

// Layout names everything with prefix. Of the Peers it has only those listed,
// and those that another service depends on.
func (p *Project) Layout(prefix string, peers []string) (Layout, error) {
	wanted := slices.DeleteFunc(p.model.ServiceNames(), func(name string) bool {
		return slices.Contains(Peers(), name) && !slices.Contains(peers, name)
	})
	model, err := p.model.WithSelectedServices(wanted)
	if err != nil {
		return Layout{}, exit.With(exit.Usage, err)
	}
	t := translator{p, prefix}
	layout := Layout{map[string]NetworkSpec{}, map[string]VolumeSpec{}, map[string]Service{}, p.own}
	for name, s := range model.Services {
		if layout.Services[name], err = t.service(s); err != nil {
			return Layout{}, exit.With(exit.Usage, fmt.Errorf("services.%s: %w", name, err))
		}
	}
	model = model.WithoutUnnecessaryResources()
	for key, n := range model.Networks {
		options := network.CreateOptions{
			Driver: n.Driver, Options: n.DriverOpts, Labels: n.Labels,
			Internal: n.Internal, Attachable: n.Attachable, EnableIPv6: n.EnableIPv6,
		}
		if key == Network { // unsaid, it is up to the engine's default-network-opts
			options.EnableIPv6 = new(false)
		}
		for _, pool := range n.Ipam.Config {
			if options.IPAM == nil {
				options.IPAM = &network.IPAM{}
			}
			options.IPAM.Config = append(options.IPAM.Config, network.IPAMConfig{
				Subnet: pool.Subnet, IPRange: pool.IPRange, Gateway: pool.Gateway, AuxAddress: pool.AuxiliaryAddresses,
			})
		}
		layout.Networks[key] = NetworkSpec{t.network(key), bool(n.External), options}
	}
	for key, v := range model.Volumes {
		layout.Volumes[key] = VolumeSpec{bool(v.External), volume.CreateOptions{Name: t.volume(key), Driver: v.Driver, DriverOpts: v.DriverOpts, Labels: v.Labels}}
	}
	return layout, nil
}

// translator turns Compose's terms into the engine's, for one stack.
type translator struct {
	*Project
	prefix string
}

func (t translator) name(key string) string { return t.prefix + "-" + key }

func (t translator) network(key string) string {
	if n := t.model.Networks[key]; n.External {
		return n.Name
	}
	return t.name(key)
}

func (t translator) volume(key string) string {
	if v := t.model.Volumes[key]; v.External {
		return v.Name
	}
	return t.name(key)
}
