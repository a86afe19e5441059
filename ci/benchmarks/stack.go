package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"tierloop/internal/base/poll"
	"tierloop/internal/evidence/results"
)

// timed is the program of ./timed, run from outside.
type timed struct {
	*B
	program string
}

func newTimed(b *B) timed {
	t := timed{b, filepath.Join(b.Root, "bin", "timed")}
	b.build("ci/benchmarks", "./timed", t.program)
	t.run("INSTANT", "--duration", "1ms") // makes the image
	return t
}

// timing is a run as its scenarios and its parent process saw it.
type timing struct {
	Cost
	dir         string
	first, last time.Duration // before the first scenario, and after the last
	gaps        Times
	scan        time.Duration // the part of last that the search for secrets took
	launched    time.Time
}

func (t timed) command(verb, scenario string, args ...string) *exec.Cmd {
	args = slices.Concat([]string{verb, "-k", scenario, "--vio-strategy", "okvis2", "--set", "sut.ready.type=fdr"}, args)
	if !slices.Contains(args, "--fc-adapter") {
		args = append(args, "--fc-adapter", "inav")
	}
	if !slices.Contains(args, "--workers") {
		args = append(args, "--workers", "1")
	}
	cmd := exec.Command(t.program, args...)
	cmd.Dir = t.Dir
	return cmd
}

func (t timed) run(scenario string, args ...string) (r timing) {
	id := unique()
	r.dir, r.launched = filepath.Join(t.Dir, "e2e-results", "run-"+id), time.Now()
	r.Cost = Exec(t.command("run", scenario, append(args, "--run-id", id)...), 0)
	record, err := results.Read(r.dir)
	check(err)
	r.scan = results.Milliseconds(record.Run.TimingsMS["secret_scan"])
	previous := r.launched
	for i, row := range record.Rows {
		began, ended := time.UnixMicro(int64(*row.Measurements[0].Value)), time.UnixMicro(int64(*row.Measurements[1].Value))
		if i == 0 {
			r.first = began.Sub(previous)
		} else {
			r.gaps = append(r.gaps, began.Sub(previous))
		}
		previous = ended
	}
	r.last = r.launched.Add(r.Wall).Sub(previous)
	return r
}

// benchStack compares the life of a stack with Compose's and with the engine's floor.
func benchStack(b *B) {
	ours := newTimed(b)
	peer, remove := newPeers(b, ours.program)
	defer remove()

	run := func(args ...string) func() lifecycle {
		return func() lifecycle {
			r := ours.run("INSTANT", append(args, "--repeat", "4")...)
			return lifecycle{r.first, r.gaps.Median(), r.last}
		}
	}
	all := b.alternateLives(slices.Concat(
		[]func() lifecycle{run(), run("--set", "sut.ready.type=running"), peer.floor}, peer.atEachInterval(true), peer.atEachInterval(false),
	)...)
	ready, running, floor, waiting, detached := all[0], all[1], all[2], all[3:3+len(intervals)], all[3+len(intervals):]
	against := func(work string, ours lives, tried []lives, part func(lives) Times, want float64) {
		interval, times := best(tried, part)
		Faster(work, part(ours), "Compose, checks every "+interval+":", times, want)
	}
	against("Stack up and ready, from the command to the first scenario", ready, waiting, upOf, 2)
	against("Gap between two scenarios, with a fresh SUT and an empty FDR", ready, waiting, gapOf, 5)
	against("Stack down; ours includes evidence, secret scan and reports", ready, waiting, downOf, 1)
	against("Stack up, with a SUT that is ready once it runs", running, detached, upOf, 0)
	against("Gap, with a SUT that is ready once it runs", running, detached, gapOf, 0)
	Faster("Stack up, against the floor", ready.up, "Engine API", floor.up, 0)
	Faster("Gap, against the floor", ready.gap, "Engine API", floor.gap, 0)
	Faster("Stack down, against the floor", ready.down, "Engine API", floor.down, 0)
}

