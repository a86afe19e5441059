package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// B is what a section works with.
type B struct {
	Root   string // the checkout
	Binary string // bin/tierloop
	Dir    string // scratch space, removed afterwards
	Rounds int
	quick  bool
}

// Size scales an input down under -quick.
func (b *B) Size(n int) int {
	if b.quick {
		return max(n/20, 1)
	}
	return n
}

// in returns the program's command, to be run in dir.
func (b *B) in(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(b.Binary, args...)
	cmd.Dir = dir
	return cmd
}

// newDir makes an empty folder in the scratch space.
func (b *B) newDir() string {
	dir, err := os.MkdirTemp(b.Dir, "")
	check(err)
	return dir
}

// time measures a command that succeeds, in a new folder each round.
func (b *B) time(args ...string) Times {
	return b.Alternate(func() time.Duration { return Exec(b.in(b.newDir(), args...), 0).Wall })[0]
}

// Cost is what a process used, seen from outside.
type Cost struct {
	Wall, CPU time.Duration
	PeakMB    float64
}

// Exec runs cmd, which must end with the given exit code.
func Exec(cmd *exec.Cmd, code int) Cost {
	var stderr bytes.Buffer
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	start := time.Now()
	err := cmd.Run()
	wall := time.Since(start)
	state := cmd.ProcessState
	if state == nil || state.ExitCode() != code {
		check(fmt.Errorf("%s: want exit %d: %w\n%s", cmd, code, err, &stderr))
	}
	return Cost{wall, state.UserTime() + state.SystemTime(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
}

// Times are repeated measurements of one thing.
type Times []time.Duration

// Quantile returns the value below which the share q of the times lie.
func (t Times) Quantile(q float64) time.Duration {
	return slices.Sorted(slices.Values(t))[int(q*float64(len(t)-1)+0.5)]
}

// Median is the middle time.
func (t Times) Median() time.Duration {
	sorted := slices.Sorted(slices.Values(t))
	return (sorted[(len(t)-1)/2] + sorted[len(t)/2]) / 2
}

// String gives the median and the spread.
func (t Times) String() string {
	return fmt.Sprintf("%s (%s to %s)", short(t.Median()), short(slices.Min(t)), short(slices.Max(t)))
}

func short(d time.Duration) string {
	if d.Abs() < time.Second {
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

// Alternate measures the sides in turn, so that all see the same machine.
func (b *B) Alternate(sides ...func() time.Duration) []Times {
	times := make([]Times, len(sides))
	for range b.Rounds {
		for i, side := range sides {
			times[i] = append(times[i], side())
		}
	}
	return times
}

// Faster prints a row whose target is to be want times faster than a peer. With 0 it has none.
func Faster(work string, ours Times, peerName string, peer Times, want float64) {
	var target, verdict string
	if want > 0 {
		target, verdict = fmt.Sprintf("%.3gx", want), met(ratio(ours, peer) >= want)
	}
	row(work, ours.String(), peerName+" "+peer.String(), fmt.Sprintf("%.2fx", ratio(ours, peer)), target, verdict)
}

func ratio(ours, peer Times) float64 { return float64(peer.Median()) / float64(ours.Median()) }

// Within prints a row whose target is a time.
func Within(work string, ours Times, limit time.Duration) {
	row(work, ours.String(), "", "", "under "+short(limit), met(ours.Median() < limit))
}

// Under prints a row whose target is any other upper limit.
func Under(work string, value, limit float64, unit string) {
	row(work, fmt.Sprintf("%.3g %s", value, unit), "", "", fmt.Sprintf("under %g %s", limit, unit), met(value < limit))
}

// Figure prints a row that has no target.
func Figure(work string, ours Times) { row(work, ours.String(), "", "", "", "") }

func met(ok bool) string {
	if ok {
		return "yes"
	}
	return "**no**"
}

func row(work, ours, peer, ratio, target, verdict string) {
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", work, ours, peer, ratio, target, verdict)
}
