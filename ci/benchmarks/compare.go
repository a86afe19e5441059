package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"tierloop/internal/evidence/report"
	"tierloop/internal/evidence/results"
)

func benchCompare(b *B) {
	measure := func(size, rounds int) (last Cost) {
		var times Times
		dir := filepath.Join(b.Dir, "runs")
		now := time.Now()
		runA, runB := runWithFDR(dir, "a", size, now), runWithFDR(dir, "b", size, now.Add(time.Hour))
		for range rounds {
			last = Exec(exec.Command(b.Binary, "compare", runA, runB, "--scope", "fdr"), 0)
			times = append(times, last.Wall)
		}
		check(os.RemoveAll(dir))
		Figure(fmt.Sprintf("compare: two FDRs of %d MB", size/1e6), times)
		return last
	}
	measure(1e6, b.Rounds)
	scaling("compare", 300, func(size int) (Cost, float64) {
		return measure(size, 1), float64(size)
	}, b.Size(2e9))
}

func runWithFDR(resultsDir, id string, size int, start time.Time) string {
	line := results.Planned{TestID: "NFT-LIM-02", Cell: results.Cell{Adapter: "inav", Strategy: "okvis2"}, Tier: results.Tier1}
	w, err := report.Create(resultsDir, results.Run{ID: id, StartedAt: start}, results.Plan{Lines: []results.Planned{line}, Total: 1})
	check(err)
	writeFDR(filepath.Join(w.Dir(), line.Dir(), results.FDRDir), size, start)
	_, err = w.Add(results.Row{Planned: line, StartedAt: start, Result: results.Pass})
	check(errors.Join(err, w.Finish(results.Complete, ""), w.Seal()))
	return w.Dir()
}
