package acceptance

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"tierloop/internal/test/exampletest"
	"tierloop/internal/test/testenv"
)

// withCases gives the command one file of pytest cases, whose ids begin with PY.
func (i *invocation) withCases(source string) *invocation {
	i.Args = append(i.Args, "--set", "scenarios=checks/pytest.yaml")
	manifest := "scenarios: [{id: PY, plugin: pytest, image: " + exampletest.Image(i.t) + ", command: [python3, -m, pytest], clock: stepped}]"
	return i.write("checks/pytest.yaml", manifest).write("checks/test_it.py", source).
		write("checks/tierloop.py", "raise ImportError('this copy is out of date')")
}

const misbehavingCases = `import ctypes, os, socket, time, pytest
@pytest.mark.scenario(id="PY-SOUND")
@pytest.mark.traces_to("AC-4.3")
@pytest.mark.parametrize("n", [1, 2])
def test_sound(sut, scenario, n):
    with scenario.step("first start"):
        scenario.wait("the FDR", 30, sut.fdr_files)
    assert b"flight_footer" not in sut.read_fdr(sut.fdr_files()[0].path)
    scenario.attach("large.bin", bytes(3 << 20))
    scenario.plot("line", "m", {"n": [(scenario.now(), n)]})
    scenario.measure("n", n, max=1)
@pytest.mark.scenario(budget=3)
def test_hangs():
    assert True
    time.sleep(600)
def test_crashes():
    assert True
    ctypes.string_at(0)
def test_exits():
    assert True
    pytest.exit("enough", 0)
def test_quits():
    assert True
    os._exit(0)
def test_ends_pytest():
    assert True
    os.kill(os.getppid(), 2)
    time.sleep(600)
def test_idle(): pass
def test_fails(): assert 1 + 1 == 3
def test_last(): assert os.environ["FC_ADAPTER"] == "inav"
`

func TestAPytestCaseCostsOnlyItsOwnRow(t *testing.T) {
	t.Parallel()
	invoke := func(args ...string) *invocation {
		return prepare(t, testenv.Binary(t), slices.Concat(args, oneCell)...).withCases(misbehavingCases)
	}
	f := invoke("run", "-k", "^PY", "--workers", "1").finish().wantExit(1)
	sound := f.wantRows("PY-SOUND-1", "PASS")[0]
	wantText(t, "the sound row", sound.Name+sound.TracesTo+sound.Evidence, "test_it.py::test_sound[1]", "AC-4.3", "large.bin", "sut.log")
	f.wantRows("PY-SOUND-2", "FAIL", "n is 2, want at most 1")
	f.wantRows("PY.test_hangs", "ERROR", "budget")
	wantText(t, "the log of the case that hung", f.file("evidence/PY.test_hangs/inav-okvis2/scenario.log"), "in test_hangs")
	f.wantRows("PY.test_crashes", "ERROR", "segmentation fault")
	f.wantRows("PY.test_exits", "ERROR", "enough")
	f.wantRows("PY.test_quits", "ERROR", "exit status 0")
	f.wantRows("PY.test_ends_pytest", "ERROR", "pytest itself ended")
	f.wantRows("PY.test_idle", "ERROR", "verified nothing")
	f.wantRows("PY.test_fails", "FAIL", "test_it.py:", "1 + 1")
	f.wantRows("PY.test_last", "PASS")

	if listed := invoke("list", "-k", "test_sound", "--shard", "2/2").wait().wantExit(0, "PY-SOUND-2").Output; strings.Count(listed, "\n") != 1 {
		t.Errorf("one shard of two cases lists:\n%s", listed)
	}
	invoke("run").write("checks/test_broken.py", "import nothing_such").finish().wantExit(2, "cannot list the cases of PY", "nothing_such")
}

