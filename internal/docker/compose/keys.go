package compose

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"tierloop/e2e/docker"
)

// honoured lists the keys that Layout, Images or override act on. It is an
// allow list, so that a key which Compose gains is refused and not ignored.
// A section that is not listed here is honoured whole.
var honoured = map[reflect.Type]string{
	reflect.TypeFor[types.Project](): "name services networks volumes secrets configs",
	reflect.TypeFor[types.ServiceConfig](): `name annotations build cap_add cap_drop cgroup cgroup_parent command configs
		container_name cpu_period cpu_quota cpu_rt_period cpu_rt_runtime cpu_shares cpus cpuset depends_on deploy develop
		device_cgroup_rules devices dns dns_opt dns_search domainname entrypoint env_file environment expose extra_hosts gpus
		group_add healthcheck hostname image init ipc label_file labels links logging mac_address mem_limit mem_reservation
		mem_swappiness memswap_limit network_mode networks oom_kill_disable oom_score_adj pid pids_limit platform ports
		privileged profiles pull_policy read_only restart runtime scale secrets security_opt shm_size stdin_open
		stop_grace_period stop_signal storage_opt sysctls tmpfs tty ulimits user userns_mode uts volumes volumes_from working_dir`,
	reflect.TypeFor[types.BuildConfig](): `context dockerfile dockerfile_inline args target labels network no_cache pull
		cache_from extra_hosts shm_size ssh secrets additional_contexts tags`,
	reflect.TypeFor[types.DeployConfig]():         "replicas resources restart_policy",
	reflect.TypeFor[types.Resource]():             "cpus memory pids devices",
	reflect.TypeFor[types.ServiceNetworkConfig](): "aliases priority ipv4_address mac_address",
	reflect.TypeFor[types.ServiceVolumeConfig]():  "type source target read_only consistency bind volume tmpfs",
	reflect.TypeFor[types.ServiceVolumeBind]():    "selinux propagation create_host_path",
	reflect.TypeFor[types.ServiceVolumeVolume]():  "nocopy subpath",
	reflect.TypeFor[types.NetworkConfig]():        "name driver driver_opts ipam external internal attachable labels enable_ipv6",
	reflect.TypeFor[types.IPAMConfig]():           "config",
	reflect.TypeFor[types.SecretConfig]():         "name file environment content",
	reflect.TypeFor[types.ConfigObjConfig]():      "name file environment content",
}

// unknownKeys returns the paths of the keys under value that are set and not honoured.
func unknownKeys(path string, value reflect.Value, allowed []string) (keys []string) {
	switch value.Kind() {
	case reflect.Pointer:
		if !value.IsNil() {
			return unknownKeys(path, value.Elem(), nil)
		}
	case reflect.Slice:
		for i := range value.Len() {
			keys = append(keys, unknownKeys(fmt.Sprintf("%s[%d]", path, i), value.Index(i), nil)...)
		}
	case reflect.Map:
		for key, element := range value.Seq2() {
			keys = append(keys, unknownKeys(path+"."+key.String(), element, nil)...)
		}
	case reflect.Struct:
		if list, ok := honoured[value.Type()]; ok {
			allowed = strings.Fields(list)
		}
		for field, content := range value.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			empty := content.IsZero() || (content.Kind() == reflect.Map || content.Kind() == reflect.Slice) && content.Len() == 0
			switch {
			case field.Anonymous:
				keys = append(keys, unknownKeys(path, content, allowed)...)
			case empty || key == "" || key == "-" || key == "#extensions":
			case allowed != nil && !slices.Contains(allowed, key):
				keys = append(keys, path+"."+key)
			default:
				keys = append(keys, unknownKeys(path+"."+key, content, nil)...)
			}
		}
	}
	return keys
}

// problems collects what is wrong, so that one run names all of it.
type problems []string

func (p *problems) add(refused bool, format string, args ...any) {
	if refused {
		*p = append(*p, fmt.Sprintf(format, args...))
	}
}

func (p *Project) checkKeys() (found problems) {
	for _, key := range unknownKeys("", reflect.ValueOf(p.model), nil) {
		found.add(true, "%s is not supported: remove it", key[1:])
	}
	for name, s := range p.model.Services {
		found.add(s.GetScale() != 1, "services.%s: scale and deploy.replicas must be 1, not %d", name, s.GetScale())
		policy, _, err := s.GetPullPolicy()
		found.add(err != nil || policy == types.PullPolicyRefresh, "services.%s.pull_policy %q is not supported: use missing, always, never or build", name, s.PullPolicy)
		for _, v := range s.Volumes {
			found.add(!slices.Contains([]string{types.VolumeTypeBind, types.VolumeTypeVolume, types.VolumeTypeTmpfs}, v.Type),
				"services.%s.volumes: type %s is not supported: use bind, volume or tmpfs", name, v.Type)
		}
		if s.Deploy != nil && s.Deploy.Resources.Reservations != nil {
			r := s.Deploy.Resources.Reservations
			found.add(r.NanoCPUs != 0, "services.%s.deploy.resources.reservations.cpus needs a swarm: use cpu_shares", name)
		}
	}
	const shared = "%s.%s.name would be shared by runs and removed by the first to end: remove it, or add external: true"
	for key, v := range p.model.Volumes {
		found.add(!bool(v.External) && v.Name != projectName+"_"+key, shared, "volumes", key)
	}
	for key, n := range p.model.Networks {
		found.add(!bool(n.External) && n.Name != projectName+"_"+key, shared, "networks", key)
	}
	slices.Sort(found)
	return found
}

// checkHarness refuses changes that would keep the harness from doing its work.
func (p *Project) checkHarness(tier2 bool) (found problems) {
	_, hasSUT := p.model.Services[SUT]
	found.add(!hasSUT && !tier2, "services.%s must stay enabled", SUT)
	for _, name := range append([]string{Runner}, Peers()...) {
		s, ok := p.model.Services[name]
		found.add(!ok || !onTestNetwork(s), "services.%s must stay enabled and on %s", name, Network)
	}
	runner := p.model.Services[Runner]
	found.add(runner.Tty, "services.%s.tty would garble the link to the worker: remove it", Runner)
	for _, name := range p.model.ServiceNames() {
		_, needs := p.model.Services[name].DependsOn[SUT]
		found.add(needs, "services.%s depends on %s, which is made anew for each scenario: remove that depends_on, link or shared namespace", name, SUT)
	}
	for _, key := range []string{FDRVolume, TileVolume, FrameVolume} {
		v := p.model.Volumes[key]
		found.add(bool(v.External) || v.DriverOpts["device"] != "" && v.DriverOpts["type"] != "tmpfs",
			"volumes.%s is emptied between scenarios, so it cannot be external or a folder of yours", key)
		for _, name := range []string{SUT, Runner} {
			s, ok := p.model.Services[name]
			found.add(ok && mountOf(s, key, "") < 0, "services.%s.volumes must keep %s: to move it in the SUT, set sut.paths in the configuration", name, key)
		}
	}
	passkey := p.model.Secrets[PasskeySecret]
	found.add(passkey.File != filepath.Join(p.model.WorkingDir, docker.PasskeyFile) || passkey.Environment != "",
		"secrets.%s cannot be replaced here, because the scenarios need it too: set passkey in the configuration", PasskeySecret)
	return found
}

func onTestNetwork(s types.ServiceConfig) bool {
	_, ok := s.Networks[Network]
	return ok
}