// benchSuite compares a whole suite with the specification's own design.
func benchSuite(b *B) {
	ours := newTimed(b)
	peer, remove := newPeers(b, ours.program)
	defer remove()
	peer.interval, _ = best(b.alternateLives(peer.atEachInterval(true)...), gapOf)

	n := max(b.Size(40), 4)
	suite := func(workers int) time.Duration {
		return ours.run("INSTANT", "--repeat", strconv.Itoa(n), "--workers", strconv.Itoa(workers)).Wall
	}
	pytest := func(workers int) time.Duration { return peer.pytest(n, workers) }
	b.Rounds = (b.Rounds + 1) / 2 // a round takes minutes
	work := time.Duration(n) * time.Second
	serial := b.Alternate(func() time.Duration { return suite(1) - work }, func() time.Duration { return pytest(1) - work })
	Faster(fmt.Sprintf("Overhead of %d scenarios of 1 s, one worker", n), serial[0], "pytest, checks every "+peer.interval+":", serial[1], 5)

	choices := []int{4, 5, 6}
	var sides []func() time.Duration
	for _, side := range []func(int) time.Duration{suite, pytest} {
		for _, workers := range choices {
			sides = append(sides, func() time.Duration { return side(workers) })
		}
	}
	tried := b.Alternate(sides...)
	ourBest, ourTimes := fastest(choices, tried[:len(choices)])
	peerBest, peerTimes := fastest(choices, tried[len(choices):])
	Faster(fmt.Sprintf("The same %d in all, with %d workers", n, ourBest), ourTimes, fmt.Sprintf("pytest-xdist, %d workers:", peerBest), peerTimes, 2)
}

// benchRun times the parts of a run that have a target of their own.
func benchRun(b *B) {
	ours := newTimed(b)
	for _, adapter := range []string{"ardupilot", "inav"} {
		r := ours.run("FIRMWARE", "--fc-adapter", adapter, "--duration", "4s", "--repeat", strconv.Itoa(b.Rounds+1))
		Within("Wait for a fresh stand-in "+adapter+" between scenarios of 4 s", r.gaps, 300*time.Millisecond)
	}
	ours.commands()
	ours.kept()
	ours.idle()
}

// commands takes what a command scenario costs besides its own second.
func (t timed) commands() {
	dir := t.newDir()
	busybox, err := exec.LookPath("busybox")
	check(err)
	Exec(exec.Command("cp", busybox, dir), 0)
	manifest := filepath.Join(dir, "scenarios.yaml")
	check(os.WriteFile(manifest, []byte(`scenarios: [{id: SHELL, needs: [sut, ground_station, satellite], command: [./busybox, sleep, "1"]}]`), 0o644))
	suite := func(n int) time.Duration {
		return Exec(t.command("run", "SHELL", "--set", "scenarios="+manifest, "--repeat", strconv.Itoa(n)), 0).Wall
	}
	Figure("Gap between two command scenarios of 1 s, each in a container of its own",
		t.Alternate(func() time.Duration { return (suite(11)-suite(1))/10 - time.Second })[0])
}

func (t timed) kept() {
	Exec(t.command("up", "EVERYTHING"), 0)
	down := exec.Command(t.program, "down")
	down.Dir = t.Dir
	defer Exec(down, 0)
	start := t.Alternate(func() time.Duration { return t.run("EVERYTHING", "--duration", "4s").first })
	Within("A run on a kept stack, until its scenario starts", start[0], 500*time.Millisecond)
}

func (t timed) idle() {
	const window = 15 * time.Second
	cmd := t.command("run", "EVERYTHING", "--duration", "20s", "--run-id", "idle")
	check(cmd.Start())
	defer func() { check(cmd.Wait()) }()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	check(poll.Until(ctx, func(context.Context) error {
		log, err := os.Stat(filepath.Join(t.Dir, "e2e-results/run-idle/evidence/EVERYTHING/inav-okvis2", results.ScenarioLog))
		if err == nil && log.Size() == 0 {
			return errors.New("the scenario has not begun")
		}
		return err
	}))
	coordinator, err := process.NewProcess(int32(cmd.Process.Pid))
	check(err)
	busy, err := coordinator.Percent(window)
	check(err)
	memory, err := coordinator.MemoryInfo()
	check(err)
	Under("Coordinator during a scenario, processor", busy, 2, "% of a core")
	Under("Coordinator during a scenario, memory", float64(memory.RSS)/(1<<20), 60, "MB")
}
