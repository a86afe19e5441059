package report_test

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/report"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan"
	"tierloop/internal/test/testenv"
)

const header = "test_id,test_name,traces_to,fc_adapter,vio_strategy,tier,started_at_utc,execution_time_ms,result,error_message,evidence_paths"

// Columns of report.csv.
const (
	idColumn, nameColumn = 0, 1
	resultColumn         = 8
	messageColumn        = 9
	evidenceColumn       = 10
)

var (
	began   = time.Date(2027, 1, 2, 11, 30, 0, 123_456_789, time.FixedZone("east", 2*3600))
	oneCell = plan.Selection{Adapters: []string{"inav"}, Strategies: []string{"okvis2"}, Pattern: "^S"}
)

// planned has the scenarios S0, S1 and so on.
func planned(t testing.TB, count int, sel plan.Selection) *plan.Plan {
	t.Helper()
	scenarios := make([]e2e.Scenario, count)
	for i := range scenarios {
		scenarios[i] = e2e.Scenario{ID: fmt.Sprint("S", i), Name: "a test", TracesTo: []string{"AC-1.1", "AC-1.2"}, Run: func(*e2e.T) {}}
	}
	suite, err := plan.LoadSuite(scenarios, nil, nil)
	testenv.Check(t, err)
	p, err := plan.Make(suite, sel)
	testenv.Check(t, err)
	return p
}

func create(t *testing.T, p *plan.Plan) *report.Writer {
	t.Helper()
	w, err := report.Create(t.TempDir(), results.Run{ID: "t", StartedAt: began}, p.Stored)
	testenv.Check(t, err)
	return w
}

func ended(it plan.Item, result results.Result, message string) results.Row {
	return results.Row{Planned: it.Planned, StartedAt: began, ExecutionMS: 1500, Result: result, Message: message}
}

func add(t *testing.T, w *report.Writer, rows ...results.Row) {
	t.Helper()
	_, err := w.Add(rows...)
	testenv.Check(t, err)
}

func finish(t *testing.T, w *report.Writer) {
	t.Helper()
	testenv.Check(t, w.Finish(results.Complete, ""))
	testenv.Check(t, w.Seal())
}

func put(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testenv.Check(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	testenv.Check(t, err)
	return string(content)
}

// table reads a CSV strictly, without its header.
func table(t *testing.T, dir, name string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(read(t, dir, name))).ReadAll()
	testenv.Check(t, err)
	return rows[1:]
}

// outcomes is report.csv as "S0 PASS, S1 FAIL".
func outcomes(t *testing.T, dir string) string {
	t.Helper()
	var all []string
	for _, row := range table(t, dir, results.CSVFile) {
		all = append(all, row[idColumn]+" "+row[resultColumn])
	}
	return strings.Join(all, ", ")
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func refused(t *testing.T, err error, code exit.Code, part string) {
	t.Helper()
	if err == nil || exit.Of(err) != code || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v (exit %d), want %q (exit %d)", err, exit.Of(err), part, code)
	}
}

type runFile struct {
	State    results.State
	ExitCode exit.Code `json:"exit_code"`
	Problems []string
}

func runJSON(t *testing.T, dir string) (run runFile) {
	t.Helper()
	testenv.Check(t, json.Unmarshal([]byte(read(t, dir, results.RunFile)), &run))
	return run
}

type junitTotals struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

func junit(t *testing.T, dir string) (totals junitTotals) {
	t.Helper()
	testenv.Check(t, xml.Unmarshal([]byte(read(t, dir, results.JUnitFile)), &totals))
	return totals
}

