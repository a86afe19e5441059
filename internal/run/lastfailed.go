package run

import (
	"encoding/json"
	"os"
	"path/filepath"

	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/results"
)

// lastFailed has the labels of the lines that are FAIL or ERROR in the newest
// run that has ended, or is nil when none is.
func lastFailed(resultsDir string) (map[string]bool, error) {
	var newest results.Run
	var dir string
	entries, _ := os.ReadDir(resultsDir) // there need not be one yet
	for _, entry := range entries {
		var run results.Run
		content, err := os.ReadFile(filepath.Join(resultsDir, entry.Name(), results.RunFile))
		if err == nil && json.Unmarshal(content, &run) == nil && run.State != results.Running && run.StartedAt.After(newest.StartedAt) {
			newest, dir = run, filepath.Join(resultsDir, entry.Name())
		}
	}
	if dir == "" {
		return nil, exit.Errorf(exit.Usage, "--last-failed: %s holds no run that has ended", resultsDir)
	}
	record, err := results.Read(dir)
	if err != nil {
		return nil, err
	}
	labels := map[string]bool{}
	for _, row := range record.Rows {
		if row.Repeat = 0; row.Result.Bad() {
			labels[row.Planned.Label()] = true
		}
	}
	if len(labels) == 0 {
		return nil, nil
	}
	return labels, nil
}
