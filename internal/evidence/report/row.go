package report

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
)

// Limits on a row, set above real use. A spreadsheet cell holds 32,767 characters.
const (
	maxMessage     = 16 << 10
	maxName        = 512
	maxAttachments = 20 // beyond it, evidence_paths names their folder
)

// storable returns a row as the stream keeps it: with a known result, times in
// milliseconds, bounded texts and plots, and only local evidence paths.
func storable(row results.Row) results.Row {
	if row.StartedAt.IsZero() {
		row.StartedAt = time.Now()
	}
	row.StartedAt = stamp(row.StartedAt)
	if !slices.Contains(results.Results, row.Result) {
		row.Result, row.Message = results.Error, "the scenario ended without a result; "+row.Message
	}
	row.Measurements, row.Steps, row.Plots = slices.Clone(row.Measurements), slices.Clone(row.Steps), slices.Clone(row.Plots)
	for i := range row.Steps {
		row.Steps[i].StartedAt = stamp(row.Steps[i].StartedAt)
	}
	for i := range row.Plots {
		row.Plots[i] = row.Plots[i].Thinned()
	}
	row.Message = text.Cut(text.Clean(row.Message), maxMessage)
	row.EachName(func(name *string) { *name = text.Cut(text.Clean(*name), maxName) })

	var evidence []string
	for _, name := range row.Evidence {
		if filepath.IsLocal(name) && !slices.Contains(evidence, name) {
			evidence = append(evidence, name)
		}
	}
	row.Evidence = evidence
	return row
}

// listEvidence names what a line's folder holds, and its attachments one by one.
func listEvidence(dir string, line results.Planned) []string {
	var paths []string
	for _, name := range listFolder(dir, line.Dir()) {
		if path.Base(name) == results.AttachmentsDir {
			if attachments := listFolder(dir, name); len(attachments) <= maxAttachments {
				paths = append(paths, attachments...)
				continue
			}
		}
		paths = append(paths, name)
	}
	return paths
}

// listFolder names the folder itself for entries whose names the CSV's list cannot hold.
func listFolder(dir, folder string) []string {
	entries, _ := os.ReadDir(filepath.Join(dir, folder)) // a line need not have one
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); !strings.Contains(name, ";") && text.Line(name) == name {
			paths = append(paths, folder+"/"+name)
		}
	}
	if len(paths) < len(entries) {
		paths = append(paths, folder)
	}
	return paths
}
