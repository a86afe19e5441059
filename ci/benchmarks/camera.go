package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/sim/airframe"
	"tierloop/internal/sim/camera"
	"tierloop/internal/sim/ground"
)

// benchCamera measures processor time on one core.
func benchCamera(b *B) {
	runtime.GOMAXPROCS(1)
	cameraMemory(b) // first, while this process is small
	cameraAgainstOpenCV(b)
	for _, c := range []struct {
		model camera.Model
		zoom  int
	}{{camera.Default(), ground.Zoom}, {pinhole(880, 720, 3), ground.Zoom + 1}} {
		const perFrame = time.Second / 3
		Within(fmt.Sprintf("A frame of %s on the first lap, with the ground drawn and decoded", describe(c.model)), b.Alternate(func() time.Duration {
			motion := airframe.NewFlight(flight.Conditions{Route: ground.Lap(ground.Home, 100, 20)})
			lens := camera.New(c.model, camera.NewMap(c.zoom, 0, func(_ context.Context, id flight.TileID) ([]byte, error) {
				return ground.Tile(0, ground.CameraDay, id), nil
			}))
			return cpuForEach(b.Size(220), func(n int) error {
				state, _ := motion.At(time.Duration(n) * perFrame)
				_, err := lens.Picture(context.Background(), state, flight.Flaws{}, 0)
				return err
			})
		})[0], perFrame/10)
	}
}

func pinhole(width, height, channels int) camera.Model {
	m := camera.Pinhole(width, height, 60)
	m.Channels = channels
	return m
}

func describe(m camera.Model) string {
	return fmt.Sprintf("%dx%d, %s", m.Width, m.Height, map[int]string{1: "grey", 3: "colour"}[m.Channels])
}

// cpuForEach returns the mean processor time of count calls.
func cpuForEach(count int, do func(n int) error) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start := used()
	for n := range count {
		check(do(n))
	}
	return (used() - start) / time.Duration(count)
}

// cameraAgainstOpenCV turns once around, banked by 15 degrees, over a map of
// 4096 by 4096 that both sides hold in memory. Straight down, a pixel is a texel.
func cameraAgainstOpenCV(b *B) {
	const frames, texelM = 24, 0.1916
	ctx, dir, middle := context.Background(), b.newDir(), flight.TileAt(ground.Home, 19)
	path := func(id flight.TileID) string {
		return filepath.Join(dir, fmt.Sprintf("%d-%d.jpg", id.X-middle.X+8, id.Y-middle.Y+8))
	}
	for i := range 256 {
		id := flight.TileID{Zoom: 19, X: middle.X - 8 + i%16, Y: middle.Y - 8 + i/16}
		check(os.WriteFile(path(id), ground.Tile(0, ground.CameraDay, id), 0o644))
	}
	for _, m := range []camera.Model{pinhole(880, 720, 3), pinhole(1920, 1080, 3), pinhole(880, 720, 1), pinhole(1920, 1080, 1)} {
		lens := camera.New(m, camera.NewMap(19, 0, func(_ context.Context, id flight.TileID) ([]byte, error) { return os.ReadFile(path(id)) }))
		view := func(n int) flight.State {
			return flight.State{Position: middle.Centre(), AltM: m.Fx * texelM, RollDeg: 15, HeadingDeg: 360 * float64(n) / frames}
		}
		warp := func() time.Duration {
			return cpuForEach(frames, func(n int) error {
				_, err := lens.Image(ctx, view(n))
				return err
			})
		}
		whole := func() time.Duration {
			return cpuForEach(frames, func(n int) error {
				_, err := lens.Picture(ctx, view(n), flight.Flaws{}, 0)
				return err
			})
		}
		var peerWarp, peerEncode float64
		peer := func() time.Duration {
			out, err := exec.Command("/usr/bin/python3", "peer/warp.py", dir, fmt.Sprint(m.Width), fmt.Sprint(m.Height), fmt.Sprint(m.Channels), fmt.Sprint(frames)).Output()
			_, errScan := fmt.Sscan(string(out), &peerWarp, &peerEncode)
			check(errors.Join(err, errScan))
			return time.Duration(peerWarp * 1e9)
		}
		warp()
		times := b.Alternate(warp, peer, whole, func() time.Duration { return time.Duration((peerWarp + peerEncode) * 1e9) })
		Faster("Warp "+describe(m), times[0], "OpenCV's warpPerspective", times[1], 1)
		Faster("A whole frame of "+describe(m), times[2], "OpenCV, with imencode", times[3], 0)
	}
}

// cameraMemory flies for as long over two maps, and sees all of each.
func cameraMemory(b *B) {
	first := flight.TileAt(ground.Home, ground.Zoom)
	tile := filepath.Join(b.Dir, "tile.jpg")
	check(os.WriteFile(tile, ground.Tile(0, ground.CameraDay, first), 0o644))
	peak := func(tiles int) float64 {
		dir, side := b.newDir(), int(math.Round(math.Sqrt(float64(tiles))))
		for i := range side * side {
			path := filepath.Join(dir, fmt.Sprintf("map/%d/%d/%d.jpg", first.Zoom, first.X+i%side, first.Y+i/side))
			check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Link(tile, path)))
		}
		// The camera sees 14 tiles across, and the turns keep 8 from the edge.
		route := "lat,lon,height\n"
		for leg, y := 0, 8; y < side-4; leg, y = leg+1, y+13 {
			for end := range 2 {
				corner := flight.TileID{Zoom: first.Zoom, X: first.X + []int{8, side - 9}[(leg+end)%2], Y: first.Y + min(y, side-9)}
				route += fmt.Sprintf("%v,1200\n", corner.Centre())
			}
		}
		check(os.WriteFile(filepath.Join(dir, "route.csv"), []byte(route), 0o644))
		cmd := b.in(dir, "fixture", "build", "blackout-spoof-derkachi", "--out=out", fmt.Sprintf("--duration=%ds", max(b.Size(1500), 100)), "--window=10s", "--no-spoof",
			"--set=run.cache_dir=cache", "--set=world.map=map", "--set=world.route=route.csv", "--set=world.speed=40", "--set=camera.rate=0.2")
		cmd.Env = append(os.Environ(), "GOMAXPROCS=1")
		return Exec(cmd, 0).PeakMB
	}
	small, large := peak(900), peak(9000)
	Under(fmt.Sprintf("Peak memory over a map of 9,000 tiles (%.0f MB), against 900 (%.0f MB)", large, small), large/small, 1.15, "times")
}
