package stack

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"tierloop/internal/api/sut"
	"tierloop/internal/docker/compose"
	"tierloop/internal/test/testenv"
)

// settings is what the engine knows of a container, with a project's names taken out.
type settings struct {
	Image    string
	Config   container.Config
	Host     container.HostConfig
	Mounts   []container.MountPoint
	Networks map[string]endpoint
}

type endpoint struct{ Aliases, Links []string }

// differences is the list in docs/compose.md. Each is erased from both sides.
var differences = map[string]func(*settings){
	"`ports`":   func(s *settings) { s.Host.PortBindings = nil },
	"`restart`": func(s *settings) { s.Host.RestartPolicy = container.RestartPolicy{} },
	"`container_name`": func(s *settings) {
		for name, e := range s.Networks {
			e.Aliases = slices.DeleteFunc(e.Aliases, func(alias string) bool { return strings.HasSuffix(alias, "named") })
			s.Networks[name] = e
		}
	},
	"`image`": func(s *settings) { s.Config.Image = "" }, // by id; settings.Image has it for both
	"`labels`": func(s *settings) {
		maps.DeleteFunc(s.Config.Labels, func(key, _ string) bool {
			return strings.HasPrefix(key, composePrefix) || strings.HasPrefix(key, "tierloop.")
		})
	},
	"`logging`": func(s *settings) {
		if s.Host.LogConfig.Config["max-size"] != "1m" { // it is not the one that the file sets
			s.Host.LogConfig = container.LogConfig{}
		}
	},
	"`dns`": func(s *settings) {
		s.Host.DNS = slices.DeleteFunc(s.Host.DNS, func(address string) bool { return address == "127.0.0.1" })
	},
}

var (
	shortID         = regexp.MustCompile(`^[0-9a-f]{12}$`)
	anonymousVolume = regexp.MustCompile(`(["/])[0-9a-f]{64}`)
)

// describe spells a container's settings in one way, where the API has several.
func describe(t *testing.T, found container.InspectResponse, names *strings.Replacer) (s settings) {
	s = settings{found.Image, *found.Config, *found.HostConfig, found.Mounts, map[string]endpoint{}}
	for name, e := range found.NetworkSettings.Networks {
		s.Networks[name] = endpoint{e.Aliases, e.Links}
	}
	if shortID.MatchString(s.Config.Hostname) {
		s.Config.Hostname = ""
	}
	spelled := names.Replace(string(must(json.Marshal(s))(t)))
	s = settings{}
	check(t, json.Unmarshal([]byte(anonymousVolume.ReplaceAllString(spelled, "$1")), &s))

	// Mounts has the outcome of both forms, apart from the options of a tmpfs.
	s.Host.Binds, s.Host.Mounts = nil, slices.DeleteFunc(s.Host.Mounts, func(m mount.Mount) bool { return m.Type != mount.TypeTmpfs })
	for i := range s.Mounts {
		s.Mounts[i].Mode = ""
	}
	slices.SortFunc(s.Mounts, func(a, b container.MountPoint) int { return strings.Compare(a.Destination, b.Destination) })
	slices.SortFunc(s.Host.Ulimits, func(a, b *container.Ulimit) int { return strings.Compare(a.Name, b.Name) })
	slices.Sort(s.Config.Env)
	for i, option := range s.Host.SecurityOpt {
		s.Host.SecurityOpt[i] = strings.Join(strings.Fields(option), "")
	}
	for name, e := range s.Networks {
		// The engine adds these when a container starts, and only the holder has.
		own := func(alias string) bool { return alias == s.Config.Hostname || shortID.MatchString(alias) }
		s.Networks[name] = endpoint{
			slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(e.Aliases, own)))),
			slices.DeleteFunc(e.Links, func(link string) bool { return !strings.HasSuffix(link, ":alias") }),
		}
	}
	for _, erase := range differences {
		erase(&s)
	}
	return s
}

