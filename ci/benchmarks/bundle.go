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
	t.bundle(fmt.Sprintf("a %d MB FDR of records", megabytes), "RECORDER", megabytes, 1/1.3)
	t.bundle(fmt.Sprintf("a %d MB FDR of random bytes", megabytes), "NOISE", megabytes, 1/1.3)
	t.bundle(fmt.Sprintf("an FDR of %d small files", b.Size(50_000)), "SCRAPS", b.Size(50_000), 0)
}

// settle lets a virtual machine's host take back the memory that was just
// freed. Until then a copy is five times faster, which would favour one side.
func settle() { time.Sleep(6 * time.Second) }

func (t timed) bundle(what, scenario string, amount int, want float64) {
	var scans Times
	var peak float64
	var latest timing
	times := t.Alternate(func() time.Duration {
		settle()
		empty := t.run(scenario).last
		latest = t.run(scenario, "--seed", strconv.Itoa(amount))
		peak, scans = max(peak, latest.PeakMB), append(scans, latest.scan)
		return latest.last - empty - latest.scan
	}, func() time.Duration {
		defer func() { check(os.RemoveAll(latest.dir)) }()
		cmd := exec.Command("sh", "-c", "cp -r evidence/"+scenario+"/*/fdr copy && find copy -type f -exec sha256sum {} +")
		cmd.Dir = latest.dir
		settle()
		return Exec(cmd, 0).Wall
	})
	Faster("Bundling and hashing "+what, times[0], "cp and sha256sum", times[1], want)
	Figure("Scanning it for secrets", scans)
	Under("Bundling it, memory", peak, 100, "MB")
}
