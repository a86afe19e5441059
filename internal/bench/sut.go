package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/docker/go-units"

	"tierloop/internal/agent"
	"tierloop/internal/config"
	"tierloop/internal/results"
	"tierloop/internal/site"
	"tierloop/internal/sut"
	"tierloop/internal/wire"
)

// scenario is what lasts from Reset to Finish.
type scenario struct {
	dir      string
	collect  bool // there are evidence paths
	cutsSeen int
	exited   chan struct{}
	unfollow func()
}

// Reset readies a fresh SUT, whose evidence goes to dir. It does not start it.
func (b *Bench) Reset(ctx context.Context, launch sut.Launch, dir string) error {
	b.stopFollowing()
	// Left out, these would keep the unit's own values, which lead to real things.
	env := map[string]string{"FC_ADDRESS": "", "GCS_ADDRESS": "", "SATELLITE_PROVIDER_URL": ""}
	maps.Copy(env, launch.Env)
	launch.Env, launch.Unit = env, serviceName(launch.Unit)
	if err := errors.Join(os.MkdirAll(dir, 0o755), b.recorder.begin()); err != nil {
		return err
	}
	b.mu.Lock()
	b.scenario = scenario{dir: dir, collect: len(launch.EvidencePaths) > 0, cutsSeen: b.link.outages()}
	b.mu.Unlock()
	_, err := agent.CallReset.Do(ctx, b.peer, launch)
	return b.explain(err)
}

// Start starts the SUT, for the first time since Reset or again.
func (b *Bench) Start(ctx context.Context) error {
	b.stopFollowing()
	if _, err := agent.CallStart.Do(ctx, b.peer, wire.None{}); err != nil {
		return b.explain(err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_, _ = agent.CallWait.Do(b.link.alive, b.peer, wire.None{}) // Health tells a lost bench from an exit
	}()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.exited = exited
	if b.Config.SUT.Ready.Type == config.ReadyLog { // nothing else reads the log before Finish
		ctx, cancel := context.WithCancel(b.link.alive)
		done, dir := make(chan struct{}), b.dir
		b.unfollow = func() { cancel(); <-done }
		go func() {
			defer close(done)
			_ = b.copyJournal(ctx, dir, true) // Finish fetches it all again
		}()
	}
	return nil
}

func (b *Bench) stopFollowing() {
	b.mu.Lock()
	unfollow := b.unfollow
	b.unfollow = nil
	b.mu.Unlock()
	if unfollow != nil {
		unfollow()
	}
}

// Stop sends the unit's stop signal and, after the grace, SIGKILL.
func (b *Bench) Stop(ctx context.Context) error {
	_, err := agent.CallStop.Do(ctx, b.peer, false)
	return b.explain(err)
}

// Kill sends SIGKILL to all of the unit's processes.
func (b *Bench) Kill(ctx context.Context) error {
	_, err := agent.CallStop.Do(ctx, b.peer, true)
	return b.explain(err)
}

// Health is the state of the latest start.
func (b *Bench) Health(ctx context.Context) (sut.Health, error) {
	health, err := agent.CallHealth.Do(ctx, b.peer, wire.None{})
	return health, b.explain(err)
}

// Exited is closed when the latest start has ended, or the bench is lost.
func (b *Bench) Exited() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.exited
}

// Samples are the whole board's since Reset. Where tegrastats failed or printed
// nonsense there is one without values.
func (b *Bench) Samples() []sut.Sample { return b.recorder.samples() }

// Interrupted reports whether the link was down at any time since Reset. The
// SUT's own links were then stalled too, which is not its fault.
func (b *Bench) Interrupted() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.link.outages() > b.cutsSeen
}

// Skew measures the board's clock minus ours, and notes when it has jumped.
func (b *Bench) Skew(ctx context.Context) (time.Duration, error) {
	skew, roundTrip, err := b.site.Skew(ctx)
	if err != nil {
		return 0, b.explain(err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if (skew - b.skew).Abs() > time.Second+roundTrip {
		b.facts.ClockJumps++
	}
	b.skew = skew
	return skew, nil
}

// Finish stops the SUT and collects its journal, its evidence files and the
// scenario's samples. An error means that the bench spoilt the scenario.
func (b *Bench) Finish(ctx context.Context) error {
	b.stopFollowing()
	b.mu.Lock()
	s := b.scenario
	b.mu.Unlock()
	finished, err := agent.CallFinish.Do(ctx, b.peer, wire.None{})
	if finished.Fault != "" {
		err = errors.New(finished.Fault)
	}
	err = errors.Join(err, b.copyJournal(ctx, s.dir, false))
	if s.collect {
		err = errors.Join(err, b.copyEvidence(ctx, s.dir))
	}
	_, skewErr := b.Skew(ctx)
	if err == nil && skewErr != nil {
		err = errors.Unwrap(skewErr)
	}
	return errors.Join(b.explain(err), b.recorder.end(ctx, finished.Events, s.dir))
}

// copyJournal appends the latest start's lines as they come, or else writes the whole log.
func (b *Bench) copyJournal(ctx context.Context, dir string, follow bool) error {
	journal, err := agent.StreamJournal.Open(ctx, b.peer, follow)
	if err != nil {
		return err
	}
	defer journal.Close()
	mode := os.O_TRUNC
	if follow {
		mode = os.O_APPEND
	}
	log, err := os.OpenFile(filepath.Join(dir, results.SUTLog), os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if err != nil {
		return err
	}
	limit := int64(b.Config.Stack.LogLimit)
	n, err := io.Copy(log, io.LimitReader(journal, limit))
	if _, more := bufio.NewReader(journal).Peek(1); n == limit && more == nil {
		fmt.Fprintf(log, "\n[cut at %s: stack.log_limit]\n", units.BytesSize(float64(limit)))
	}
	return errors.Join(err, log.Close())
}

func (b *Bench) copyEvidence(ctx context.Context, dir string) error {
	archive, err := agent.StreamEvidence.Open(ctx, b.peer, wire.None{})
	if err != nil {
		return err
	}
	defer archive.Close()
	_, err = site.Unpack(archive, filepath.Join(dir, results.SUTFilesDir), int64(b.Config.Stack.FDRCap))
	return err
}
