// Package regress says whether a run is worse than its baselines: a row that
// newly fails or went missing, or a measurement that moved towards its limit by
// more than its noise.
package regress

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
)

// What Check writes into Options.Out.
const (
	SummaryFile = "summary.md"
	PageFile    = "regress.html"
)

// Options adjust a check.
type Options struct {
	// Tolerances replace the estimate of noise. A key is a measurement's name,
	// or a scenario's id, a slash and the name.
	Tolerances   map[string]Tolerance
	AllowMissing bool
	OwnCells     bool // leave out the cells that only baselines have
	// Out is the folder for the summary and the page. By default it is
	// regress-ID beside the run's, which is sealed and cannot take them.
	Out string
}

// Tolerance is the larger of an amount in the measurement's unit and a percentage of the baselines' mean.
type Tolerance struct{ Absolute, Percent float64 }

// Check compares the run in a folder with those in others, prints what it finds,
// and writes the summary and the page. The code is Failed if anything got worse,
// and otherwise NoVerdict if anything could not be compared.
func Check(console io.Writer, runDir string, baselineDirs []string, o Options) (exit.Code, error) {
	run, baselines, err := read(runDir, baselineDirs)
	if err != nil {
		return exit.Of(err), err
	}
	if o.Out == "" {
		dir, err := filepath.Abs(runDir)
		if err != nil {
			return exit.NoVerdict, err
		}
		o.Out = results.Beside(dir, "regress")
	}
	if err := results.CheckOutside(o.Out, append([]string{runDir}, baselineDirs...)); err != nil {
		return exit.Usage, err
	}
	c := compare(run, baselines, o)
	c.print(console)
	if err := errors.Join(
		os.MkdirAll(o.Out, 0o755),
		disk.Replace(filepath.Join(o.Out, SummaryFile), 0o666, c.writeMarkdown),
		disk.Replace(filepath.Join(o.Out, PageFile), 0o666, c.writePage),
	); err != nil {
		return exit.NoVerdict, fmt.Errorf("the summary cannot be written: %w\n  choose a folder that you can write with --out", err)
	}
	fmt.Fprintf(console, "plots: %s\n%s (exit %d)\n", text.Line(filepath.Join(o.Out, PageFile)), c.headline(), c.code())
	return c.code(), nil
}

// read puts the baselines oldest first. It leaves out any that is named twice, and what
// a shell pattern may have matched: the run itself, a copy, its shards, and a merge that holds it.
func read(runDir string, baselineDirs []string) (run *results.Record, baselines []*results.Record, err error) {
	var seen []os.FileInfo
	for _, dir := range append([]string{runDir}, baselineDirs...) {
		record, err := results.Read(dir)
		if err != nil {
			return nil, nil, err
		}
		info, err := os.Stat(dir)
		if err != nil {
			return nil, nil, err
		}
		if run == nil {
			run = record
		} else if !slices.ContainsFunc(seen, func(s os.FileInfo) bool { return os.SameFile(s, info) }) && !results.SameRun(run, record) {
			baselines = append(baselines, record)
		}
		seen = append(seen, info)
	}
	if len(baselines) == 0 {
		return nil, nil, exit.Errorf(exit.Usage, "there is no baseline other than %s itself, or a copy of it: name an earlier run", runDir)
	}
	slices.SortStableFunc(baselines, func(a, b *results.Record) int { return a.Run.StartedAt.Compare(b.Run.StartedAt) })
	return run, baselines, nil
}
