package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// benchBundle takes what the end of a run costs more with a large FDR than with a small one.
func benchBundle(b *B) {
	t, megabytes := newTimed(b), b.Size(4096)
	t.bundle(fmt.Sprintf("a %d MB FDR of records", megabytes), "RECORDER", megabytes)
	t.bundle(fmt.Sprintf("a %d MB FDR of random bytes", megabytes), "NOISE", megabytes)
	t.bundle(fmt.Sprintf("an FDR of %d small files", b.Size(50_000)), "SCRAPS", b.Size(50_000))
}

func (t timed) bundle(what, scenario string, amount int) {
	var scans Times
	var peak float64
	var latest timing
	times := t.Alternate(func() time.Duration {
		empty := t.run(scenario).last
		latest = t.run(scenario, "--seed", strconv.Itoa(amount))
		peak, scans = max(peak, latest.PeakMB), append(scans, latest.scan)
		return latest.last - empty - latest.scan
	}, func() time.Duration {
		defer func() { check(os.RemoveAll(latest.dir)) }()
		cmd := exec.Command("sh", "-c", "cp -r evidence/"+scenario+"/*/fdr copy && find copy -type f -exec sha256sum {} +")
		cmd.Dir = latest.dir
		return Exec(cmd, 0).Wall
	})
	Faster("Bundling and hashing "+what, times[0], "cp and sha256sum", times[1], 1/1.3)
	Figure("Scanning it for secrets", scans)
	Under("Bundling it, memory", peak, 100, "MB")
}
