package compose

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/go-connections/nat"

	"tierloop/internal/docker/engine"
)

func (t translator) service(s types.ServiceConfig) (Service, error) {
	spec := engine.Spec{
		Name:     t.name(s.Name),
		Platform: s.Platform,
		Config: container.Config{
			Image: s.Image, Entrypoint: []string(s.Entrypoint), Cmd: []string(s.Command), Env: environment(s.Environment),
			User: s.User, WorkingDir: s.WorkingDir, Hostname: s.Hostname, Domainname: s.DomainName, Labels: s.Labels,
			Tty: s.Tty, OpenStdin: s.StdinOpen, AttachStdout: true, AttachStderr: true,
			StopSignal: s.StopSignal, Healthcheck: healthCheck(s.HealthCheck),
		},
		Host: container.HostConfig{
			Annotations: s.Annotations, CapAdd: s.CapAdd, CapDrop: s.CapDrop, Privileged: s.Privileged, GroupAdd: s.GroupAdd,
			Init: s.Init, Runtime: s.Runtime, ReadonlyRootfs: s.ReadOnly, ShmSize: int64(s.ShmSize), StorageOpt: s.StorageOpt,
			Sysctls: s.Sysctls, OomScoreAdj: int(s.OomScoreAdj), Resources: resources(s),
			DNS: s.DNS, DNSSearch: s.DNSSearch, DNSOptions: s.DNSOpts, ExtraHosts: slices.Sorted(slices.Values(s.ExtraHosts.AsList(":"))),
			NetworkMode: container.NetworkMode(t.namespace(s.NetworkMode)),
			IpcMode:     container.IpcMode(t.namespace(s.Ipc)), PidMode: container.PidMode(t.namespace(s.Pid)),
			CgroupnsMode: container.CgroupnsMode(s.Cgroup), UsernsMode: container.UsernsMode(s.UserNSMode), UTSMode: container.UTSMode(s.Uts),
		},
	}
	if s.StopGracePeriod != nil {
		spec.Config.StopTimeout = new(int(time.Duration(*s.StopGracePeriod).Seconds()))
	}
	if s.Logging != nil {
		spec.Host.LogConfig = container.LogConfig{Type: s.Logging.Driver, Config: s.Logging.Options}
	}
	if len(s.DNS) == 0 && t.enclosed(s) {
		spec.Host.DNS = []string{deadResolver}
	}
	t.connect(s, &spec)
	t.mount(s, &spec.Host)
	var err error
	if spec.Config.ExposedPorts, err = exposedPorts(s); err != nil {
		return Service{}, err
	}
	if err := t.secure(s.SecurityOpt, &spec.Host); err != nil {
		return Service{}, err
	}
	return Service{spec, t.files(s), s.DependsOn}, nil
}

func environment(variables types.MappingWithEquals) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if value := variables[name]; value != nil {
			name += "=" + *value
		}
		env = append(env, name) // a bare name unsets the image's variable
	}
	return env
}

// namespace turns "service:NAME" into that service's container.
func (t translator) namespace(mode string) string {
	if service, ok := strings.CutPrefix(mode, types.ServicePrefix); ok {
		return types.ContainerPrefix + t.name(service)
	}
	return mode
}

func (t translator) connect(s types.ServiceConfig, spec *engine.Spec) {
	var links []string
	for _, link := range s.Links {
		service, alias, _ := strings.Cut(link, ":")
		links = append(links, t.name(service)+":"+cmp.Or(alias, service))
	}
	spec.Networks = map[string]*network.EndpointSettings{}
	for i, key := range s.NetworksByPriority() {
		config := *cmp.Or(s.Networks[key], &types.ServiceNetworkConfig{})
		endpoint := &network.EndpointSettings{Aliases: append([]string{s.Name}, config.Aliases...), Links: links, MacAddress: config.MacAddress}
		if s.ContainerName != "" {
			endpoint.Aliases = append(endpoint.Aliases, s.ContainerName)
		}
		if config.Ipv4Address != "" {
			endpoint.IPAMConfig = &network.EndpointIPAMConfig{IPv4Address: config.Ipv4Address}
		}
		if i == 0 {
			spec.Host.NetworkMode = container.NetworkMode(t.network(key))
			endpoint.MacAddress = cmp.Or(endpoint.MacAddress, s.MacAddress)
		}
		spec.Networks[t.network(key)] = endpoint
	}
}

func exposedPorts(s types.ServiceConfig) (nat.PortSet, error) {
	specs := slices.Clone(s.Expose)
	for _, port := range s.Ports {
		specs = append(specs, fmt.Sprintf("%d/%s", port.Target, port.Protocol))
	}
	ports, _, err := nat.ParsePortSpecs(specs)
	if err != nil {
		return nil, fmt.Errorf("expose: %w", err)
	}
	return ports, nil
}

func healthCheck(h *types.HealthCheckConfig) *container.HealthConfig {
	if h == nil {
		return nil
	}
	duration := func(d *types.Duration) time.Duration { return time.Duration(*cmp.Or(d, new(types.Duration))) }
	check := &container.HealthConfig{
		Test: h.Test, Retries: int(*cmp.Or(h.Retries, new(uint64))), Interval: duration(h.Interval), Timeout: duration(h.Timeout),
		StartPeriod: duration(h.StartPeriod), StartInterval: duration(h.StartInterval),
	}
	if h.Disable {
		check.Test = []string{"NONE"}
	}
	return check
}

// secure applies security_opt. Two of its forms are the client's to interpret.
func (t translator) secure(options []string, host *container.HostConfig) error {
	for _, option := range options {
		key, value, ok := strings.Cut(option, "=")
		if !ok {
			key, value, _ = strings.Cut(option, ":")
		}
		switch {
		case option == "systempaths=unconfined":
			host.MaskedPaths, host.ReadonlyPaths = []string{}, []string{}
			continue
		case key == "seccomp" && value != "unconfined" && value != "builtin":
			profile, err := os.ReadFile(t.model.RelativePath(value))
			if err != nil {
				return fmt.Errorf("security_opt: %w", err)
			}
			option = "seccomp=" + string(profile)
		}
		host.SecurityOpt = append(host.SecurityOpt, option)
	}
	return nil
}
