package compose

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

// NoHostAddress is the bridge option that keeps the host out of a network.
const NoHostAddress = "com.docker.network.bridge.inhibit_ipv4"

const ipv6Option = "com.docker.network.enable_ipv6"

// deadResolver is where the engine sends the names that it does not know.
const deadResolver = "127.0.0.1"

// checkIsolation refuses a stack whose SUT could get out.
func (p *Project) checkIsolation() (found problems) {
	const out = "the SUT could get out: "
	n := p.model.Networks[Network]
	found.add(bool(n.External), out+"networks.%s is external", Network)
	found.add(!n.Internal, out+"networks.%s is not internal: true", Network)
	found.add(n.Driver != "" && n.Driver != "bridge", out+"networks.%s has driver %s, want bridge", Network, n.Driver)
	found.add(n.DriverOpts[NoHostAddress] != "true", out+"networks.%s leaves the host in reach: keep driver_opts %s: \"true\"", Network, NoHostAddress)
	found.add(n.EnableIPv6 != nil && *n.EnableIPv6 || n.DriverOpts[ipv6Option] == "true", out+"networks.%s has enable_ipv6, which gives the host an address in it", Network)

	s, ok := p.model.Services[SUT]
	if !ok {
		return found
	}
	found.add(s.NetworkMode != "", out+"services.%s has network_mode: %s; remove it: the SUT finds the flight controller and your services by name, on %s", SUT, s.NetworkMode, Network)
	found.add(s.NetworkMode == "" && !onTestNetwork(s), out+"services.%s is not on %s", SUT, Network)
	for _, name := range slices.Sorted(maps.Keys(s.Networks)) {
		found.add(name != Network, out+"services.%s is on a second network, %s; put the services that it needs on %s", SUT, name, Network)
	}
	found.add(s.Privileged, out+"services.%s is privileged; list its devices and cap_add instead", SUT)
	found.add(s.Pid == "host", out+"services.%s has pid: host", SUT)
	for _, capability := range s.CapAdd {
		name := strings.TrimPrefix(strings.ToUpper(capability), "CAP_")
		found.add(name == "ALL" || name == "SYS_MODULE", out+"services.%s has cap_add: %s", SUT, capability)
	}
	for _, source := range p.hostPaths(s, map[string]bool{}) {
		found.add(holdsEngineSocket(source), out+"services.%s mounts %s, and with it the Docker socket", SUT, source)
	}
	for _, from := range s.VolumesFrom {
		found.add(strings.HasPrefix(from, types.ContainerPrefix), out+"services.%s has volumes_from: %s, which cannot be checked for the Docker socket", SUT, from)
	}
	return found
}

// HostPath returns the host's file or folder behind a mount: a bind's source,
// or the device of a named volume. For any other mount it is empty.
func HostPath(project *types.Project, v types.ServiceVolumeConfig) string {
	if v.Type == types.VolumeTypeBind {
		return v.Source
	}
	if device := project.Volumes[v.Source].DriverOpts["device"]; path.IsAbs(device) {
		return device
	}
	return ""
}

// hostPaths returns all of the host's paths that a service mounts, by any route.
func (p *Project) hostPaths(s types.ServiceConfig, seen map[string]bool) (paths []string) {
	if seen[s.Name] {
		return nil
	}
	seen[s.Name] = true
	for _, v := range s.Volumes {
		if source := HostPath(p.model, v); source != "" {
			paths = append(paths, source)
		}
	}
	for _, file := range p.files(s) {
		if file.Source != "" {
			paths = append(paths, file.Source)
		}
	}
	for _, from := range s.VolumesFrom {
		name, _, _ := strings.Cut(from, ":")
		paths = append(paths, p.hostPaths(p.model.Services[name], seen)...)
	}
	return paths
}

// enclosed reports whether all of a service's networks are internal.
func (p *Project) enclosed(s types.ServiceConfig) bool {
	for name := range s.Networks {
		if !p.model.Networks[name].Internal {
			return false
		}
	}
	return len(s.Networks) > 0
}
