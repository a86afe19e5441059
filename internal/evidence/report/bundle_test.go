package report_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/report"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan"
	"tierloop/internal/test/testenv"
)

// runOf finishes a scanned run of five scenarios, each with a log, in which all but failing pass.
func runOf(t *testing.T, sel plan.Selection, failing string, state results.State) string {
	t.Helper()
	p := planned(t, 5, sel)
	w := create(t, p)
	put(t, w.Dir(), results.StackDir(1)+"/inav-sitl.log", sel.Shard.String())
	for _, it := range p.Runnable() {
		put(t, w.Dir(), it.Dir()+"/sut.log", it.Label())
		testenv.Check(t, os.Mkdir(filepath.Join(w.Dir(), it.Dir(), results.FDRDir), 0o755))
		row := ended(it, results.Pass, "")
		if it.TestID == failing {
			row.Result = results.Fail
		}
		add(t, w, row)
	}
	testenv.Check(t, w.Update(func(run *results.Run) { run.Scan = &results.Scan{Outcome: results.ScanClean} }))
	testenv.Check(t, w.Finish(state, ""))
	testenv.Check(t, w.Seal())
	return w.Dir()
}

func passingRun(t *testing.T, sel plan.Selection) string {
	t.Helper()
	return runOf(t, sel, "", results.Complete)
}

func shards(t *testing.T, sel plan.Selection, count int, failing string) (dirs []string) {
	t.Helper()
	for i := range count {
		sel.Shard = results.Shard{Index: i + 1, Count: count}
		dirs = append(dirs, runOf(t, sel, failing, results.Complete))
	}
	return dirs
}

func TestVerifyNoticesEveryChange(t *testing.T) {
	const log = "evidence/S0/inav-okvis2/sut.log"
	for want, change := range map[string]func(dir string) error{
		"changed: " + log:     func(dir string) error { return os.WriteFile(dir+"/"+log, []byte("S0 inav/okvis3"), 0o644) },
		"missing: " + log:     func(dir string) error { return os.Remove(dir + "/" + log) },
		"changed: report.csv": func(dir string) error { return os.Truncate(dir+"/report.csv", 200) },
		`added: new\x1b`:      func(dir string) error { return os.Symlink("run.json", dir+"/new\x1b") },
		"is damaged":          func(dir string) error { return os.Truncate(dir+"/"+results.ManifestFile, 50) },
		"added: run.json":     func(dir string) error { return os.WriteFile(dir+"/"+results.ManifestFile, []byte("{}"), 0o644) },
	} {
		dir := passingRun(t, oneCell)
		testenv.Check(t, change(dir))
		_, err := report.Verify(t.Context(), dir)
		refused(t, err, exit.Failed, want)
	}
}

func TestManifestTakesKnownHashesOnlyForUnchangedFiles(t *testing.T) {
	p := planned(t, 1, oneCell)
	w := create(t, p)
	// A wrong hash shows which files were not read again.
	for _, name := range []string{"kept", "rewritten"} {
		w.Hashed(put(t, w.Dir(), "evidence/"+name, "first"), strings.Repeat("0", 64))
	}
	put(t, w.Dir(), "evidence/rewritten", "second")
	if runtime.GOOS == "linux" { // macOS refuses such a name
		put(t, w.Dir(), "evidence/not-utf8-\xff", "")
	}
	finish(t, w)
	differences, err := report.Differences(t.Context(), w.Dir(), nil)
	testenv.Check(t, err)
	same(t, differences, []report.Difference{{Path: "evidence/kept", How: report.Changed}})
}

func merge(t *testing.T, dirs ...string) (string, exit.Code) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "new", "run-all")
	_, err := report.Merge(t.Context(), dirs, out, report.MergeOptions{})
	testenv.Check(t, err)
	bundle, err := report.Verify(t.Context(), out)
	testenv.Check(t, err)
	testenv.Check(t, bundle.Publishable())
	for _, row := range bundle.Record.Rows {
		for _, name := range row.Evidence {
			_, err := os.Stat(filepath.Join(out, name))
			testenv.Check(t, err)
		}
	}
	code, _ := bundle.Record.Verdict()
	return out, code
}

func TestMergedShardsEqualOneRun(t *testing.T) {
	whole := runOf(t, plan.Selection{}, "S3", results.Complete)
	parts := shards(t, plan.Selection{}, 3, "S3")
	byCell := slices.Concat(shards(t, plan.Selection{Adapters: []string{"inav"}}, 2, "S3"), shards(t, plan.Selection{Adapters: []string{"ardupilot"}}, 1, "S3"))
	for _, dirs := range [][]string{{parts[2], parts[0], parts[1]}, byCell, shards(t, plan.Selection{}, 25, "S3")} {
		out, code := merge(t, dirs...)
		same(t, code, exit.Failed)
		for _, name := range []string{results.CSVFile, results.CoverageFile, "evidence/S3/inav-okvis2/sut.log"} {
			same(t, read(t, out, name), read(t, whole, name))
		}
		same(t, strings.HasPrefix(read(t, out, "evidence/stack/shard-1/inav-sitl.log"), "1/"), true)
	}
}

