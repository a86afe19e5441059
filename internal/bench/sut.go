package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"tierloop/internal/api/sut"
	"tierloop/internal/bench/agent"
	"tierloop/internal/config"
	"tierloop/internal/evidence/results"
	"tierloop/internal/service/site"
	"tierloop/internal/wire"
)

// scenario is what lasts from Reset to Finish.
type scenario struct {
	dir         string
	collect     bool // there are evidence paths
	cutsSeen    int
	latest      *start
	trips       *trips
	uncollected []string
}

// start is one invocation of the unit.
type start struct {
	exited chan struct{}
	asked  atomic.Bool // we have told it to end
}

// Reset readies a fresh SUT, whose evidence goes to dir. It does not start it.
func (b *Bench) Reset(ctx context.Context, launch sut.Launch, dir string) error {
	// Left out, these would keep the unit's own values, which lead to real things.
	env := map[string]string{"FC_ADDRESS": "", "GCS_ADDRESS": "", "SATELLITE_PROVIDER_URL": ""}
	if b.Config.Bench.FCSerial != "" {
		delete(env, "FC_ADDRESS")
	}
	maps.Copy(env, launch.Env)
	launch.Env, launch.Unit = env, serviceName(launch.Unit)
	b.mu.Lock()
	next := agent.Scenario{Launch: launch, SerialTo: b.serialTo}
	b.mu.Unlock()
	if _, err := callAndAwaitExit(ctx, b, agent.CallReset, next); err != nil {
		return b.explain(err)
	}
	b.mu.Lock()
	b.scenario = scenario{dir: dir, collect: len(launch.EvidencePaths) > 0, cutsSeen: b.link.outages(), trips: &trips{}}
	b.mu.Unlock()
	return errors.Join(os.MkdirAll(dir, 0o755), b.log.restart(dir), b.recorder.begin())
}

// callAndAwaitExit makes a call that ends the latest start, and waits until watch has seen the end.
func callAndAwaitExit[Request, Answer any](ctx context.Context, b *Bench, call wire.Call[Request, Answer], request Request) (Answer, error) {
	latest := b.current().latest
	if latest != nil {
		latest.asked.Store(true)
	}
	answer, err := call.Do(ctx, b.peer, request)
	if latest != nil && err == nil {
		<-latest.exited
	}
	return answer, err
}

func (b *Bench) current() scenario {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.scenario
}

// Start starts the SUT, for the first time since Reset or again.
func (b *Bench) Start(ctx context.Context) error {
	started, err := callAndAwaitExit(ctx, b, agent.CallStart, wire.None{})
	if err != nil {
		return b.explain(err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.latest = &start{exited: make(chan struct{})}
	b.facts.Confined = cmp.Or(started.Seen, b.facts.Confined)
	go b.watch(b.latest, b.trips, started.ID)
	return nil
}

// watch follows one start until it ends. It ignores errors: Health tells a lost
// bench from an exit, and Finish fetches the whole log again.
func (b *Bench) watch(this *start, trips *trips, id string) {
	defer close(this.exited)
	var following sync.WaitGroup
	ctx, cancel := context.WithCancel(b.link.alive)
	if b.Config.SUT.Ready.Type == config.ReadyLog { // nothing else reads it while the SUT runs
		following.Go(func() { _ = b.log.follow(ctx, id) })
	}
	following.Go(func() { trips.measure(ctx, b.peer) })
	_, _ = agent.CallWait.Do(ctx, b.peer, id)
	cancel()
	following.Wait()
	if !this.asked.Load() {
		_ = b.log.complete(b.link.alive) // its last words explain the row
	}
}

// Stop sends the unit's stop signal and, after the grace, SIGKILL.
func (b *Bench) Stop(ctx context.Context) error {
	_, err := callAndAwaitExit(ctx, b, agent.CallStop, false)
	return b.explain(err)
}

// Kill sends SIGKILL to all of the unit's processes.
func (b *Bench) Kill(ctx context.Context) error {
	_, err := callAndAwaitExit(ctx, b, agent.CallStop, true)
	return b.explain(err)
}

// Health is the state of the latest start.
func (b *Bench) Health(ctx context.Context) (sut.Health, error) {
	health, err := agent.CallHealth.Do(ctx, b.peer, wire.None{})
	return health, b.explain(err)
}

// Exited is closed when the latest start has ended, or the bench is lost.
func (b *Bench) Exited() <-chan struct{} {
	if latest := b.current().latest; latest != nil {
		return latest.exited
	}
	return nil
}

// Samples are the whole board's since Reset.
func (b *Bench) Samples() []sut.Sample { return b.recorder.samples() }

// Gap says why some samples since Reset are missing, or is nil.
func (b *Bench) Gap() error {
	if gap := b.recorder.firstGap(); gap != nil {
		return b.explain(fmt.Errorf("samples are missing from tegrastats: %w", gap))
	}
	return nil
}

// LinkTrouble says how the link has delayed the SUT's own links since Reset, or is empty.
func (b *Bench) LinkTrouble() string {
	s := b.current()
	if b.link.outages() > s.cutsSeen {
		return "the link to the bench was down for a time"
	}
	return s.trips.trouble()
}

// Uncollected says, after Finish, which evidence it could not collect.
func (b *Bench) Uncollected() []string { return b.current().uncollected }

// Skew measures the board's clock minus the run's, and notes when it has jumped.
func (b *Bench) Skew(ctx context.Context) (site.Clock, error) {
	skew, err := b.measureSkew(ctx)
	return skew, b.explain(err)
}

func (b *Bench) measureSkew(ctx context.Context) (site.Clock, error) {
	skew, roundTrip, err := b.site.Skew(ctx)
	if err != nil {
		return site.Clock{}, err
	}
	skew -= b.RunClock
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.facts.RoundTripMS == 0 {
		b.facts.ClockOffsetS, b.facts.RoundTripMS = skew.Seconds(), roundTrip.Seconds()*1000
	} else if (skew - b.skew).Abs() > time.Second+roundTrip {
		b.facts.ClockJumps++
	}
	b.skew = skew
	return site.Clock{Skew: skew, RoundTrip: roundTrip}, nil
}

// Finish stops the SUT and collects its journal, its evidence files and the
// scenario's samples. An error means that the bench spoilt the scenario.
func (b *Bench) Finish(ctx context.Context) error {
	s := b.current()
	finished, err := callAndAwaitExit(ctx, b, agent.CallFinish, wire.None{})
	if err == nil {
		err = b.log.complete(ctx)
	}
	if err == nil && s.collect {
		err = b.copyEvidence(ctx, s.dir)
	}
	b.mu.Lock()
	b.uncollected = finished.Uncollected
	b.mu.Unlock()
	if finished.Fault != "" {
		err = errors.New(finished.Fault)
	}
	return errors.Join(b.explain(err), b.log.close(), b.recorder.end(ctx, finished.Events, s.dir))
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
