package acceptance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

// AC-4.
func TestReportHasTheSpecifiedColumnsAndItsEvidence(t *testing.T) {
	t.Parallel()
	f := runDrill(t, "-k", "OK-", "--workers", "1").wantExit(0, "stand-in")

	header, _, _ := strings.Cut(f.file("report.csv"), "\n")
	if want := "test_id,test_name,traces_to,fc_adapter,vio_strategy,tier,started_at_utc,execution_time_ms,result,error_message,evidence_paths"; strings.TrimSpace(header) != want {
		t.Errorf("header is %q", header)
	}
	row := f.wantRows("OK-ALL", "PASS")[0]
	if !strings.HasPrefix(row.Message, "stand-in: placeholder SUT, stand-in iNav") || row.Tier != "tier1-docker" {
		t.Errorf("row is %+v", row)
	}
	if _, err := time.Parse("2006-01-02T15:04:05.000Z", row.Started); err != nil {
		t.Error(err)
	}
	if ms, _ := strconv.Atoi(row.TimeMS); ms < 1000 {
		t.Errorf("a scenario that watches for 1 s took %s ms", row.TimeMS)
	}
	wantText(t, "evidence_paths", row.Evidence, "fdr", "sut.log", "fc.msp.jsonl", "gcs.tlog", "sat-audit.jsonl", "scenario.log")
	for path := range strings.SplitSeq(row.Evidence, ";") {
		_, err := os.Stat(filepath.Join(f.Dir, path))
		check(t, err)
	}
	for _, name := range []string{results.ManifestFile, results.HostSamplesFile, "evidence/stack/inav-sitl.log", "junit.xml", "report.html"} {
		f.file(name)
	}
	if _, err := os.Stat(filepath.Join(f.Dir, "evidence/stack/ardupilot-plane-sitl.log")); err == nil {
		t.Error("a simulator that nothing needs was started")
	}
	if row := f.wantRows("OK-NOTHING", "PASS")[0]; row.Message != "" || strings.Contains(row.Evidence, "sut.log") {
		t.Errorf("a scenario that needs nothing got %+v", row)
	}

	// The hermetic scenario follows others, so it must have had a second stack.
	f.file("evidence/stack/2/e2e-runner.log")
	wantText(t, "the cleanup's attachment", f.wantRows("OK-RESTART", "PASS")[0].Evidence, "attachments")

	var facts results.Run
	check(t, json.Unmarshal([]byte(f.file("run.json")), &facts))
	if isReal, known := facts.Real["inav"]; isReal || !known || facts.Versions["inav"] == "" || facts.Images["e2e-runner"] == "" || facts.FDRCap == "" {
		t.Errorf("run.json is %+v", facts)
	}
}

func TestEachWayOfGoingWrongCostsOneRow(t *testing.T) {
	t.Parallel()
	f := runDrill(t, "-k", "BAD- or OK-NOTHING", "--workers", "1", "--set", "limits.OK-NOTHING.dice.min=0").wantExit(1)

	f.wantRows("BAD-HANG", "ERROR", "budget of 3s")
	wantText(t, "the hung scenario's log", f.file("evidence/BAD-HANG/inav-okvis2/scenario.log"), "cleaned up")
	f.wantRows("BAD-PANIC", "ERROR", "panic: on purpose")
	f.wantRows("BAD-EXIT", "ERROR", "exit status 0")
	f.wantRows("BAD-UNSET", "FAIL", "promised was declared and never set")
	f.wantRows("BAD-LIMIT", "FAIL", "error is 7 m, want at most 5")
	f.wantRows("BAD-TWICE", "ERROR", "set twice")
	f.wantRows("BAD-WAIT", "FAIL", "a fix", "fix_type is 1")
	f.wantRows("BAD-EMPTY", "ERROR", "verified nothing")
	f.wantRows("BAD-UNDECLARED", "ERROR", "add it to its needs")
	f.wantRows("OK-NOTHING", "PASS")

	for _, id := range []string{"BAD-HANG", "BAD-PANIC"} {
		wantText(t, id+"'s log", f.file("evidence/"+id+"/inav-okvis2/scenario.log"), "goroutine", "misbehaving.go")
	}
	wantText(t, "the hung row's evidence", f.wantRows("BAD-HANG", "ERROR")[0].Evidence, "fdr")
	wantText(t, "measurements.csv", f.file("measurements.csv"), "before_the_hang", "before_the_panic", "before_the_exit")
}

