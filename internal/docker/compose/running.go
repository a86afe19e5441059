package compose

import (
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"

	"tierloop/internal/base/exit"
)

// Running describes a SUT that plain Compose has created, whose files we never
// saw, and holds it to the same rules of isolation. net is its stack's e2e-net,
// volumes are those that it mounts, and own the id of the harness's image.
func Running(sut container.InspectResponse, net network.Inspect, volumes []volume.Volume, own string) (*Project, error) {
	host := sut.HostConfig
	s := types.ServiceConfig{Name: SUT}
	s.Image, s.Privileged, s.Pid, s.CapAdd = sut.Image, host.Privileged, string(host.PidMode), host.CapAdd
	if sut.Image == own {
		s.Image = harnessImage
	}
	if !host.NetworkMode.IsUserDefined() {
		s.NetworkMode = string(host.NetworkMode)
	}
	s.Networks = map[string]*types.ServiceNetworkConfig{}
	for name := range sut.NetworkSettings.Networks {
		if name == net.Name {
			name = Network
		}
		s.Networks[name] = nil
	}
	for _, m := range sut.Mounts {
		if m.Type == mount.TypeBind {
			s.Volumes = append(s.Volumes, types.ServiceVolumeConfig{Type: types.VolumeTypeBind, Source: m.Source})
		}
	}
	named := types.Volumes{}
	for _, v := range volumes {
		named[v.Name] = types.VolumeConfig{DriverOpts: v.Options}
		s.Volumes = append(s.Volumes, types.ServiceVolumeConfig{Type: types.VolumeTypeVolume, Source: v.Name})
	}
	p := &Project{pinned: map[string]string{}, own: own, model: &types.Project{
		Services: types.Services{SUT: s},
		Volumes:  named,
		Networks: types.Networks{Network: {Driver: net.Driver, Internal: net.Internal, DriverOpts: net.Options, EnableIPv6: &net.EnableIPv6}},
	}}
	if found := p.checkIsolation(); len(found) > 0 {
		return nil, exit.Errorf(exit.Usage, "cannot use the stack that Compose started:\n  %s", strings.Join(found, "\n  "))
	}
	return p, nil
}
