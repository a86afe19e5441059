package acceptance

import (
	"context"
	"debug/elf"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"tierloop/internal/docker/engine"
	"tierloop/internal/test/testenv"
)

// inProject prepares a command in a folder that "tierloop init" has filled.
func inProject(t *testing.T, program string, args ...string) *invocation {
	t.Helper()
	i := prepare(t, program, args...)
	prepare(t, testenv.Binary(t), "init", i.Dir).wait().wantExit(0)
	return i
}

func staticBusybox(t *testing.T) string {
	busybox := testenv.Tool(t, "busybox")
	program, err := elf.Open(busybox)
	if err != nil || program.Section(".interp") != nil {
		testenv.Missing(t, "%s is not a static Linux program", busybox)
	}
	check(t, program.Close())
	content, err := os.ReadFile(busybox)
	check(t, err)
	return string(content)
}

// edit changes a scaffolded file, as its comments invite the user to.
func (i *invocation) edit(name, old, replacement string) *invocation {
	content, err := os.ReadFile(filepath.Join(i.Dir, name))
	check(i.t, err)
	wantText(i.t, name, string(content), old)
	return i.write(name, strings.Replace(string(content), old, replacement, 1))
}

// bindShellSUT gives the project a SUT with a path and a kind of readiness of its own.
func bindShellSUT(i *invocation) *invocation {
	t := i.t
	check(t, os.CopyFS(filepath.Join(i.Dir, "my sut"), os.DirFS("testdata/shell-sut")))
	i.edit("my sut/Dockerfile", "scratch\n", "scratch\nLABEL test="+i.ID+"\n") // an image of this test's alone
	return i.write("my sut/busybox", staticBusybox(t)).edit("tierloop.yaml", "  # image: my-sut:latest\n", `
  build: {context: my sut}
  paths: {fdr: /records}
  env: {RECORDS: "${sut.paths.fdr}"}
  ready: {type: log, pattern: is up}
  fdr: {strategy_field: vio}
`)
}

func TestAForeignSUTGetsATruthfulReport(t *testing.T) {
	t.Parallel()
	pattern := "SMOKE-01 or FT-P-09 or FT-P-12"
	if testenv.Full() {
		pattern += " or FT-P-11 or FT-P-17"
	}
	args := slices.Concat([]string{"run", "--fc", "stand-in", "--data", "synthetic", "-k", pattern}, oneCell)
	f := bindShellSUT(inProject(t, testenv.Binary(t), args...)).finish().wantExit(1)
	defer docker(t, "rmi", "--force", f.record().Run.Images["gps-denied-onboard"])
	if smoke := f.wantRows("SMOKE-01", "PASS")[0]; smoke.Message != "" {
		t.Errorf("SMOKE-01 used no stand-in, and says %q", smoke.Message)
	}
	f.wantRows("FT-P-09-iNav", "PASS", "stand-in iNav", "synthetic flight")
	f.wantRows("FT-P-12", "FAIL", "position_rate")
	if testenv.Full() {
		f.wantRows("FT-P-11", "FAIL", "fixes_without_origin")
		f.wantRows("FT-P-17", "FAIL")
	}
	if run := f.record().Run; !run.Real["sut"] || run.Real["inav"] || !run.CellsConfirmed["inav/okvis2"] || strings.Contains(f.file("report.csv"), "placeholder") {
		t.Errorf("real: %v, confirmed: %v\n%s", run.Real, run.CellsConfirmed, f.file("report.csv"))
	}
}

// withoutFirmware is the engine as it looks before any "sitl add", whatever this machine has.
func withoutFirmware(t *testing.T) string {
	eng, err := engine.Connect(t.Context())
	check(t, err)
	socket, local := strings.CutPrefix(eng.Host(), "unix://")
	check(t, eng.Close())
	if !local {
		testenv.Missing(t, "the engine is not on a local socket")
	}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine" },
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}},
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/images/tierloop-sitl-") {
			http.NotFound(w, r)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	private, err := os.MkdirTemp("", "engine") // short enough for a socket's name, and ours alone
	check(t, err)
	check(t, server.Listener.Close())
	server.Listener, err = net.Listen("unix", filepath.Join(private, "socket"))
	check(t, err)
	server.Start()
	t.Cleanup(func() {
		server.Close()
		check(t, os.RemoveAll(private))
	})
	return "unix://" + server.Listener.Addr().String()
}

func TestAForeignSUTWithoutFirmwareIsToldHowToGetIt(t *testing.T) {
	t.Parallel()
	testenv.Docker(t)
	host := withoutFirmware(t)
	for _, command := range []string{"run --data synthetic", "run", "doctor"} {
		i := bindShellSUT(inProject(t, testenv.Binary(t), strings.Fields(command)...))
		i.Env = append(i.Env, "DOCKER_HOST="+host)
		f := i.finish().wantExit(2, "tierloop sitl pull ardupilot", "tierloop sitl add inav PATH", "--fc stand-in")
		if _, err := os.Stat(f.Dir); err == nil {
			t.Errorf("%s made a run's folder", command)
		}
	}
}

func TestTheScaffoldsMakeTargetsRun(t *testing.T) {
	t.Parallel()
	selection := "ARGS=" + strings.Join(oneCell, " ") + " -k "
	i := inProject(t, testenv.Tool(t, "make"), "run-tier1", "TIERLOOP="+testenv.Binary(t), selection+"EXAMPLE-02")
	shell := "tierloop-" + i.ID // in place of the image that would be pulled
	i.write("shell/sh", staticBusybox(t)).write("shell/Dockerfile", "FROM scratch\nCOPY sh /bin/sh\n")
	docker(t, "build", "--quiet", "--tag", shell, filepath.Join(i.Dir, "shell"))
	defer docker(t, "rmi", shell)
	i.edit("tierloop.yaml", "# scenarios:", "scenarios: [e2e/scenarios/commands.yaml]").edit("e2e/scenarios/commands.yaml", "busybox:1.37", shell)
	i.finish().wantExit(0).wantRows("EXAMPLE-02", "PASS")

	i = inProject(t, "make", "run-scenarios", "HARNESS_SRC="+testenv.Root(t), selection+"EXAMPLE-01")
	i.Env = append(i.Env, checkoutsModulesOnly(t), "GOFLAGS=")
	i.finish().wantExit(0).wantRows("EXAMPLE-01", "PASS")

	if !testenv.Full() {
		return
	}
	again := prepare(t, filepath.Join(i.Dir, "bin", "tierloop"), slices.Concat([]string{"run", "-k", "EXAMPLE-01"}, oneCell,
		[]string{"--set", "sut.defects=ignore-sigterm", "--set", "sut.stop_grace=100ms"})...)
	again.finish().wantExit(1).wantRows("EXAMPLE-01", "FAIL", "exit_code is 137")
}

var downloaded sync.Once

// checkoutsModulesOnly returns the variable that keeps Go to the modules in the checkout's go.mod.
// It downloads them all first, since a workspace reads also those that no build for Linux has needed.
func checkoutsModulesOnly(t *testing.T) string {
	downloaded.Do(func() {
		if out, err := exec.Command("go", "-C", testenv.Root(t), "mod", "download").CombinedOutput(); err != nil {
			t.Errorf("go mod download: %v\n%s", err, out)
		}
	})
	return "GOPROXY=off"
}
