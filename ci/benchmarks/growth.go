package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"time"
)

// benchGrowth times runs of the usual size and of ten times that.
func benchGrowth(b *B) {
	t := newTimed(b)
	gaps := t.run("INSTANT", "--duration", "500ms", "--repeat", strconv.Itoa(max(b.Size(400), 21))).gaps
	tenth := len(gaps) / 10
	Under(fmt.Sprintf("Gap in a run of %d scenarios, last tenth against first", len(gaps)+1),
		float64(gaps[len(gaps)-tenth:].Median())/float64(gaps[:tenth].Median()), 1.3, "times")

	for _, size := range []struct{ seconds, tiles int }{{b.Size(480), b.Size(2000)}, {b.Size(4800), b.Size(20_000)}} {
		length, tiles := fmt.Sprint(size.seconds, "s"), filepath.Join(b.newDir(), "tiles")
		Exec(b.in(b.Dir, "fixture", "build", "tile-cache-fixture", "--out", tiles, "--margin", marginFor(size.tiles), "--set", "run.cache_dir=cache"), 0)
		var gaps Times
		supplied := func() time.Duration {
			r := t.run("SUPPLIED", "--duration", length, "--repeat", "2", "--set", "tile_cache.dir="+tiles, "--set", "run.cache_dir=cache")
			gaps = append(gaps, r.gaps...)
			return r.first
		}
		supplied() // makes the frames
		gaps = nil
		Figure(fmt.Sprintf("Until the first scenario, with a flight of %s and about %d tiles", length, size.tiles), b.Alternate(supplied)[0])
		Figure("Until the second, which has the same data", gaps)
	}
}
