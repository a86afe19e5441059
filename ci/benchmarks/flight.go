package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/gocarina/gocsv"
	"github.com/shirou/gopsutil/v3/cpu"

	"tierloop/internal/api/sut"
	"tierloop/internal/docker/compose"
	"tierloop/internal/evidence/results"
	"tierloop/internal/fc/sitl"
	"tierloop/internal/test/testenv"
)

// flights runs the starter suite in one cell, on real ArduPlane if the environment names one.
type flights struct {
	*B
	firmware []string
	kind     string
}

func onStandIns(b *B) flights { return flights{b, nil, "stand-in ArduPilot"} }

func newFlights(b *B) (f flights, remove func()) {
	binary := os.Getenv(testenv.ArduPilotBin)
	if binary == "" {
		return onStandIns(b), func() {}
	}
	ref := "tierloop-bench-sitl:" + unique()
	Exec(exec.Command(b.Binary, "sitl", "add", "ardupilot", binary, "--image", ref), 0)
	firmware := []string{"--set=fc.ardupilot.image=" + ref, "--set=fc.ardupilot.binary=" + sitl.AddedBinary("ardupilot")}
	return flights{b, firmware, "real ArduPlane"}, func() { Exec(exec.Command("docker", "rmi", ref), 0) }
}

func (f flights) run(pinned bool, args ...string) (rows []results.Row, dir string, cost Cost) {
	id := unique()
	args = slices.Concat([]string{f.Binary, "run", "--run-id", id, "--fc-adapter", "ardupilot", "--vio-strategy", "okvis2"}, f.firmware, args)
	if pinned {
		services := "services:\n"
		for _, name := range append([]string{compose.SUT, compose.Runner}, compose.Peers()...) {
			services += "  " + name + ": {cpuset: \"0\"}\n"
		}
		check(os.WriteFile(filepath.Join(f.Dir, "pinned.yml"), []byte(services), 0o644))
		args = slices.Concat([]string{"taskset", "-c", "0"}, args, []string{"-f", "pinned.yml"})
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, dir = f.Dir, filepath.Join(f.Dir, "e2e-results", "run-"+id)
	cost = Exec(cmd, 0)
	record, err := results.Read(dir)
	check(err)
	return record.Rows, dir, cost
}

// sutShare is the share of a core that a row's SUT took.
func sutShare(dir string, row results.Row) (share float64) {
	content, err := os.ReadFile(filepath.Join(dir, row.Dir(), results.SUTSamples))
	check(err)
	var samples []sut.Sample
	check(gocsv.UnmarshalBytes(content, &samples))
	samples = slices.DeleteFunc(samples, func(s sut.Sample) bool { return s.CPUPercent == nil })
	for _, s := range samples {
		share += *s.CPUPercent / 100 / float64(len(samples))
	}
	return share
}

// speed prints how many times real time a stepped flight reaches on one core.
func (f flights) speed(work string, target float64, withSUT bool, length time.Duration, args ...string) {
	times := f.Alternate(func() time.Duration {
		rows, dir, _ := f.run(true, append(args, "--duration", length.String())...)
		took := results.Milliseconds(rows[0].ExecutionMS)
		if !withSUT {
			took = time.Duration(float64(took) * (1 - sutShare(dir, rows[0])))
		}
		return took
	})[0]
	speed := float64(length) / float64(times.Median())
	row(work, fmt.Sprintf("%.3gx real time", speed), "", "", fmt.Sprintf("%gx", target), met(speed >= target))
}

func benchFlight(b *B) {
	f, remove := newFlights(b)
	defer remove()
	length := time.Duration(max(b.Size(240), 60)) * time.Second
	loop := "Stepped closed loop on one core: " + f.kind
	f.speed(loop+", default camera, placeholder", 15, true, length, "-k", "LOOP-01")
	f.speed(loop+", 880x720 in colour, without the SUT's time", 10, false, length/4,
		"-k", "LOOP-01", "--set=camera.width=880", "--set=camera.height=720", "--set=camera.channels=3")

	Exec(b.in(b.Dir, "fixture", "build", "synthetic-flight", "--duration", (length+time.Minute).String(), "--out", "recording"), 0)
	replay := func(f flights) {
		f.speed("Stepped replay of a recording on one core, without the SUT's time: "+f.kind, 100, false, length, "-k", "FT-P-21", "--set=data.dir=recording")
	}
	if replay(f); f.firmware != nil {
		replay(onStandIns(b))
	}
}

// benchWall is a closed loop on the wall clock. All that the machine does, but for the SUT, counts as the harness's.
func benchWall(b *B) {
	f, remove := newFlights(b)
	defer remove()
	busy := func() (float64, time.Time) {
		all, err := cpu.Times(false)
		check(err)
		return all[0].User + all[0].Nice + all[0].System + all[0].Irq + all[0].Softirq, time.Now()
	}
	share := make(chan float64)
	go func() {
		time.Sleep(15 * time.Second)
		before, from := busy()
		time.Sleep(40 * time.Second)
		after, to := busy()
		share <- (after - before) / to.Sub(from).Seconds()
	}()
	rows, dir, _ := f.run(false, "-k", "LOOP-01", "--duration", "60s", "--clock", "wall")
	Under("The harness in a closed loop on the wall clock, "+f.kind, 100*(<-share-sutShare(dir, rows[0])), 10, "% of a core")
	late := lateness(filepath.Join(dir, rows[0].Dir(), results.ReplayCSV))["frame"]
	Under("A frame's lateness there at p99, which includes rendering it", 1000*late.Quantile(0.99).Seconds(), 5, "ms")
}

// benchVerdicts times what a team waits for.
func benchVerdicts(b *B) {
	f, remove := newFlights(b)
	defer remove()
	seeds := b.Size(100)
	_, _, cost := f.run(false, "-k", "LOOP-01", "--duration", "60s", "--vary", fmt.Sprint("run.seed=1..", seeds))
	Within(fmt.Sprintf("%d seeds of a closed loop of 60 s, %s", seeds, f.kind), Times{cost.Wall}, 5*time.Minute)
	if !b.quick {
		_, _, cost = onStandIns(b).run(false, "--full")
		Within("One cell with `--full`, on stand-ins", Times{cost.Wall}, 10*time.Minute)
		cost = Exec(b.in(b.Dir, "run", "--set=run.cache_dir="+b.newDir()), 0)
		Within("The whole matrix on stand-ins, as `make run-tier1` runs it, with no tiles drawn yet", Times{cost.Wall}, 3*time.Minute)
	}
}

// benchWallCell is the quick suite as a SUT that keeps its own time meets it.
func benchWallCell(b *B) {
	if !b.quick {
		_, _, cost := onStandIns(b).run(false, "--clock", "wall", "--workers", "1")
		Within("One quick cell on the wall clock with one worker, on stand-ins", Times{cost.Wall}, 10*time.Minute)
	}
}
