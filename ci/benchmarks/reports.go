package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"tierloop/e2e"
	"tierloop/internal/evidence/console"
	"tierloop/internal/evidence/report"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan"
)

// matrixCells is the size of the production matrix.
const matrixCells = 4

func benchReports(b *B) {
	rows := b.Size(10_000)
	reporting := func(n int) func() time.Duration {
		return func() time.Duration {
			start := time.Now()
			dir := reportRows(b, n, results.Shard{}, nil)
			took := time.Since(start)
			check(os.RemoveAll(dir))
			return took
		}
	}
	times := b.Alternate(reporting(100), reporting(rows), reporting(10*rows))
	Figure("Plan and report 100 rows with 3 measurements each (in process)", times[0])
	Within(fmt.Sprintf("Plan and report %d such rows", rows), times[1], time.Second)
	Under(fmt.Sprintf("Time for each row, at %d rows against %d", 10*rows, rows), float64(times[2].Median())/10/float64(times[1].Median()), 1.5, "times")

	benchSkippedRun(b, rows)
	benchMerge(b, rows)
	benchCompareRows(b, rows)
	benchVerify(b, b.Size(1024))
}

// reportRows does all that a run does with n rows, short of running their
// scenarios, and returns its folder. One row in twenty fails.
func reportRows(b *B, n int, shard results.Shard, addEvidence func(dir string)) string {
	scenarios := make([]e2e.Scenario, max(n/matrixCells, 1))
	for i := range scenarios {
		scenarios[i] = e2e.Scenario{ID: fmt.Sprint("FT-", i), Name: "drift stays bounded", TracesTo: []string{"AC-1.3", "AC-4.3"}, Run: func(*e2e.T) {}}
	}
	suite, err := plan.LoadSuite(scenarios, nil, nil)
	check(err)
	p, err := plan.Make(suite, plan.Selection{Pattern: "^FT-", Shard: shard})
	check(err)
	w, err := report.Create(b.Dir, results.Run{ID: fmt.Sprint(n, "-", shard.Index)}, p.Stored)
	check(err)
	screen := console.New(io.Discard)
	screen.Begin(w.Record())
	random := rand.New(rand.NewPCG(1, 1))
	for _, item := range p.Runnable() {
		row := results.Row{Planned: item.Planned, StartedAt: time.Now(), Result: results.Pass}
		for _, name := range []string{"drift", "error_p95", "error_max"} {
			row.Measurements = append(row.Measurements, results.Measurement{
				Name: name, Unit: "m", Value: new(results.Number(random.Float64() * 101.7)), Limit: results.Limit{Max: new(results.Number(100))},
			})
		}
		stored, err := w.Add(row)
		check(err)
		screen.Ended(stored...)
	}
	if addEvidence != nil {
		addEvidence(filepath.Join(w.Dir(), results.EvidenceDir))
	}
	check(w.Finish(results.Complete, ""))
	check(w.Seal())
	screen.Summary(w.Record(), w.Dir())
	return w.Dir()
}

// benchSkippedRun times whole commands on rows that need no scenario to run.
func benchSkippedRun(b *B, rows int) {
	var manifest strings.Builder
	manifest.WriteString("scenarios:\n")
	for i := range rows / matrixCells {
		fmt.Fprintf(&manifest, "- {id: BULK-%d, traces_to: [AC-4.1], needs: [bench], command: [check]}\n", i)
	}
	tests := fmt.Sprintf("import pytest\n@pytest.mark.skip(reason='Tier-2 only')\n@pytest.mark.parametrize('n', range(%d))\ndef test_bulk(n): pass\n", rows)
	check(os.WriteFile(filepath.Join(b.Dir, "bulk.yaml"), []byte(manifest.String()), 0o644))
	check(os.WriteFile(filepath.Join(b.Dir, "test_bulk.py"), []byte(tests), 0o644))
	timed := func(code int, program string, args ...string) func() time.Duration {
		return func() time.Duration {
			cmd := exec.Command(program, args...)
			cmd.Dir = b.Dir
			return Exec(cmd, code).Wall
		}
	}
	times := b.Alternate(
		timed(0, b.Binary, "list", "--json", "--set", "scenarios=bulk.yaml", "-k", "^BULK"),
		timed(3, b.Binary, "run", "--set", "scenarios=bulk.yaml", "-k", "^BULK"),
		timed(0, "/usr/bin/python3", "-m", "pytest", "-q", "--junitxml=junit.xml", "test_bulk.py"),
	)
	Within(fmt.Sprintf("`list --json`, %d rows from a manifest", rows), times[0], time.Second)
	Within(fmt.Sprintf("`run`, %d skipped rows, every report and the secret scan", rows), times[1], time.Second)
	Faster("The same run", times[1], "pytest --junitxml", times[2], 2)
}

func benchMerge(b *B, rows int) {
	out := filepath.Join(b.Dir, "merged")
	args := []string{"merge", "--out", out}
	for index := 1; index <= 4; index++ {
		args = append(args, reportRows(b, rows, results.Shard{Index: index, Count: 4}, nil))
	}
	Within(fmt.Sprintf("`merge`, %d rows in 4 shards", rows), b.Alternate(func() time.Duration {
		check(os.RemoveAll(out))
		return Exec(exec.Command(b.Binary, args...), 1).Wall
	})[0], time.Second)
}

func benchCompareRows(b *B, rows int) {
	for _, n := range []int{rows / 10, rows} {
		first := filepath.Join(b.newDir(), "first")
		check(os.Rename(reportRows(b, n, results.Shard{}, nil), first))
		second := reportRows(b, n, results.Shard{}, nil)
		Within(fmt.Sprintf("`compare`, two runs of %d rows", n), b.time("compare", first, second, "--scope", "report"), time.Second)
	}
}

func benchVerify(b *B, megabytes int) {
	const segments = 16
	var files []string
	dir := reportRows(b, matrixCells, results.Shard{}, func(evidence string) {
		segment := make([]byte, megabytes<<20/segments)
		_, _ = rand.NewChaCha8([32]byte{}).Read(segment)
		for i := range segments {
			files = append(files, filepath.Join(evidence, fmt.Sprint("segment-", i)))
			check(os.WriteFile(files[i], segment, 0o644))
		}
	})
	times := b.Alternate(
		func() time.Duration { return Exec(exec.Command(b.Binary, "verify", dir), 0).Wall },
		func() time.Duration { return Exec(exec.Command("sha256sum", files...), 0).Wall },
	)
	Faster(fmt.Sprintf("`verify`, %d MiB in %d files", megabytes, segments), times[0], "sha256sum", times[1], 1)
}
