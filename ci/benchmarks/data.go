package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"tierloop/internal/data/tilecache"
)

func benchData(b *B) {
	builds := 0
	build := func(cache, name string, args ...string) (Cost, string) {
		builds++
		out := filepath.Join(b.Dir, fmt.Sprint("fixture", builds))
		if cache == "" {
			cache = out + "-cache"
		}
		cmd := b.in(b.Dir, append([]string{"fixture", "build", name, "--out", out, "--set", "run.cache_dir=" + cache}, args...)...)
		return Exec(cmd, 0), out
	}
	whole := func(cache string) func() time.Duration {
		return func() time.Duration {
			flight, _ := build(cache, "synthetic-flight")
			tiles, _ := build(cache, "tile-cache-fixture")
			return flight.Wall + tiles.Wall
		}
	}
	whole("warm")()
	times := b.Alternate(whole(""), whole("warm"))
	Figure("fixture build: synthetic flight, stills and tile cache", times[0])
	Figure("fixture build: the same, cached", times[1])

	for _, name := range []string{"outlier-injection-derkachi", "blackout-spoof-derkachi", "multi-segment-derkachi"} {
		of := func(length string) func() time.Duration {
			return func() time.Duration {
				cost, out := build("warm", name, "--duration", length)
				check(os.RemoveAll(out))
				return cost.Wall
			}
		}
		times := b.Alternate(of("8m"), of("80m"))
		Figure("fixture build "+name+": 8 minutes", times[0])
		Figure("fixture build "+name+": 80 minutes", times[1])
	}
	for _, name := range []string{"synth-age-tile-set", "cold-boot-fixture", "cve-jpeg-fixture", "mavlink-passkey"} {
		Figure("fixture build "+name, b.Alternate(func() time.Duration {
			cost, _ := build("warm", name)
			return cost.Wall
		})[0])
	}

	// The large inputs are run once: what they show is memory and growth.
	tiles := func(count int) (Cost, float64) {
		cost, out := build("", "tile-cache-fixture", "--margin", marginFor(count))
		made, err := tilecache.Read(out)
		check(errors.Join(err, os.RemoveAll(out), os.RemoveAll(out+"-cache")))
		Figure(fmt.Sprintf("fixture build: %d tiles with their index", len(made)), Times{cost.Wall})
		return cost, float64(len(made))
	}
	scaling("tile cache", 200, tiles, b.Size(20_000))

	scaling("convert fdr", 200, func(size int) (Cost, float64) {
		dir := filepath.Join(b.Dir, "fdr")
		writeFDR(dir, size, time.Now())
		cost := Exec(exec.Command(b.Binary, "convert", "fdr", dir), 0)
		check(os.RemoveAll(dir))
		Figure(fmt.Sprintf("convert fdr: %d MB", size/1e6), Times{cost.Wall})
		return cost, float64(size)
	}, b.Size(2e9))
}

// marginFor returns the --margin that gives about so many synthetic tiles.
func marginFor(tiles int) string {
	const tileSide, circuitHalfSide = 98.0, 290.0 // metres
	return fmt.Sprint(max(math.Sqrt(float64(tiles))*tileSide/2-circuitHalfSide, 1))
}

// scaling measures a quarter of a size and the whole of it. Linear work costs
// the same for each unit in both.
func scaling(what string, limitMB float64, measure func(size int) (cost Cost, units float64), size int) {
	small, smallUnits := measure(size / 4)
	large, largeUnits := measure(size)
	Under(what+": CPU time per unit, large against small", large.CPU.Seconds()/largeUnits/(small.CPU.Seconds()/smallUnits), 1.3, "times")
	Under(what+": peak memory, large", large.PeakMB, limitMB, "MB")
}

// writeFDR writes an estimate for each frame, in segments of 64 MiB. Only their
// times depend on start.
func writeFDR(dir string, size int, start time.Time) {
	check(os.MkdirAll(dir, 0o755))
	for segment, frame := 0, 0; size > 0; segment++ {
		file, err := os.Create(filepath.Join(dir, fmt.Sprintf("segment-%d.jsonl", segment)))
		check(err)
		out := bufio.NewWriterSize(file, 1<<20)
		for end := max(size-64<<20, 0); size > end; frame++ {
			size -= writeEstimate(out, frame, start)
		}
		check(errors.Join(out.Flush(), file.Close()))
	}
}

func writeEstimate(w io.Writer, frame int, start time.Time) int {
	n, err := fmt.Fprintf(w, `{"schema_version":1,"ts":"%s","producer_id":"navigator","kind":"outbound_estimate","payload":`+
		`{"frame_id":%d,"lat":50.%07d,"lon":36.%07d,"source_label":"satellite_anchored","horiz_accuracy_m":%d.5,"vio_strategy":"okvis2"}}`+"\n",
		start.Add(time.Duration(frame)*time.Millisecond).UTC().Format(time.RFC3339Nano), frame, frame%9_999_991, frame*7%9_999_973, frame%20)
	check(err)
	return n
}