func TestContainersAgreeWithDockerCompose(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, ""), t.Context()
	root := testenv.Root(t)
	check(t, os.CopyFS(r.dir, os.DirFS(filepath.Join(root, "internal/docker/compose/testdata/everything"))))
	check(t, os.CopyFS(r.dir, os.DirFS(filepath.Join(root, "e2e/docker"))))
	if file := filepath.Join(r.dir, "compose.yml"); docker(t, "version", "--format={{.Server.APIVersion}}") < "1.44" { // it has no CDI
		check(t, os.WriteFile(file, []byte(strings.Replace(string(must(os.ReadFile(file))(t)), ", nvidia.com/gpu=all", "", 1)), 0o644))
	}
	env := map[string]string{"RUN_ID": r.options.RunID, "SHELL_IMAGE": shellImage, "ENGINE_ARCH": runtime.GOARCH}
	services := []string{"base", "included", "beside", "client", "files", compose.SUT} // each after what it depends on

	project := "peer-" + token()
	peer := func(args ...string) string {
		t.Helper()
		cmd := exec.Command(testenv.Compose(t), append([]string{"-p", project, "--profile", "wanted", "-f", "docker-compose.test.yml", "-f", "compose.yml"}, args...)...)
		cmd.Dir, cmd.Env = r.dir, withVariables(os.Environ(), env)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("compose %q: %v\n%s", args, err, &stderr)
		}
		return string(out)
	}
	t.Cleanup(func() { peer("down", "--volumes") })
	peer(append([]string{"create"}, services...)...)

	// Several of these cannot start without a GPU, so they are only created.
	r.project = must(compose.Load(ctx, compose.Source{Files: []string{filepath.Join(r.dir, "compose.yml")}, Profiles: []string{"wanted"}, Env: env}))(t)
	must(r.project.Images(ctx, r.eng, r.own, io.Discard))(t)
	s := must(newStack(r.eng, r.project, r.options))(t)
	t.Cleanup(func() { check(t, s.Down(ctx)) })
	check(t, s.prepare(ctx))
	if _, ok := s.layout.Services["unwanted"]; ok {
		t.Error("a service of another profile is in the stack")
	}
	ours, theirs := map[string]container.InspectResponse{}, map[string]container.InspectResponse{}
	var renames []string
	for _, name := range services {
		if name == compose.SUT {
			ours[name] = r.wholeSUT(s)
		} else {
			ours[name] = must(r.eng.Inspect(ctx, must(s.create(ctx, name, s.layout.Services[name]))(t)))(t)
		}
		listed := must(r.eng.Containers(ctx, composeProject+"="+project, composeService+"="+name))(t)
		theirs[name] = must(r.eng.Inspect(ctx, listed[0].ID))(t)
		for _, found := range []container.InspectResponse{ours[name], theirs[name]} {
			renames = append(renames, found.ID, name, found.Name[1:], name)
		}
	}
	names := strings.NewReplacer(append(renames, project+"_", "", s.id+"-", "",
		filepath.Join(s.state.dir, passkeyName), filepath.Join(r.dir, "secrets", compose.PasskeySecret))...)
	for _, name := range services {
		if diff := cmp.Diff(describe(t, theirs[name], names), describe(t, ours[name], names), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-Compose +ours):\n%s", name, diff)
		}
	}

	const network = "{{.Driver}} {{.Internal}} {{.Attachable}} {{.EnableIPv6}} {{.Options}} {{index .Labels `tier`}}"
	const volume = "{{.Driver}} {{.Options}} {{index .Labels `kind`}}"
	for _, c := range [][3]string{{"network", compose.Network, network}, {"network", "backend", network}, {"volume", "data", volume}} {
		both := strings.Split(docker(t, c[0], "inspect", "--format="+c[2], project+"_"+c[1], s.id+"-"+c[1])+" ", "\n")
		if strings.TrimSpace(both[0]) != strings.TrimSpace(both[1]) {
			t.Errorf("%s %s is %q under Compose, and %q under our driver", c[0], c[1], both[0], both[1])
		}
	}

	peer("start", "files")
	docker(t, "wait", theirs["files"].ID)
	want, got := docker(t, "logs", theirs["files"].ID), docker(t, "start", "--attach", ours["files"].ID)
	if wantText(t, got, "/run/secrets/token 440 0 0\nhello there"); got != want {
		t.Errorf("secrets and configs (-Compose +ours):\n%s", cmp.Diff(want, got))
	}

	manual := string(must(os.ReadFile(filepath.Join(root, "docs/compose.md")))(t))
	_, table, _ := strings.Cut(manual, "## Differences from Compose")
	for key := range differences {
		wantText(t, table, "\n| "+key)
	}
}

// wholeSUT joins a SUT and its holder into the one container that they act as.
func (r *rig) wholeSUT(s *Stack) container.InspectResponse {
	check(r.T, s.sut.Reset(r.Context(), sut.Launch{}, r.dir))
	whole := must(r.eng.Inspect(r.Context(), s.sut.current.id))(r.T)
	h := must(r.eng.Inspect(r.Context(), s.sut.current.holder.id))(r.T)
	whole.NetworkSettings = h.NetworkSettings
	whole.Config.Hostname, whole.Config.Domainname, whole.Config.ExposedPorts = h.Config.Hostname, h.Config.Domainname, h.Config.ExposedPorts
	host := whole.HostConfig
	host.NetworkMode, host.ExtraHosts = h.HostConfig.NetworkMode, h.HostConfig.ExtraHosts
	host.DNS, host.DNSSearch, host.DNSOptions = h.HostConfig.DNS, h.HostConfig.DNSSearch, h.HostConfig.DNSOptions
	maps.Copy(host.Sysctls, h.HostConfig.Sysctls)
	return whole
}
