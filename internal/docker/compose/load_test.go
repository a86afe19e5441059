package compose

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/google/go-cmp/cmp"

	"tierloop/e2e/docker"
	"tierloop/internal/base/exit"
)

func load(t *testing.T, source Source, override string) (*Project, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "compose.yml")
	if err := os.WriteFile(path, []byte(override), 0o644); err != nil {
		t.Fatal(err)
	}
	source.Files = []string{path}
	return Load(t.Context(), source)
}

func layout(t *testing.T, source Source, override string, peers ...string) (*Project, Layout) {
	t.Helper()
	p, err := load(t, source, override)
	if err != nil {
		t.Fatal(err)
	}
	l, err := p.Layout("x", peers)
	if err != nil {
		t.Fatal(err)
	}
	return p, l
}

func sut(keys string) string { return "services:\n  gps-denied-onboard: {" + keys + "}\n" }
func db(keys string) string  { return "services:\n  db: {image: db, " + keys + "}\n" }

func TestRefusals(t *testing.T) {
	link := filepath.Join(t.TempDir(), "innocent")
	if err := os.Symlink("/var/run", link); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][2]string{
		// The SUT could get out.
		{"networks: {e2e-net: {internal: false}}", "could get out: networks.e2e-net is not internal"},
		{"networks: {e2e-net: {driver_opts: !reset null}}", "leaves the host in reach"},
		{"networks: {e2e-net: !override {external: true}}", "networks.e2e-net is external"},
		{"networks: {e2e-net: {driver: macvlan}}", "has driver macvlan"},
		{"networks: {e2e-net: {enable_ipv6: true}}", "has enable_ipv6"},
		{sut("networks: [default]"), "is on a second network, default"},
		{sut("network_mode: host, networks: !reset null"), "has network_mode: host"},
		{sut("network_mode: host, privileged: true"), "could get out: services.gps-denied-onboard has network_mode: host; remove it"},
		{"networks: {e2e-net: {driver_opts: {com.docker.network.enable_ipv6: 'true'}}}", "has enable_ipv6"},
		{sut("privileged: true"), "is privileged"},
		{sut("pid: host"), "has pid: host"},
		{sut("cap_add: [cap_sys_module]"), "has cap_add: cap_sys_module"},
		{sut("volumes: [/var/run/docker.sock:/s]"), "mounts /var/run/docker.sock, and with it the Docker socket"},
		{sut("volumes: [/run/user/1000/docker.sock:/s]"), "the Docker socket"},
		{sut("volumes: ['/:/host:ro']"), "the Docker socket"},
		{sut("volumes: [" + link + ":/s]"), "the Docker socket"},
		{sut("volumes: [vol:/s]") + "volumes: {vol: {driver_opts: {o: bind, type: none, device: /run}}}", "the Docker socket"},
		{sut("volumes_from: [db]") + "  db: {image: db, volumes: [/var/run/docker.sock:/s]}", "the Docker socket"},
		{sut("volumes_from: ['container:other']"), "cannot be checked"},

		// Keys that we would otherwise ignore.
		{db("blkio_config: {weight: 10}"), "services.db.blkio_config is not supported"},
		{db("post_start: [{command: x}]"), "services.db.post_start is not supported"},
		{db("use_api_socket: true"), "services.db.use_api_socket is not supported"},
		{db("deploy: {placement: {constraints: [a]}}"), "services.db.deploy.placement is not supported"},
		{db("build: {context: ., cache_to: [x]}"), "services.db.build.cache_to is not supported"},
		{db("networks: {e2e-net: {link_local_ips: [169.254.0.1]}}"), "services.db.networks.e2e-net.link_local_ips is not supported"},
		{db("volumes: [{type: bind, source: ., target: /a, bind: {recursive: disabled}}]"), "services.db.volumes[0].bind.recursive is not supported"},
		{db("volumes: [{type: image, source: a, target: /a}]"), "type image is not supported"},
		{db("secrets: [s]") + "secrets: {s: {external: true}}", "secrets.s.external is not supported"},
		{db("scale: 2"), "must be 1, not 2"},
		{db("pull_policy: daily"), `pull_policy "daily" is not supported`},
		{db("deploy: {resources: {reservations: {cpus: '1'}}}"), "reservations.cpus needs a swarm"},
		{db("imagee: x"), "imagee"},
		{db("volumes: [vol:/v]") + "volumes: {vol: {name: precious}}", "volumes.vol.name would be shared"},
		{db("secrets: [s]") + "secrets: {s: {file: absent}}", "secrets.s.file: stat"},
		{db("secrets: [s]") + "secrets: {s: {environment: NEVER_SET_ANYWHERE}}", "NEVER_SET_ANYWHERE, which is not set"},
		{db("secrets: [{source: s, mode: 0o400}]") + "secrets: {s: {file: compose.yml}}", "do not apply to s"},

		// The harness could not work, or would destroy data.
		{db("depends_on: [gps-denied-onboard]"), "services.db depends on gps-denied-onboard"},
		{"volumes: {fdr-output: !override {external: true}}", "volumes.fdr-output is emptied"},
		{"volumes: {frames: {driver_opts: {o: bind, type: none, device: /data}}}", "volumes.frames is emptied"},
		{sut("volumes: [./fdr:/var/azaion/fdr]"), "must keep fdr-output"},
		{sut("profiles: [later]"), "gps-denied-onboard"},
		{"services: {gps-denied-onboard: !reset null, e2e-runner: {depends_on: !reset null}}", "services.gps-denied-onboard must stay enabled"},
		{"services: {e2e-runner: {tty: true}}", "would garble"},
		{"secrets: {mavlink_passkey: {file: compose.yml}}", "set passkey"},
		{"services: [", "compose.yml"},
	} {
		_, err := load(t, Source{}, c[0])
		if err == nil || !strings.Contains(err.Error(), c[1]) || exit.Of(err) != exit.Usage {
			t.Errorf("%s\ngot %v (exit %d), want a usage error with %q", c[0], err, exit.Of(err), c[1])
		}
	}
}

