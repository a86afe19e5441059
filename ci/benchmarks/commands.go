package main

import (
	"fmt"
	"path/filepath"
	"time"

	"tierloop/e2e"
)

// benchCommands times the commands that set a project up and tidy after it.
func benchCommands(b *B) {
	Within("`init`", b.time("init"), 100*time.Millisecond)
	Within("`config template`", b.time("config", "template"), 100*time.Millisecond)
	benchDoctor(b)
	for _, adapter := range []e2e.Adapter{e2e.ArduPilot, e2e.INav} {
		benchProbe(b, adapter)
	}
	benchKeeping(b)
}

// benchProbe gives each round a new stand-in, which has taken no position yet.
func benchProbe(b *B, adapter e2e.Adapter) {
	var t servedTap
	var stop func()
	probe := func(args ...string) time.Duration {
		return Exec(b.in(b.Dir, append([]string{"probe", string(adapter), t.network + "://" + t.address}, args...)...), 0).Wall
	}
	times := b.Alternate(
		stopwatch(func() { t, stop = serveTap(b, adapter) }),
		func() time.Duration { return probe() },
		func() time.Duration {
			defer stop()
			return probe("--inject", "50.0812,36.1123")
		},
	)
	Within(fmt.Sprintf("`serve %s`, until it listens", adapter), times[0], 100*time.Millisecond)
	Figure(fmt.Sprintf("`probe %s`, on a stand-in that is booting", adapter), times[1])
	Figure(fmt.Sprintf("`probe %s --inject`, until it takes the position", adapter), times[2])
}

func benchDoctor(b *B) {
	Exec(b.in(b.Dir, "doctor"), 0) // makes the image
	Within("`doctor`, with nothing bound", b.time("doctor"), 500*time.Millisecond)
	for _, tiles := range []int{b.Size(2000), b.Size(20_000)} {
		data := b.newDir()
		Exec(b.in(data, "fixture", "build", "synthetic-flight", "--out", "flight"), 0)
		Exec(b.in(data, "fixture", "build", "tile-cache-fixture", "--out", "tiles", "--margin", marginFor(tiles), "--set", "run.cache_dir=cache"), 0)
		Within(fmt.Sprintf("`doctor`, with a flight and about %d tiles", tiles),
			b.time("doctor", "--set", "data.dir="+filepath.Join(data, "flight"), "--set", "tile_cache.dir="+filepath.Join(data, "tiles")), time.Second)
	}
}

// benchKeeping times up, down and clean. A kept stack gives clean as much to remove as a dead run's.
func benchKeeping(b *B) {
	var downs Times
	up := func(dir string) (id string, took time.Duration) {
		id = "bench-" + unique()
		return id, Exec(b.in(dir, "up", "--run-id", id), 0).Wall
	}
	Figure("`up`, all five services", b.Alternate(func() time.Duration {
		_, took := up(b.Dir)
		downs = append(downs, Exec(b.in(b.Dir, "down"), 0).Wall)
		return took
	})[0])
	Figure("`down`", downs)
	Within("`clean`, with nothing to remove", b.time("clean", "bench-"+unique()), 100*time.Millisecond)
	clean := func(stacks int) func() time.Duration {
		return func() time.Duration {
			args := []string{"clean", "--kept"}
			for range stacks {
				id, _ := up(b.newDir())
				args = append(args, id)
			}
			return Exec(b.in(b.Dir, args...), 0).Wall
		}
	}
	times := b.Alternate(clean(1), clean(10))
	Figure("`clean`, one stack", times[0])
	Figure("`clean`, ten stacks", times[1])
}
