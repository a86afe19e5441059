// Package bench borrows a Jetson for a run, over ssh or on the board itself,
// and runs the SUT there. It is the runner's side of package agent.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"tierloop/internal/base/exit"
	"tierloop/internal/bench/agent"
	"tierloop/internal/bench/sandbox"
	"tierloop/internal/config"
	"tierloop/internal/service/site"
	"tierloop/internal/wire"
)

// Options say which bench to borrow, and for what.
type Options struct {
	Config  *config.Config
	Units   []string      // every unit that the run may launch
	Passkey []byte        // the content of the SUT's passkey file
	Dial    wire.DialFunc // into e2e-net
	Dir     string        // for the whole run's samples and the deploy log
	Notice  func(string)  // told of waits, outages and failing samplers
	// RunClock is how far the scenarios' clock, the engine's, is ahead of ours.
	RunClock time.Duration
	Find     Finder // default: linuxbuild's
}

// Facts are what run.json records of a bench.
type Facts struct {
	Host string `json:"host"`
	agent.Facts
	SUTVersions map[string]string `json:"sut_versions"` // by unit
	// Confined is what was last seen from inside a running SUT, or nil.
	Confined *sandbox.Seen `json:"confined"`
	// ClockOffsetS is the board's clock minus the run's, when the lease began.
	ClockOffsetS float64 `json:"clock_offset_s"`
	ClockJumps   int     `json:"clock_jumps"`
	RoundTripMS  float64 `json:"link_round_trip_ms"`
	Reconnects   int     `json:"reconnects"`
	// Throttled is nil for a board that cannot tell.
	Throttled *bool    `json:"throttled"`
	Problems  []string `json:"sampler_problems,omitempty"`
}

// Bench is a borrowed board.
type Bench struct {
	Options
	// Secrets are those that the board gives its units, by label.
	Secrets map[string]string

	link     *link
	peer     *wire.Peer
	site     *site.Client
	log      *sutLog
	recorder *recorder

	mu       sync.Mutex
	facts    Facts
	skew     time.Duration
	forwards map[agent.Target]string
	serialTo string // where bench.fc_serial leads, by the latest Addresses

	scenario // guarded by mu
}

// Acquire takes the first free bench of those configured, waiting for one if
// need be, and puts its units under the test settings. Call Release.
func Acquire(ctx context.Context, o Options) (*Bench, error) {
	var err error
	if o.Units, err = unitNames(o.Units); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(o.Dir, 0o755); err != nil {
		return nil, err
	}
	b := &Bench{Options: o, forwards: map[agent.Target]string{}}
	if b.link, b.facts.Facts, err = lease(ctx, o); err != nil {
		return nil, err
	}
	b.facts.Host = b.link.route.host
	var mux wire.Mux
	wire.HandleTunnels(&mux, b.dialForwarded)
	b.peer = wire.Connect(b.link.stream, &mux)
	b.site, b.log = site.On(b.peer), &sutLog{peer: b.peer, limit: int64(o.Config.Stack.LogLimit)}
	if err := b.prepare(ctx); err != nil {
		return nil, errors.Join(b.explain(err), b.Release(context.WithoutCancel(ctx)))
	}
	return b, nil
}

// unitNames spells units as systemd does, and refuses what it would read as a pattern.
func unitNames(units []string) ([]string, error) {
	var names []string
	for _, unit := range units {
		if unit == "" || unit[0] == '-' || strings.Trim(strings.ToLower(unit), "abcdefghijklmnopqrstuvwxyz0123456789:_.@-") != "" {
			return nil, exit.Errorf(exit.Usage, "sut.unit %.80q is not the name of a systemd service", unit)
		}
		names = append(names, serviceName(unit))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func serviceName(unit string) string { return strings.TrimSuffix(unit, ".service") + ".service" }

func (b *Bench) prepare(ctx context.Context) (err error) {
	settings, paths := b.Config.Bench, b.Config.SUT.Paths
	if err := b.deploy(ctx); err != nil {
		return err
	}
	if b.recorder, err = startRecorder(b.peer, agent.Sampling{Interval: settings.SampleInterval, Python: settings.Python}, b.RunClock, b.Notice); err != nil {
		return err
	}
	borrowed, err := agent.CallBorrow.Do(ctx, b.peer, agent.Borrowing{
		FDR: paths.FDR, Tiles: paths.TileCache, Frames: paths.Frames, PasskeyPath: paths.Passkey,
		Passkey: b.Passkey, StopGrace: b.Config.SUT.StopGrace,
		FCSerial: settings.FCSerial, AllowDevices: slices.Concat(settings.AllowSerial, settings.AllowDevices), AllowPaths: settings.AllowPaths, AllowAddresses: b.allowedAddresses(),
		MinFreeBytes: int64(settings.MinFree), VersionCommand: settings.VersionCommand, ExpectVersion: settings.ExpectVersion,
	})
	if err != nil {
		return err
	}
	_, err = b.measureSkew(ctx)
	b.facts.SUTVersions, b.Secrets = borrowed.Versions, borrowed.Secrets
	return cmp.Or(err, b.site.Reset(ctx))
}

func (b *Bench) deploy(ctx context.Context) error {
	command := b.Config.Bench.Deploy
	if len(command) == 0 {
		return nil
	}
	log, err := os.Create(filepath.Join(b.Dir, "deploy.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	// Without the lease it would be installing under someone else's run.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.link.alive, cancel)()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "BENCH_HOST="+b.facts.Host), log, log
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("bench.deploy failed: %w\n  its output: %s", err, log.Name())
	}
	return nil
}

// explain names the bench in an error, and the real cause of a lost connection.
func (b *Bench) explain(err error) error {
	if lost := b.link.err(); err != nil && lost != nil {
		return lost
	}
	return withHost(b.facts.Host, err)
}

// Err is nil for as long as the bench is ours.
func (b *Bench) Err() error { return b.link.err() }

// Site is the SUT's files on the board.
func (b *Bench) Site() *site.Client { return b.site }

// Facts describes the bench, and what has happened to it so far.
func (b *Bench) Facts() Facts {
	b.mu.Lock()
	defer b.mu.Unlock()
	facts := b.facts
	facts.Reconnects = b.link.outages()
	facts.Throttled, facts.Problems = b.recorder.summary()
	return facts
}

// Release gives the bench back as it was found, and writes the run's samples.
// When it cannot reach the board, the lease's expiry does the same.
func (b *Bench) Release(ctx context.Context) (err error) {
	if b.link.err() == nil {
		_, _ = b.measureSkew(ctx) // to count a jump; the next call reports a lost link
		ctx, cancel := context.WithTimeout(ctx, b.Config.Bench.Lease+b.Config.SUT.StopGrace+2*time.Minute)
		defer cancel()
		if _, err = agent.CallRelease.Do(ctx, b.peer, wire.None{}); err != nil {
			err = b.explain(fmt.Errorf("giving it back: %w", err))
		}
	}
	b.link.close()
	err = errors.Join(err, b.log.close())
	if b.recorder != nil {
		err = errors.Join(err, b.recorder.close(b.Dir))
	}
	return err
}
