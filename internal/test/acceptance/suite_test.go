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

	"tierloop/e2e"
	"tierloop/e2e/sat"
	"tierloop/e2e/tests"
	"tierloop/internal/evidence/results"
	"tierloop/internal/service/placeholder"
	"tierloop/internal/test/testenv"
)

// caught is a row of the defect table: with this defect, this scenario fails
// on this measurement.
type caught struct {
	scenario, adapter, defect, measurement string
	settings                               []string // that spare the test a long wait
}

var defectTable = []caught{
	{"SMOKE-01", "inav", "no-fdr", "fdr_opened_after", []string{"limits={SMOKE-01: {fdr_opened_after: {max: 1}}}"}},
	{"FT-P-01", "ardupilot", "position-bias", "within_50m", nil},
	{"FT-P-08", "ardupilot", "echo-telemetry", "anchored_error_p80", nil},
	{"FT-P-08", "inav", "hide-blackout", "dead_reckoned_in_blackout", nil},
	{"FT-P-09-AP", "ardupilot", "unsigned", "signed_after", nil},
	{"FT-P-09-AP", "ardupilot", "few-satellites", "uptake_after", nil},
	{"FT-P-09-iNav", "inav", "slow-output", "fix_rate", nil},
	{"FT-P-09-iNav", "inav", "silent", "first_fix", []string{"limits={FT-P-09-iNav: {first_fix: {max: 1}}}"}},
	{"FT-P-11", "inav", "invent-origin", "fixes_without_origin", nil},
	{"FT-P-11", "ardupilot", "position-bias", "first_fix_error", nil},
	{"FT-P-12", "inav", "flood-gcs", "position_rate", nil},
	{"FT-P-17", "ardupilot", "duplicate-tiles", "duplicate_tiles", nil},
	{"FT-N-01", "inav", "trust-outliers", "error_added", nil},
	{"FT-N-04", "ardupilot", "follow-spoof", "jump_under_spoof", nil},
	{"FT-N-04", "inav", "follow-spoof", "jump_under_spoof", nil},
	{"FT-N-04", "inav", "overconfident", "accuracy_growth", nil},
	{"FT-N-05", "ardupilot", "trust-stale-tiles", "anchored_on_stale_tiles", nil},
	{"NFT-PERF-02", "ardupilot", "slow-output", "gap_p95", nil},
	{"NFT-RES-02", "ardupilot", "lost-after-restart", "error_after_restart", nil},
	{"NFT-RES-02", "inav", "echo-telemetry", "error_after_restart", nil},
	{"NFT-SEC-03", "ardupilot", "unsigned", "fixes_signed", nil},
	{"NFT-SEC-04", "ardupilot", "crash-on-bad-image", "sut_health", nil},
	{"NFT-SEC-04", "inav", "hang-on-bad-image", "error_afterwards_p80", nil},
	{"NFT-LIM-02", "inav", "fill-fdr", "fdr_size_8h", nil},
	{"NFT-LIM-02", "ardupilot", "drop-fdr-silently", "unlogged_drops", nil},
}

// withoutDefect are the Tier-1 scenarios that no defect of a SUT's can fail.
var withoutDefect = map[string]string{
	"SMOKE-02":             "TestScenariosFailWhenTheirPeerTakesNothing breaks the service instead",
	"FT-P-19-scene-change": "it fails on the sound placeholder, as expected",
	"NFT-SEC-02":           "the egress tests open the network instead",
	"NFT-SEC-05":           "the egress tests open the network instead",
}

func needFull(t *testing.T) {
	t.Helper()
	if !testenv.Full() {
		t.Skip("only in make test-full")
	}
}

// runCell runs the scenarios that match a pattern for one adapter.
func runCell(t *testing.T, adapter, pattern string, settings ...string) *finished {
	t.Helper()
	args := []string{"--fc-adapter", adapter, "--vio-strategy", "okvis2", "-k", pattern}
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	return run(t, args...)
}

func TestEachScenarioCatchesItsDefect(t *testing.T) {
	needFull(t)
	for _, c := range defectTable {
		t.Run(c.scenario+"/"+c.adapter+"/"+c.defect, func(t *testing.T) {
			t.Parallel()
			runCell(t, c.adapter, c.scenario, append(c.settings, "sut.defects="+c.defect)...).
				wantExit(1).wantRows(c.scenario, "FAIL", c.measurement)
		})
	}
}

func TestSoundPlaceholderPassesTheMatrix(t *testing.T) {
	needFull(t)
	wantSuitePassed(t, run(t), "ardupilot", "inav")
}

func TestSoundPlaceholderPassesOnRealFirmware(t *testing.T) {
	needFull(t)
	for _, s := range simulators {
		t.Run(s.adapter, func(t *testing.T) {
			s.add(t)
			wantSuitePassed(t, run(t, s.cell("--fc", "real")...), s.adapter)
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

func TestDefectTableIsCompleteAndDocumented(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "suite.md"))
	check(t, err)
	_, section, _ := strings.Cut(string(page), "\n## What each scenario catches\n")
	section, _, _ = strings.Cut(section, "\n#")
	documented := regexp.MustCompile(`(?m)^\| [A-Z]+-.*$`).FindAllString(section, -1)

	var tested []string
	for _, c := range defectTable {
		tested = append(tested, fmt.Sprintf("| %s | `%s` | %s | `%s` |", c.scenario, c.defect, placeholder.Defects()[c.defect], c.measurement))
	}
	if tested = slices.Compact(tested); !slices.Equal(documented, tested) {
		t.Errorf("the table in docs/suite.md should be:\n%s", strings.Join(tested, "\n"))
	}
	for _, s := range tests.All() {
		covered := slices.ContainsFunc(defectTable, func(c caught) bool { return c.scenario == s.ID })
		if !covered && !s.Needs.Has(e2e.Bench) && withoutDefect[s.ID] == "" {
			t.Errorf("no defect shows that %s can fail", s.ID)
		}
		wantText(t, "docs/suite.md", string(page), "| "+s.ID+" |")
	}
	for name := range placeholder.Defects() {
		wantText(t, "docs/suite.md", string(page), "`"+name+"`")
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
				needFull(t)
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
	f := runCell(t, "inav", "NFT-LIM-02", "sut.env.PLACEHOLDER_FDR_CAP=3KiB").wantExit(0)
	const dir = "evidence/NFT-LIM-02/inav-okvis2/"
	log := f.file(dir + results.ReplayCSV)
	const times = `(,\d{4}-\d\d-\d\dT[\d:]+\.\d{6}Z){2},\d+\.\d{3}`
	for _, line := range []string{
		`\Aitem,number,flight_time_s,due_utc,sent_utc,late_ms,lead_in$`,
		`^frame,0,0\.000` + times + ",1$", `^frame,143,2\.667` + times + ",0$", `^telemetry,29,2\.900` + times + ",0$",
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