func TestLimitsAndExpectedFailuresComeFromTheUser(t *testing.T) {
	t.Parallel()
	f := prepareDrill(t, "-k", "BAD-LIMIT or BAD-WAIT or OK-NOTHING or OK-SUT").write("tierloop.yaml", `
traceability: [matrix.yaml]
limits:
  BAD-LIMIT: {error: {max: 8}}
  OK-SUT: {misspelt: {max: 1}}
`).write("matrix.yaml", `
mitigations:
  - {id: KNOWN, reason: accepted for now, text: A known gap.}
exceptions:
  - {scenario: BAD-WAIT, result: XFAIL, mitigation: KNOWN}
  - {scenario: OK-NOTHING, result: XFAIL, mitigation: KNOWN}
`).finish().wantExit(1)
	f.wantRows("BAD-LIMIT", "PASS")
	f.wantRows("OK-SUT", "ERROR", "misspelt")
	f.wantRows("BAD-WAIT", "XFAIL", "accepted for now")
	f.wantRows("OK-NOTHING", "FAIL", "expected")
}

func TestASUTThatIsSilentOrExitsHalfWayFails(t *testing.T) {
	t.Parallel()
	with := func(args ...string) *finished {
		return run(t, slices.Concat(oneCell, []string{"-k", "FT-P-21"}, args)...).wantExit(1)
	}
	with(defect("silent", "limits.FT-P-21.first_fix.max=1")...).wantRows("FT-P-21", "FAIL", "first_fix")
	with(defect("exit-half-way")...).wantRows("FT-P-21", "FAIL", "the SUT exited unasked with status")
}

func TestASUTThatIsNeverReadyFails(t *testing.T) {
	t.Parallel()
	ready := func(settings string) *finished {
		return prepareDrill(t, "-k", "OK-RESTART").write("tierloop.yaml", "sut:\n  ready: "+settings).finish()
	}
	ready("{type: fdr, kind: flight_header}").wantExit(0)
	ready("{type: log, pattern: never printed, timeout: 1s}").wantExit(1).wantRows("OK-RESTART", "FAIL", "not ready after 1s", "never printed")
}

func TestASimulatorThatIsNeverReadyGivesErrorRows(t *testing.T) {
	t.Parallel()
	f := prepareDrill(t, "-k", "OK-ALL or OK-SUT", "-f", "deaf.yml", "--set", "stack.ready_timeout=3s").write("deaf.yml", `
services:
  inav-sitl:
    command: [serve, inav, --listen, 127.0.0.1]
`).finish().wantExit(3)
	f.wantRows("OK-ALL", "ERROR", "inav-sitl is running, but not ready after 3s", "connection refused")
	f.wantRows("OK-SUT", "PASS")
}

func TestASimulatorThatDiesAtOnceGivesErrorRows(t *testing.T) {
	t.Parallel()
	prepareDrill(t, "-k", "OK-ALL", "--repeat", "5", "--workers", "1", "-f", "broken.yml").write("broken.yml", `
services:
  inav-sitl:
    command: [serve, inav, --no-such-flag]
`).finish().wantExit(3).wantRows("OK-ALL", "ERROR", "inav-sitl exited with status 2", "unknown flag: --no-such-flag")
}

func TestTheStrategyThatRanIsChecked(t *testing.T) {
	t.Parallel()
	f := prepareDrill(t, "-k", "OK-SUT").write("tierloop.yaml", `
sut:
  fdr: {strategy_field: vio_strategy}
`).finish().wantExit(0)
	if !f.record().Run.CellsConfirmed["inav/okvis2"] {
		t.Error("the cell is not confirmed")
	}
	runDrill(t, "-k", "OK-SUT", "--set", "sut.fdr.strategy_field=fc_adapter").wantExit(3, "asked to run okvis2")
	runDrill(t, "-k", "OK-SUT", "--set", "sut.fdr.strategy_field=absent").wantExit(3, "no FDR record showed the strategy")
}

func TestAPatternThatMatchesNothingIsAnError(t *testing.T) {
	t.Parallel()
	runDrill(t, "-k", "NO-SUCH").wantExit(2, "NO-SUCH")
}

func TestWithNoEngineItSaysWhatToDo(t *testing.T) {
	t.Parallel()
	i := prepare(t, testenv.Binary(t), "run")
	i.Env = append(i.Env, "DOCKER_HOST=unix://"+filepath.Join(i.Dir, "nothing.sock"))
	f := i.finish().wantExit(3, "nothing.sock", "Docker")
	if _, err := os.Stat(f.Dir); err == nil {
		t.Error("a run that could not start left a folder")
	}
}

func TestDoctorFindsWhatTheMachineLacks(t *testing.T) {
	t.Parallel()
	i := prepare(t, testenv.Binary(t), "doctor", "-f", "gpu.yml")
	i.write("gpu.yml", "services: {gps-denied-onboard: {runtime: absent, devices: [/dev/absent]}}")
	i.wait().wantExit(3, "FAIL  stack", "runtime is absent", "there is no /dev/absent")
}