func TestCSVGrowsAsRowsEndAndFinishesInPlanOrder(t *testing.T) {
	p := planned(t, 3, oneCell)
	w := create(t, p)
	same(t, read(t, w.Dir(), results.CSVFile), header+"\n")

	put(t, w.Dir(), p.Items[2].Dir()+"/sut.log", "")
	put(t, w.Dir(), p.Items[2].Dir()+"/attachments/map.png", "")
	last := ended(p.Items[2], results.Fail, "no fix")
	last.StandIns, last.Shortened = []string{results.PlaceholderSUT}, results.Shorten(time.Second, time.Minute)
	add(t, w, last)
	same(t, read(t, w.Dir(), results.CSVFile), header+"\n"+`S2,a test,"AC-1.1,AC-1.2",inav,okvis2,tier1-docker,2027-01-02T09:30:00.123Z,1500,FAIL,`+
		"stand-in: placeholder SUT; no fix; shortened: 1s of the specified 1m0s,evidence/S2/inav-okvis2/attachments/map.png;evidence/S2/inav-okvis2/sut.log\n")

	z, a := ended(p.Items[0], results.Pass, ""), ended(p.Items[0], results.XFail, "known")
	z.Case, a.Case = "z", "a"
	add(t, w, z, a)
	same(t, outcomes(t, w.Dir()), "S2 FAIL, S0::z PASS, S0::a XFAIL")
	if _, err := w.Add(last); err == nil {
		t.Error("a line ended twice")
	}

	testenv.Check(t, w.Finish(results.Interrupted, ""))
	testenv.Check(t, w.Seal())
	same(t, outcomes(t, w.Dir()), "S0::z PASS, S0::a XFAIL, S1 ERROR, S2 FAIL")
	same(t, table(t, w.Dir(), results.CSVFile)[2][messageColumn], "did not finish: the run was interrupted")
	same(t, runJSON(t, w.Dir()), runFile{State: results.Interrupted, ExitCode: exit.Interrupted})
	same(t, junit(t, w.Dir()), junitTotals{Tests: 5, Failures: 1, Errors: 2, Skipped: 1}) // one error is the run's own
	bundle, err := report.Verify(t.Context(), w.Dir())
	testenv.Check(t, err)
	same(t, bundle.Record, w.Record())
}

