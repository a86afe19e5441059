package compose

import (
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
)

func TestARunningSUTsVolumesAreCheckedForTheSocket(t *testing.T) {
	net := network.Inspect{Name: "p_e2e-net", Driver: "bridge", Internal: true, Options: map[string]string{NoHostAddress: "true"}}
	sut := container.InspectResponse{
		ContainerJSONBase: &container.ContainerJSONBase{HostConfig: &container.HostConfig{NetworkMode: "p_e2e-net"}},
		NetworkSettings:   &container.NetworkSettings{Networks: map[string]*network.EndpointSettings{net.Name: {}}},
		Mounts:            []container.MountPoint{{Type: mount.TypeVolume, Name: "p_data", Source: "/var/lib/docker/volumes/p_data/_data"}},
	}
	for device, refused := range map[string]bool{"": false, "tmpfs": false, "/srv/tiles": false, "/run": true} {
		_, err := Running(sut, net, []volume.Volume{{Name: "p_data", Options: map[string]string{"device": device}}}, "own")
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "mounts /run, and with it the Docker socket") {
			t.Errorf("device %q: got %v", device, err)
		}
	}
}
