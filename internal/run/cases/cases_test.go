package cases

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"tierloop/e2e/pytest"
	"tierloop/internal/plan/command"
	"tierloop/internal/test/exampletest"
	"tierloop/internal/test/testenv"
)

// start runs this machine's pytest on one file.
func start(t *testing.T, source string) (*Pytest, []command.Collected, error) {
	t.Helper()
	exampletest.NeedModules(t, "pytest")
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "test_it.py"), []byte(source), 0o644),
		os.WriteFile(filepath.Join(dir, pytest.Module+".py"), []byte(pytest.Source), 0o644))
	cmd := exec.Command(exampletest.Python, "-m", "pytest")
	cmd.Dir, cmd.Env = dir, []string{"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"}
	for name, value := range Variables(dir) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	in, out := testenv.Must(cmd.StdinPipe()), testenv.Must(cmd.StdoutPipe())
	cmd.Stderr = cmd.Stdout
	testenv.Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = in.Close()
		_, _ = io.Copy(io.Discard, out)
		_ = cmd.Wait()
	})
	return Connect(t.Context(), struct {
		io.Reader
		io.WriteCloser
	}{out, in})
}

// calls stands in for the scenario server, and lists the calls after begin.
func calls(t *testing.T) (env map[string]string, list func() string) {
	var mu sync.Mutex
	var seen []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route, answer := strings.TrimPrefix(r.URL.Path, "/v1/"), "{}"
		switch route {
		case "begin":
			_, _ = io.WriteString(w, `{"env": {"seed": 7}, "length": 3, "now": 100}`)
			return
		case "link/fixes":
			answer = `[{"at": 1, "error_m": "NaN", "velocity": [1, "-Inf", 0]}]`
		case "gcs/texts":
			answer = `[{"at": 1, "text": "NaN"}]`
		case "sut/control":
			w.WriteHeader(http.StatusConflict)
			answer = `{"kind": "sut_failed", "message": "it did not start"}`
		case "gcs/say":
			w.WriteHeader(http.StatusForbidden)
			answer = `{"kind": "undeclared", "message": "declare ground_station"}`
		}
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, route+" "+string(testenv.Must(io.ReadAll(r.Body))))
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	return map[string]string{"SCENARIO_URL": server.URL, "SCENARIO_TOKEN": "token"}, func() string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(seen, "; ")
	}
}

const endings = `import ctypes, math, os, subprocess, sys, time, pytest, tierloop
state = []
@pytest.fixture
def untidy():
    yield
    raise OSError("no")
def test_passes(scenario):
    state.append(1); print("\x1ehalf a line", end="")
    assert scenario.env.seed == 7 and state == [1] and sys.stdin.read() == ""
def test_fails():
    error = 63
    assert error < 50
def test_judges_nothing(): subprocess.Popen(["/bin/sleep", "600"])
def test_raises(): {}["x"]
def test_segfault(): ctypes.string_at(0)
def test_exit(): pytest.exit("enough", 0)
def test_os_exit(): os._exit(0)
def test_sys_exit(): sys.exit(0)
def test_skip(): pytest.skip()
@pytest.mark.xfail
def test_xpass(): pass
def test_teardown(untidy): pass
def test_sut_failed(sut): sut.start()
def test_refused(): tierloop.GroundStation().say("x")
def test_numbers(link, gcs, scenario):
    fix, = link.fixes()
    scenario.measure("m", link.fixes().of("error_m").max(), max=fix.velocity[1], unit=gcs.texts()[0].text)
def test_hangs(scenario):
    scenario.note("asleep"); time.sleep(600)
`

