package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"golang.org/x/sync/errgroup"

	"tierloop/internal/docker/engine"
)

// lifecycle is one stack's cost.
type lifecycle struct{ up, gap, down time.Duration }

// peers runs the work of the scenario INSTANT without tierloop's runner.
type peers struct {
	*B
	compose  string
	image    string
	interval string
}

func newPeers(b *B, program string) (p *peers, remove func()) {
	p = &peers{B: b, compose: filepath.Join(b.Root, "bin/tools/docker-compose"), image: "tierloop-bench-peer:" + unique()}
	b.build("ci/tools", "github.com/docker/compose/v5/cmd", p.compose)
	busybox, err := exec.LookPath("busybox")
	check(err)
	const script = `mkdir -p rootfs/tmp && cp "$1" rootfs/tierloop && cp "$2" rootfs/busybox && tar -c -C rootfs . | docker import - "$3"`
	importing := exec.Command("sh", "-c", script, "sh", program, busybox, p.image)
	importing.Dir = b.Dir
	Exec(importing, 0)
	return p, func() { Exec(exec.Command("docker", "rmi", p.image), 0) }
}

func unique() string { return strings.ToLower(rand.Text()[:8]) }

func (b *B) build(module, pkg, out string) {
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", out, pkg)
	cmd.Dir, cmd.Env = filepath.Join(b.Root, module), append(os.Environ(), "CGO_ENABLED=0")
	Exec(cmd, 0)
}

func (p *peers) env() []string {
	return append(os.Environ(), "COMPOSE="+p.compose, "IMAGE="+p.image, "INTERVAL="+p.interval)
}

func (p *peers) newFDR() string {
	dir, err := os.MkdirTemp(p.Dir, "fdr-")
	check(err)
	check(os.Chmod(dir, 0o777))
	return dir
}

// composed waits for the SUT to be ready when told to, and else only to be running.
func (p *peers) composed(wait bool) (l lifecycle) {
	project := "tierloop-peer-" + unique()
	compose := func(args ...string) time.Duration {
		cmd := exec.Command(p.compose, append([]string{"--progress", "quiet", "-p", project, "-f", "peer/compose.yml"}, args...)...)
		cmd.Env = append(p.env(), "FDR="+p.newFDR())
		return Exec(cmd, 0).Wall
	}
	defer func() { l.down = compose("down", "--volumes") }()
	mode := "--detach"
	if wait {
		mode = "--wait"
	}
	l.up = compose("up", mode)
	time.Sleep(time.Second)
	l.gap = compose("up", mode, "--force-recreate", "--no-deps", "gps-denied-onboard")
	time.Sleep(time.Second)
	return l
}

// intervals are the health-check settings that Compose is tried with. It looks
// at their results every 500 ms.
var intervals = []string{"100ms", "250ms", "400ms"}

// lives are repeated measurements of one side.
type lives struct{ up, gap, down Times }

// alternateLives is Alternate for whole lifecycles.
func (b *B) alternateLives(sides ...func() lifecycle) []lives {
	all := make([]lives, len(sides))
	for range b.Rounds {
		for i, side := range sides {
			l, so := side(), &all[i]
			so.up, so.gap, so.down = append(so.up, l.up), append(so.gap, l.gap), append(so.down, l.down)
		}
	}
	return all
}

// atEachInterval returns a side for each of the intervals.
func (p *peers) atEachInterval(wait bool) (sides []func() lifecycle) {
	for _, interval := range intervals {
		sides = append(sides, func() lifecycle {
			p.interval = interval
			return p.composed(wait)
		})
	}
	return sides
}

// best picks the interval at which Compose did one part fastest.
func best(tried []lives, part func(lives) Times) (interval string, times Times) {
	all := make([]Times, len(tried))
	for i, l := range tried {
		all[i] = part(l)
	}
	return fastest(intervals, all)
}

func upOf(l lives) Times   { return l.up }
func gapOf(l lives) Times  { return l.gap }
func downOf(l lives) Times { return l.down }

// fastest picks the setting whose times have the least median.
func fastest[T any](settings []T, tried []Times) (T, Times) {
	winner := 0
	for i, times := range tried {
		if times.Median() < tried[winner].Median() {
			winner = i
		}
	}
	return settings[winner], tried[winner]
}

func (p *peers) pytest(scenarios, workers int) time.Duration {
	args := []string{"-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp", filepath.Join(p.Dir, "pytest"), "peer"}
	if workers > 1 {
		args = append(args, "-n", strconv.Itoa(workers))
	}
	cmd := exec.Command("/usr/bin/python3", args...)
	cmd.Env = append(p.env(), fmt.Sprint("SCENARIOS=", scenarios))
	return Exec(cmd, 0).Wall
}

// floor makes only the Engine API calls that do the work, and waits for nothing to be ready.
func (p *peers) floor() (l lifecycle) {
	ctx := context.Background()
	eng, err := engine.Connect(ctx)
	check(err)
	defer eng.Close()
	name, labels := "tierloop-floor-"+unique(), map[string]string{"tierloop.run": "bench-peer"}
	create := func(network string) (string, error) {
		return eng.Create(ctx, engine.Spec{
			Config: container.Config{Image: p.image, Cmd: []string{"/tierloop", "internal", "hold"}, Labels: labels},
			Host:   container.HostConfig{NetworkMode: container.NetworkMode(network)},
		})
	}
	ids := make([]string, 4)
	all := func(do func(i int) error) {
		var group errgroup.Group
		for i := range ids {
			group.Go(func() error { return do(i) })
		}
		check(group.Wait())
	}

	l.up = stopwatch(func() {
		check(eng.CreateNetwork(ctx, name, network.CreateOptions{Internal: true, Labels: labels}))
		all(func(i int) (err error) {
			if ids[i], err = create(name); err != nil {
				return err
			}
			return eng.Start(ctx, ids[i])
		})
	})()

	// The next container waits ready-made, and neither sets up a network.
	old, err := create("container:" + ids[0])
	check(err)
	next, err := create("container:" + ids[0])
	check(err)
	check(eng.Start(ctx, old))
	time.Sleep(time.Second)
	l.gap = stopwatch(func() {
		check(eng.Signal(ctx, old, "SIGTERM"))
		_, err := eng.Wait(ctx, old)
		check(err)
		check(eng.Start(ctx, next))
	})()
	check(eng.Remove(ctx, old))
	check(eng.Remove(ctx, next))

	l.down = stopwatch(func() {
		// Unplugging first takes more calls, and less time.
		var removals errgroup.Group
		all(func(i int) error {
			defer removals.Go(func() error { return eng.Remove(ctx, ids[i]) })
			return eng.Disconnect(ctx, name, ids[i])
		})
		check(errors.Join(eng.RemoveNetwork(ctx, name), removals.Wait()))
	})()
	return l
}