func TestOnAKeptStackOnePytestCollectsAndRunsTheEditedCase(t *testing.T) {
	t.Parallel()
	// Only a pytest that began before the stack was reopened has the runner's own address.
	const source = `import os, socket
runner = os.path.exists("/site/fdr") and socket.gethostbyname("e2e-runner")
def test_it(sut, scenario):
    scenario.wait("the FDR", 30, lambda: os.listdir(os.environ["FDR_DIR"]))
    assert runner and open(os.environ["MAVLINK_SIGNING_PASSKEY_FILE"]).read() and not os.access("/site/fdr", os.W_OK)
    assert socket.gethostbyname(socket.gethostname()) == runner
    assert EDIT
`
	dir := t.TempDir()
	here := func(edit string, args ...string) *invocation {
		i := prepare(t, testenv.Binary(t), slices.Concat(args, oneCell, []string{"-k", "^PY"})...)
		i.Dir, i.RunDir = dir, filepath.Join(dir, "e2e-results", "run-"+i.ID)
		return i.withCases(strings.Replace(source, "EDIT", edit, 1))
	}
	t.Cleanup(func() {
		down := prepare(t, testenv.Binary(t), "down")
		down.Dir = dir
		down.wait().wantExit(0, "the stack is down")
	})
	for range 2 { // the second collects on the stack that it replaces
		here("True", "up").wait().wantExit(0, "the stack is up")
	}
	here("1 == 1", "run").finish().wantExit(0)
	here("1 == 2", "run").finish().wantExit(1).wantRows("PY.test_it", "FAIL", "1 == 2")
}

// twinCase has the id of the drill's scenario, since the id seeds the faults.
const twinCase = `import pytest
@pytest.mark.scenario(id="TWIN")
def test_twin(flight, scenario):
    flight.blackout(at=2, seconds=5, spoof=True)
    flight.bad_link(at=10, loss=0.3)
    flown = flight.fly(20)
    scenario.measure("error_p95", flown.error.percentile(95), "m", max=50)
    scenario.measure("dark_fixes", len(flown.fixes.during(flown.faults[0])), min=1)
`

func TestPytestAndGoMeasureTheSame(t *testing.T) {
	t.Parallel()
	args := append([]string{"run", "-k", "TWIN", "--vio-strategy", "okvis2"}, onArduPilot...)
	inGo := prepare(t, drill(t), args...).finish().wantExit(0).record().Rows[0]
	inPython := prepare(t, testenv.Binary(t), args...).withCases(twinCase).finish().wantExit(0).record().Rows[0]
	if len(inGo.Measurements) < 10 || !reflect.DeepEqual(inGo.Measurements, inPython.Measurements) {
		t.Errorf("Go measured %v\npytest measured %v", inGo.Measurements, inPython.Measurements)
	}
}

func TestTheScaffoldsCasesJudgeTheExample(t *testing.T) {
	testenv.NeedFull(t)
	invoke := func(t *testing.T, args ...string) *finished {
		image := exampletest.Image(t)
		return inProject(t, testenv.Binary(t), slices.Concat([]string{"run", "--fc", "stand-in", "--data", "synthetic", "--vio-strategy", "okvis2"}, onArduPilot, args)...).
			edit("tierloop.yaml", "# image: my-sut:latest", "{image: "+image+", clock: stepped}").
			edit("tierloop.yaml", "# scenarios:\n#   - e2e/flights", "scenarios:\n  - e2e/flights").
			edit("e2e/flights/pytest.yaml", "my-checks:latest", image).finish()
	}
	sound := invoke(t, "-k", "^OURS").wantExit(0)
	for _, c := range []struct{ id, mistake, message string }{
		{"OURS.test_survives_a_spoofed_blackout", "follow-spoof", "flown.error.percentile(95) < 50"},
		{"OURS.test_copes_with_a_lossy_link-0.3", "count-samples", "error_p95 is"},
		{"OURS.test_reaches_the_waypoints", "bias", "off_route_m"},
		{"OURS.test_recovers_from_a_restart", "need-gps", "waited 30 s for a fix"},
	} {
		t.Run(c.mistake, func(t *testing.T) {
			sound.wantRows(c.id, "PASS")
			invoke(t, "-k", c.id, "--set", "sut.env.NAV_MISTAKES="+c.mistake).wantExit(1).wantRows(c.id, "FAIL", c.message)
		})
	}
}