func TestRowsFromManyWorkers(t *testing.T) {
	p := planned(t, 200, oneCell)
	w := create(t, p)
	var workers sync.WaitGroup
	for items := range slices.Chunk(p.Items, 25) {
		workers.Go(func() {
			for _, it := range items {
				if _, err := w.Add(ended(it, results.Pass, "")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	workers.Wait()
	same(t, len(table(t, w.Dir(), results.CSVFile)), 200)
	finish(t, w)
	for i, row := range table(t, w.Dir(), results.CSVFile) {
		same(t, row[idColumn], fmt.Sprint("S", i))
	}
	same(t, runJSON(t, w.Dir()), runFile{State: results.Complete})
}

func TestNothingPassesUnfinished(t *testing.T) {
	p := planned(t, 3, oneCell)
	w := create(t, p)
	unset := ended(p.Items[0], results.Fail, "")
	unset.Measurements = []results.Measurement{{Name: "drift", Unit: "m", Limit: results.Limit{Min: new(results.Number(-2.5))}}}
	add(t, w, unset)
	add(t, w, ended(p.Items[1], "", ""))
	finish(t, w)
	same(t, outcomes(t, w.Dir()), "S0 FAIL, S1 ERROR, S2 ERROR")
	same(t, runJSON(t, w.Dir()).State, results.Aborted)
	same(t, table(t, w.Dir(), results.MeasurementsFile), [][]string{{"S0", "inav", "okvis2", "tier1-docker", "1", "drift", "", "m", "-2.5", "", "FAIL", ""}})
}

func TestARunOfSkipsIsNotGreenInJUnit(t *testing.T) {
	w := create(t, planned(t, 0, plan.Selection{Pattern: "AC-7.1"}))
	finish(t, w)
	same(t, junit(t, w.Dir()), junitTotals{Tests: 5, Errors: 1, Skipped: 4})
	same(t, runJSON(t, w.Dir()).ExitCode, exit.NoVerdict)
}

func TestExistingFoldersAreLeftAlone(t *testing.T) {
	parent, stored := t.TempDir(), planned(t, 1, oneCell).Stored
	dir := filepath.Join(parent, "results")
	put(t, dir, "run-old/report.csv", "precious")
	testenv.Check(t, os.Symlink(t.TempDir(), filepath.Join(dir, "run-link")))
	for id, want := range map[string]string{"old": "never overwritten", "link": "never overwritten", "x/../../out": "not usable", "": "not usable"} {
		_, err := report.Create(dir, results.Run{ID: id}, stored)
		refused(t, err, exit.Usage, want)
	}
	same(t, read(t, dir, "run-old/report.csv"), "precious")
	made, _ := filepath.Glob(filepath.Join(parent, "*"))
	same(t, made, []string{dir})
}

func TestQuarantinedEvidenceLeavesTheRows(t *testing.T) {
	p := planned(t, 1, oneCell)
	w := create(t, p)
	put(t, w.Dir(), p.Items[0].Dir()+"/fc.tlog", "")
	leak := put(t, w.Dir(), p.Items[0].Dir()+"/sut.log", "")
	add(t, w, ended(p.Items[0], results.Pass, ""))
	testenv.Check(t, os.Remove(leak))
	testenv.Check(t, w.Update(func(run *results.Run) {
		run.Scan = &results.Scan{Outcome: results.ScanQuarantined, Findings: []string{"passkey in sut.log"}}
	}))
	finish(t, w)

	bundle, err := report.Verify(t.Context(), w.Dir())
	testenv.Check(t, err)
	testenv.Check(t, bundle.Publishable())
	same(t, bundle.Record.Rows[0].Evidence, []string{"evidence/S0/inav-okvis2/fc.tlog"})
	same(t, runJSON(t, w.Dir()).ExitCode, exit.Failed)
	same(t, junit(t, w.Dir()).Errors, 1)
}

// awkwardRun puts each awkward text everywhere that a scenario or a user can.
func awkwardRun(t *testing.T) string {
	p := planned(t, len(testenv.Awkward), oneCell)
	for i, s := range testenv.Awkward {
		p.Stored.Lines[i].TestName, p.Items[i].TestName, p.Stored.Requirements[i].Text = s, s, s
	}
	w := create(t, p)
	for i, s := range testenv.Awkward {
		row := ended(p.Items[i], results.Fail, s)
		row.Case, row.Evidence = s, []string{"../outside", "/etc/passwd"}
		row.Measurements, row.Steps = []results.Measurement{{Name: s, Unit: s, Value: new(results.Number(-1))}}, []results.Step{{Name: s}}
		row.Plots = []results.Plot{{Title: s, Unit: s, Series: []results.Series{{Name: s, Points: []results.Point{{0, 1}}}, {Name: s}}}}
		put(t, w.Dir(), row.Dir()+"/attachments/"+results.FileName(s), "")
		put(t, w.Dir(), row.Dir()+"/attachments/as;it #came?.txt", "")
		put(t, w.Dir(), row.Dir()+"/attachments/50% <b> #1?.txt", "")
		add(t, w, row)
		testenv.Check(t, w.Update(func(run *results.Run) {
			settings, _ := json.Marshal(map[string]string{s: s})
			run.Problems, run.Versions, run.Settings = append(run.Problems, s), map[string]string{s: s}, settings
		}))
	}
	finish(t, w)
	return w.Dir()
}

func TestAwkwardTextStaysTextInFiles(t *testing.T) {
	dir := awkwardRun(t)
	for _, name := range []string{results.CSVFile, results.MeasurementsFile, results.CoverageFile, results.JUnitFile, results.HTMLFile} {
		if content := read(t, dir, name); text.Clean(content) != content {
			t.Errorf("%s has control codes or invalid UTF-8", name)
		}
		if filepath.Ext(name) != ".csv" {
			continue
		}
		for _, cell := range slices.Concat(table(t, dir, name)...) {
			if start := strings.TrimSpace(cell) + " "; strings.Contains("=+-@", start[:1]) && cell != "-1" {
				t.Errorf("%s has the formula %q", name, cell)
			}
		}
	}

	var suites struct {
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	testenv.Check(t, xml.Unmarshal([]byte(read(t, dir, results.JUnitFile)), &suites))
	rows := table(t, dir, results.CSVFile)
	same(t, len(rows), len(testenv.Awkward))
	for i, s := range testenv.Awkward {
		same(t, suites.Failures[i], text.Clean(s))
		same(t, strings.TrimPrefix(rows[i][messageColumn], "'"), text.Clean(s))
		same(t, rows[i][nameColumn], rows[i][messageColumn])
		for path := range strings.SplitSeq(rows[i][evidenceColumn], ";") {
			if _, err := os.Stat(filepath.Join(dir, path)); err != nil || !strings.HasPrefix(filepath.Clean(path), "evidence/") {
				t.Errorf("evidence path %q: %v", path, err)
			}
		}
	}
}

func TestAFloodOfTextIsCut(t *testing.T) {
	p := planned(t, 1, oneCell)
	w := create(t, p)
	add(t, w, ended(p.Items[0], results.Fail, "subject "+strings.Repeat("x", 1<<20)+" cause"))
	message := table(t, w.Dir(), results.CSVFile)[0][messageColumn]
	if len(message) > 32_767 || !strings.HasPrefix(message, "subject") || !strings.HasSuffix(message, "cause") || !strings.Contains(message, "bytes cut") {
		t.Errorf("%d bytes: %.50s", len(message), message)
	}
}
