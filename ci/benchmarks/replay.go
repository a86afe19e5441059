package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// benchReplay reads the lateness of each frame from a run's own evidence.
func benchReplay(b *B) {
	for i, adapter := range []string{"inav", "ardupilot"} {
		length := time.Duration(max(b.Size([]int{60, 300}[i]), 5)) * time.Second
		id := fmt.Sprintf("bench-replay-%s-%d", adapter, os.Getpid())
		cmd := exec.Command(b.Binary, "run", "--run-id", id, "-k", "FT-P-12",
			"--fc-adapter", adapter, "--vio-strategy", "okvis2", "--duration", length.String(), "--clock", "wall")
		cmd.Dir = b.Dir
		Exec(cmd, 0)

		late := lateness(filepath.Join(b.Dir, "e2e-results", "run-"+id, "evidence", "FT-P-12", adapter+"-okvis2", "replay.csv"))
		times, work := late["frame"], fmt.Sprintf("Replay of %v to %s, frame", length, adapter)
		tenth := len(times) / 10
		drift := times[len(times)-tenth:].Median() - times[:tenth].Median()
		Under(work+" lateness p99", 1000*times.Quantile(0.99).Seconds(), 2, "ms")
		Under(work+" drift, first tenth to last", math.Abs(1000*drift.Seconds()), 1, "ms")
	}
}

func lateness(path string) map[string]Times {
	file, err := os.Open(path)
	check(err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	check(err)
	late := map[string]Times{}
	for _, row := range rows[1:] {
		d, err := time.ParseDuration(row[slices.Index(rows[0], "late_ms")] + "ms")
		check(err)
		late[row[0]] = append(late[row[0]], d)
	}
	return late
}
