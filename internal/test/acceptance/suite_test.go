package acceptance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/sat"
	"tierloop/e2e/tests"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/mutants"
	"tierloop/internal/test/testenv"
)

// runCell runs the scenarios that match a pattern for one adapter.
func runCell(t *testing.T, adapter, pattern string, settings ...string) *finished {
	t.Helper()
	args := []string{"--fc-adapter", adapter, "--vio-strategy", "okvis2", "-k", pattern}
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	return run(t, args...)
}

// wantCaught runs wrong SUTs. Those that differ only in their defect share a run.
func wantCaught(t *testing.T, table []mutants.Row, args ...string) {
	for len(table) > 0 {
		first := table[0]
		var group []mutants.Row
		var defects []string
		table = slices.DeleteFunc(table, func(r mutants.Row) bool {
			alike := r.Scenario == first.Scenario && r.Setting == first.Setting
			if alike {
				group, defects = append(group, r), append(defects, r.Change)
			}
			return alike
		})
		t.Run(first.Scenario, func(t *testing.T) {
			if first.Stepped() { // the others need a quiet machine
				t.Parallel()
			}
			flags := []string{"--vio-strategy", "okvis2", "--workers", "1", "-k", "^" + first.Scenario + "$", "--vary", "sut.defects=" + strings.Join(defects, ",")}
			for _, setting := range first.Cell() {
				flags = append(flags, "--set", setting)
			}
			f := run(t, append(flags, args...)...).wantExit(1)
			for _, wrong := range group {
				f.wantRows(fmt.Sprintf("%s[sut.defects=%s]", wrong.Scenario, wrong.Change), "FAIL", wrong.Says)
			}
		})
	}
}

func TestEachScenarioCatchesItsDefects(t *testing.T) {
	testenv.NeedFull(t)
	wantCaught(t, mutants.Wrong())
}

func TestTheLoopCatchesItsDefectsOnRealArduPlane(t *testing.T) {
	testenv.NeedFull(t)
	wantCaught(t, slices.DeleteFunc(mutants.Wrong(), func(r mutants.Row) bool {
		return !strings.HasPrefix(r.Scenario, "LOOP") || !slices.Contains(r.Cell(), "run.fc_adapter=ardupilot")
	}), realArduPilot(t)...)
}

func TestThePlaceholderFliesTheLoopOnRealArduPlane(t *testing.T) {
	testenv.NeedFull(t)
	run(t, slices.Concat(simulators[0].cell(realArduPilot(t)...), everyLoopOverFiveSeeds)...).wantAllPass(30)
}

func TestSoundPlaceholderPassesTheMatrix(t *testing.T) {
	testenv.NeedFull(t)
	wantSuitePassed(t, run(t), "ardupilot", "inav")
}

func TestSoundPlaceholderPassesOnRealFirmware(t *testing.T) {
	testenv.NeedFull(t)
	for _, s := range simulators {
		t.Run(s.adapter, func(t *testing.T) {
			s.add(t)
			whole := prepareFor(t, time.Hour, testenv.Binary(t), append([]string{"run"}, s.cell("--fc", "real")...)...)
			wantSuitePassed(t, whole.finish(), s.adapter)
		})
	}
}

func wantSuitePassed(t *testing.T, f *finished, adapters ...string) {
	t.Helper()
	rows := f.wantExit(0).rows()
	for _, s := range tests.All() {
		for _, adapter := range adapters {
			want := "PASS"
			switch {
			case s.Adapter != "" && string(s.Adapter) != adapter:
				continue
			case s.Needs.Has(e2e.Bench), s.ID == "NFT-SEC-03" && adapter == "inav":
				want = "SKIP"
			case s.ID == "FT-P-19-scene-change":
				want = "XFAIL"
			}
			if !slices.ContainsFunc(rows, func(r csvRow) bool { return r.TestID == s.ID && r.Adapter == adapter && r.Result == want }) {
				t.Errorf("no %s row for %s on %s", want, s.ID, adapter)
			}
		}
	}
}

// AC-2.
func TestMockAcceptsAndAuditsTiles(t *testing.T) {
	for name, auth := range map[string]string{
		"none":    "{type: none}",
		"api_key": "{type: api_key, api_key: a-key-for-this-test}",
		"oauth2":  "{type: oauth2_client_credentials, client_id: drone, client_secret: a-secret-for-this-test}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pattern := "SMOKE-02"
			if testenv.Full() {
				pattern += " or FT-P-17" // the SUT publishes too
			} else if name == "api_key" {
				testenv.NeedFull(t)
			}
			f := runCell(t, "inav", pattern, "satellite.auth="+auth).wantExit(0)
			f.wantRows("SMOKE-02", "PASS")
			var entry sat.Entry
			check(t, json.Unmarshal([]byte(f.file("evidence/SMOKE-02/inav-okvis2/sat-audit.jsonl")), &entry))
			if entry.Latitude != 50.075 || entry.Quality.SourceLabel != "satellite_anchored" || entry.JPEGBytes == 0 {
				t.Errorf("the audit log has %+v", entry)
			}
		})
	}
}

// AC-3.
func TestControllersTakeThePlaceholdersPosition(t *testing.T) {
	t.Parallel()
	f := run(t, "--vio-strategy", "okvis2", "-k", "FT-P-09").wantExit(0)
	f.wantRows("FT-P-09-AP", "PASS", "stand-in")
	f.wantRows("FT-P-09-iNav", "PASS", "stand-in")
	wantText(t, "ArduPilot's log", f.file("evidence/FT-P-09-AP/ardupilot-okvis2/scenario.log"), "ek3_src1_posxy is 3", "used (EKF flags are 831")
	wantText(t, "iNav's log", f.file("evidence/FT-P-09-iNav/inav-okvis2/scenario.log"), "received (")
}

func TestScenariosFailWhenTheirPeerTakesNothing(t *testing.T) {
	t.Parallel()
	f := runDrill(t, "-k", "SABOTAGE", "--set", "limits={SABOTAGE-LINK: {uptake_after: {max: 2}}}").wantExit(1)
	f.wantRows("SABOTAGE-SERVICE", "FAIL", "publish_accepted", "503")
	f.wantRows("SABOTAGE-LINK", "FAIL", "uptake_after")
}

func TestReplayRecordsWhenEachItemWasDueAndSent(t *testing.T) {
	t.Parallel()
	f := runCell(t, "inav", "NFT-LIM-02-cap").wantExit(0)
	const dir = "evidence/NFT-LIM-02-cap/inav-okvis2/"
	log := f.file(dir + results.ReplayCSV)
	const times = `(,\d{4}-\d\d-\d\dT[\d:]+\.\d{6}Z){2},\d+\.\d{3}`
	for _, line := range []string{
		`\Aitem,number,flight_time_s,due_utc,sent_utc,late_ms,lead_in$`,
		`^frame,0,0\.000` + times + ",1$", `^frame,\d+,2\.667` + times + ",0$", `^telemetry,29,2\.900` + times + ",0$",
	} {
		if !regexp.MustCompile("(?m)" + line).MatchString(log) {
			t.Errorf("replay.csv has no line %s:\n%s", line, log)
		}
	}
	// It passed although the SUT dropped segments, since it logged them.
	if _, err := os.Stat(filepath.Join(f.Dir, dir, "fdr/flight-0001/segment-000000.jsonl")); err == nil {
		t.Error("the first segment is still there")
	}
}