func TestMergeGivesTheVerdict(t *testing.T) {
	skips := shards(t, plan.Selection{Pattern: "AC-7.1"}, 2, "")
	same(t, runJSON(t, skips[0]).ExitCode, exit.Verified)
	_, code := merge(t, skips...)
	same(t, code, exit.NoVerdict)

	passes := shards(t, oneCell, 2, "")
	_, code = merge(t, passes...)
	same(t, code, exit.Verified)

	second := oneCell
	second.Shard = results.Shard{Index: 2, Count: 2}
	_, code = merge(t, passes[0], runOf(t, second, "", results.Interrupted))
	same(t, code, exit.NoVerdict)
}

func TestAMergeOfMergesKeepsTheOtherTiersRows(t *testing.T) {
	p := planned(t, 1, oneCell)
	w := create(t, p)
	row := ended(p.Runnable()[0], results.Fail, "too hot")
	add(t, w, ended(p.Runnable()[0], results.Pass, ""))
	testenv.Check(t, w.Update(func(run *results.Run) { run.OtherTier = []results.Row{row} }))
	finish(t, w)
	testenv.Check(t, w.Seal())
	again := func(o report.MergeOptions) []results.Row {
		return testenv.Must(report.Merge(t.Context(), []string{w.Dir()}, t.TempDir(), o)).Run.OtherTier
	}
	same(t, len(again(report.MergeOptions{})), 1)

	onBench := oneCell
	onBench.Tier = results.Tier2
	same(t, len(again(report.MergeOptions{OtherTier: passingRun(t, onBench)})), 0) // the named run takes their place
}

func TestMergeRefuses(t *testing.T) {
	three, narrower := shards(t, oneCell, 3, ""), oneCell
	narrower.Pattern = "S[0-3]"
	changed := shards(t, oneCell, 3, "")[2]
	put(t, changed, results.CSVFile, header)
	for want, dirs := range map[string][]string{
		"missing shard 2/3":          {three[0], three[2]},
		"shard 1/3 is duplicated":    {three[0], three[0], three[1], three[2]},
		"shard 1/1 is duplicated":    {passingRun(t, oneCell), passingRun(t, oneCell)},
		"split the plan differently": {three[0], shards(t, oneCell, 2, "")[1]},
		"from different plans":       {three[0], three[1], shards(t, narrower, 3, "")[2]},
		"build kind by itself":       {passingRun(t, oneCell), passingRun(t, plan.Selection{BuildKind: "research"})},
		"changed: report.csv":        {three[0], three[1], changed},
		"not a run's folder":         {t.TempDir()},
	} {
		parent := t.TempDir()
		_, err := report.Merge(t.Context(), dirs, filepath.Join(parent, "out"), report.MergeOptions{})
		refused(t, err, exit.Usage, want)
		left, _ := os.ReadDir(parent)
		same(t, len(left), 0)
	}
	_, err := report.Merge(t.Context(), three, three[0], report.MergeOptions{})
	refused(t, err, exit.Usage, "never overwritten")
	_, err = report.Merge(t.Context(), three, filepath.Join(three[0], "evidence", "all"), report.MergeOptions{})
	refused(t, err, exit.Usage, "is inside")
	_, err = report.Merge(t.Context(), three, t.TempDir(), report.MergeOptions{})
	testenv.Check(t, err) // an empty folder holds nothing to lose
}

// Never write testdata/run-v1 again: a new format gets a folder of its own, and
// this one must stay readable. It leaves out report.html, which nothing reads.
func TestVersion1FolderIsStillRead(t *testing.T) {
	const dir = "testdata/run-v1"
	bundle, err := report.Verify(t.Context(), dir)
	testenv.Check(t, err)
	code, _ := bundle.Record.Verdict()
	same(t, code, exit.Failed)
	var failures []string
	for _, row := range bundle.Record.Rows {
		failures = append(failures, results.Failures(row.Measurements)...)
	}
	same(t, failures, []string{"promised was declared and never set", "error is 7 m, want at most 5"})
	out, _ := merge(t, dir)
	for _, name := range []string{results.CSVFile, results.MeasurementsFile} {
		same(t, read(t, out, name), read(t, dir, name))
	}
}