func TestOverridesAreNoticed(t *testing.T) {
	p, l := layout(t, Source{Reserved: []string{"FC_ADAPTER", "FDR_DIR"}},
		db("ports: ['5432:5432'], container_name: pg, restart: always, networks: [default, e2e-net], x-note: fine")+
			"  gps-denied-onboard: {environment: {FDR_DIR: /mine, OTHER: kept}}")
	var keys []string
	for _, notice := range p.Notices {
		keys = append(keys, strings.Fields(notice)[0])
	}
	if diff := cmp.Diff([]string{"services.db.ports", "services.db.container_name", "services.db.restart", "services.db.networks",
		"services.gps-denied-onboard.environment.FDR_DIR"}, keys); diff != "" {
		t.Error(diff)
	}
	if s := l.Services["db"]; s.Name != "x-db" || s.Host.PortBindings != nil || s.Host.RestartPolicy.Name != "" || s.Host.DNS != nil {
		t.Errorf("got %+v", s.Spec)
	}
}

// These need an engine or hardware that the differential test cannot count on.
func TestKeysForOtherMachines(t *testing.T) {
	p, l := layout(t, Source{}, sut(`runtime: nvidia, annotations: {a: b}, storage_opt: {size: 1G}, cpu_rt_period: 1000, cpu_rt_runtime: 500,
      mac_address: "02:00:00:00:00:01", volumes: ["./a:/a:z", {type: volume, source: frames, target: /b, volume: {subpath: live}}]`))
	s := l.Services[SUT]
	h := s.Host
	got := []any{h.Runtime, h.Annotations["a"], h.StorageOpt["size"], h.CPURealtimePeriod, h.CPURealtimeRuntime,
		s.Networks["x-e2e-net"].MacAddress, strings.HasSuffix(h.Binds[0], ":/a:rw,z"), h.Mounts[3].VolumeOptions.Subpath}
	if diff := cmp.Diff([]any{"nvidia", "b", "1G", int64(1000), int64(500), "02:00:00:00:00:01", true, "live"}, got); diff != "" {
		t.Error(diff)
	}
	for engine, want := range map[string]int{"1.41": 2, "1.43": 1, "1.45": 0} {
		if found := p.checkAPI(func(version string) bool { return version <= engine }); len(found) != want {
			t.Errorf("API %s: got %q, want %d keys refused", engine, found, want)
		}
	}
}

func TestEveryHonouredKeyIsDocumentedAndTested(t *testing.T) {
	read := func(paths ...string) (text string) {
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			text += string(content)
		}
		return text
	}
	manual, tests := read("../../../docs/compose.md"), read("testdata/everything/compose.yml", "load_test.go", "images_test.go")
	for _, key := range strings.Fields(honoured[reflect.TypeFor[types.ServiceConfig]()]) {
		if !strings.Contains(manual, "`"+key+"`") || !strings.Contains(tests, key+":") {
			t.Errorf("%s is missing from docs/compose.md, or from the differential test's file", key)
		}
	}
}

func TestLayoutHasOnlyWhatIsNeeded(t *testing.T) {
	names := func(l Layout) []string { return slices.Sorted(maps.Keys(l.Services)) }
	_, l := layout(t, Source{}, db("depends_on: [mock-suite-sat-service]"), "inav-sitl")
	if diff := cmp.Diff([]string{"db", Runner, SUT, "inav-sitl", Satellite}, names(l)); diff != "" {
		t.Error(diff)
	}
	// One file serves both tiers.
	_, l = layout(t, Source{Tier2: true}, sut("shm_size: 1g, privileged: true"), GCS)
	if diff := cmp.Diff([]string{Runner, GCS}, names(l)); diff != "" {
		t.Error(diff)
	}
}

func TestUsersSUTInheritsNothingOfThePlaceholder(t *testing.T) {
	if p, _ := layout(t, Source{}, sut("shm_size: 1g")); p.OwnSUT() {
		t.Error("the placeholder counts as the user's SUT")
	}
	for _, keys := range []string{"image: mine", "build: ."} {
		p, l := layout(t, Source{}, sut(keys))
		s := l.Services[SUT]
		if !p.OwnSUT() || s.Config.Cmd != nil || s.Config.User != "" || s.Host.CapDrop != nil || p.model.Services[SUT].PullPolicy != "missing" {
			t.Errorf("with %s: own %v, %+v", keys, p.OwnSUT(), s.Spec)
		}
	}
}

// Load skips validation for the built-in file alone, so it is validated here.
// A user may also pass that file itself.
func TestBuiltInFileLaidOverItself(t *testing.T) {
	builtIn, err := docker.Files.ReadFile(docker.ComposeFile)
	if err != nil {
		t.Fatal(err)
	}
	_, l := layout(t, Source{}, string(builtIn))
	if runner := l.Services[Runner]; len(runner.Host.Binds) > 0 || len(runner.Host.Mounts) != 4 {
		t.Errorf("the runner has more than its volumes: %v %v", runner.Host.Binds, runner.Host.Mounts)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	clean := db("environment: {A: é}")
	_, want := layout(t, Source{}, clean)
	for name, text := range map[string]string{"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean, "version": "version: '3.8'\n" + clean} {
		if _, got := layout(t, Source{}, text); !reflect.DeepEqual(got.Services["db"], want.Services["db"]) {
			t.Errorf("%s changes the service: %+v", name, got.Services["db"])
		}
	}
}
