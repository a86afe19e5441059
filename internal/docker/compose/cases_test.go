package compose

import (
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/system"
	"github.com/google/go-cmp/cmp"

	"tierloop/internal/base/exit"
	"tierloop/internal/config"
)

func TestOnlyWhatRunsMustResolve(t *testing.T) {
	cfg, _ := config.Load(config.Source{})
	const rviz = `  rviz: {image: "${NO_IMAGE:?name it}", profiles: [gui], environment: ["DISPLAY=${NO_DISPLAY}"], volumes: ["$NO_AUTH:$NO_AUTH"],
    ports: ["${NO_PORT}:80"], group_add: [$NO_VIDEO, $NO_RENDER], mem_limit: $NO_MEMORY, env_file: $NO_HOME/env}`
	source := Source{Substitute: cfg.Substitute}
	if _, l := layout(t, source, db("command: ['${NO_DISPLAY:-none}']")+rviz); !slices.Equal(l.Services["db"].Config.Cmd, []string{"none"}) {
		t.Errorf("the default gave way: %q", l.Services["db"].Config.Cmd)
	}
	for _, file := range []string{
		db("environment: ['D=${NO_DISPLAY}']") + rviz,
		db("env_file: '${NO_DISPLAY}/env'"),
		db("tty: $NO_DISPLAY"),
		db("volumes: ['${NO_DISPLAY}:/d']"),
		db("volumes: [vol:/v]") + "volumes: {vol: {driver: $NO_DISPLAY}}",
	} {
		if _, err := load(t, source, file); exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), "${NO_DISPLAY} is not set") {
			t.Errorf("%s\ngot %v", file, err)
		}
	}
}

func TestADependencyOutOfReachIsNoticed(t *testing.T) {
	p, _ := layout(t, Source{}, sut("depends_on: {mavros: {condition: service_started}, near: {condition: service_started}, once: {condition: service_completed_successfully}}")+
		"  mavros: {image: a}\n  near: {image: a, networks: [e2e-net]}\n  once: {image: a}")
	if diff := cmp.Diff([]string{"services.mavros is not on e2e-net, so the SUT, which depends on it, cannot reach it: add networks: [e2e-net]"}, p.Notices); diff != "" {
		t.Error(diff)
	}
}

func TestTheEngineCannotAddIPv6(t *testing.T) {
	_, l := layout(t, Source{}, db(""))
	if v6 := l.Networks[Network].Options.EnableIPv6; v6 == nil || *v6 {
		t.Error("IPv6 is left to the engine's default-network-opts")
	}
}

func TestWhatTheMachineLacks(t *testing.T) {
	able := system.Info{
		Runtimes: map[string]system.RuntimeWithStatus{"runc": {}, "nvidia": {}}, CDISpecDirs: []string{"/etc/cdi"}, CgroupDriver: "systemd",
		MemoryLimit: true, SwapLimit: true, CPUCfsQuota: true, CPUSet: true, PidsLimit: true,
	}
	bare, noDriver, desktop := system.Info{Runtimes: map[string]system.RuntimeWithStatus{"runc": {}}}, able, able
	noDriver.CgroupDriver, desktop.OperatingSystem = "none", "Docker Desktop"
	for _, c := range []struct {
		keys             string
		info             system.Info
		missing, warning string
	}{
		{"runtime: nvidia, gpus: all, devices: [/dev/null, nvidia.com/gpu=all], mem_limit: 1g, cpus: 1", able, "", ""},
		{"runtime: io.containerd.kata.v2", bare, "", ""},
		{"devices: [/dev/absent]", desktop, "", ""},
		{"runtime: nvidia", bare, "runtime is nvidia, and the engine has only runc", ""},
		{"devices: [/dev/absent]", able, "there is no /dev/absent", ""},
		{"devices: [nvidia.com/gpu=all]", bare, "features.cdi", ""},
		{"gpus: all", bare, "", "no nvidia runtime"},
		{"mem_limit: 1g", noDriver, "", "limit on memory"},
		{"deploy: {resources: {limits: {cpus: '1'}}}", bare, "", "limit on CPU time"},
	} {
		p, _ := layout(t, Source{}, sut(c.keys))
		missing, warnings := p.checkMachine(func() system.Info { return c.info }, true)
		says := func(found problems, want string) bool {
			return len(found) == min(len(want), 1) && strings.Contains(strings.Join(found, ""), want)
		}
		if !says(missing, c.missing) || !says(warnings, c.warning) {
			t.Errorf("%s: got %q and warnings %q", c.keys, missing, warnings)
		}
	}
}