func TestEachEndingCostsOnlyItsOwnCase(t *testing.T) {
	p, _, err := start(t, endings)
	testenv.Check(t, err)
	const always, skipped = `{"from": 0, "to": "+Inf"}`, `report {"error": "the case was skipped or expected to fail, which only the traceability matrix can declare, under exceptions"}; end {}`
	for _, c := range []struct{ name, calls, exit, log string }{
		{"passes", `report {"held": true}; end {}`, "", "\x1ehalf a line"},
		{"fails", `report {"failure": "test_it.py:12: assert 63 < 50, in: assert error < 50"}; end {}`, "", "error = 63"},
		{"judges_nothing", `end {}`, "", ""},
		{"raises", `report {"error": "test_it.py:14: KeyError: 'x'"}; end {}`, "", ""},
		{"segfault", ``, "signal: segmentation fault", "in test_segfault"},
		{"exit", `report {"error": "the case stopped pytest: Exit('enough')"}; end {}`, "", ""},
		{"os_exit", ``, "", ""},
		{"sys_exit", `report {"error": "test_it.py:18: SystemExit: 0"}; end {}`, "", ""},
		{"skip", skipped, "", ""},
		{"xpass", skipped, "", ""},
		{"teardown", `report {"error": "test_it.py:6: OSError: no"}; end {}`, "", ""},
		{"sut_failed", `sut/control "start"; end {}`, "", "it did not start"},
		{"refused", `gcs/say "x"; report {"error": "test_it.py:24: declare ground_station"}; end {}`, "", ""},
		{"numbers", `link/fixes ` + always + `; link/fixes ` + always + `; gcs/texts ` + always +
			`; measure {"name": "m", "value": "NaN", "unit": "NaN", "max": "-Inf", "doc": ""}; end {}`, "", ""},
		{"hangs", `report {"note": "asleep"}`, "signal: quit", "in test_hangs"},
		{"gone", ``, "exit status 1", "no longer collects"},
		{"passes", `report {"held": true}; end {}`, "", ""},
	} {
		env, list := calls(t)
		if c.name == "hangs" {
			go func() {
				for list() == "" {
					time.Sleep(10 * time.Millisecond)
				}
				p.Signal(syscall.SIGQUIT)
			}()
		}
		var log strings.Builder
		exit := ""
		if err := p.Run(t.Context(), "test_it.py::test_"+c.name, env, &log); err != nil {
			exit = err.Error()
		}
		if list() != c.calls || exit != c.exit || !strings.Contains(log.String(), c.log) {
			t.Errorf("%s ended with %q, want %q\ncalls: %s\nwant:  %s\nits log, which should have %q:\n%s", c.name, exit, c.exit, list(), c.calls, c.log, &log)
		}
		p.Signal(syscall.SIGKILL) // too late for this case, and not for the next
	}

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	env, _ := calls(t)
	if err := p.Run(ctx, "test_it.py::test_hangs", env, io.Discard); err == nil || !p.Closed() {
		t.Errorf("a cancelled case gave %v, and Closed is %v", err, p.Closed())
	}
}

func TestMarkersAndFixturesPlanACase(t *testing.T) {
	_, collected, err := start(t, `import pytest
pytestmark = [pytest.mark.scenario(budget=5, length=2), pytest.mark.traces_to("AC-1")]
@pytest.fixture
def ours(gcs): pass
@pytest.mark.scenario(id="MY-01", length=7.5, fc_adapter="inav")
@pytest.mark.traces_to("AC-2")
@pytest.mark.parametrize("wind", [3, "a b", "a/b"])
def test_a(flight, wind): pass
class TestB:
    @pytest.mark.needs("satellite")
    def test_b(self, ours): pass
`)
	testenv.Check(t, err)
	entry := command.Scenario{}
	entry.ID, entry.TracesTo = "OURS", []string{"AC-1"}
	var got []string
	for _, c := range testenv.Must(entry.Cases(collected)) {
		got = append(got, fmt.Sprint(c.ID, " ", c.Name, " ", c.TracesTo, c.Needs.Names(), c.Length.Quick, c.Budget, " ", c.Adapter))
	}
	const a = " [AC-1 AC-2] [sut flight_controller ground_station flight_data tile_cache] 7.5s 5s inav\n"
	want := "MY-01-3 test_it.py::test_a[3]" + a + "MY-01-a_b-65a44b test_it.py::test_a[a b]" + a + "MY-01-a_b-b30c7e test_it.py::test_a[a/b]" + a +
		"OURS.TestB.test_b test_it.py::TestB::test_b [AC-1] [sut ground_station satellite] 2s 5s "
	if strings.Join(got, "\n") != want {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), want)
	}

	_, err = entry.Cases([]command.Collected{
		{Node: "a.py::one", Keys: json.RawMessage(`{"duration": 3}`)}, {Node: "a.py::two", Keys: json.RawMessage(`{"needs": ["gps"]}`)},
	})
	testenv.WantError(t, err, `a.py::one: unknown key "duration"`, `a.py::two: needs has "gps"`)
}

func TestAFailedCollectionSaysWhy(t *testing.T) {
	_, _, err := start(t, "import pytest\n@pytest.mark.scenario(traces_to=['A'])\n@pytest.mark.traces_to('B')\ndef test_a(): pass")
	testenv.WantError(t, err, "traces_to is given both")
	_, _, err = start(t, "import no_such_module\ndef test_a(): pass")
	testenv.WantError(t, err, "before pytest had collected", "No module named 'no_such_module'")
	_, _, err = start(t, "")
	testenv.WantError(t, err, "collected no case")
}
