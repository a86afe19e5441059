package run

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"tierloop/e2e"
	"tierloop/e2e/link"
	"tierloop/internal/api"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan"
)

// attempt is one planned line on a lane, from set-up to its rows.
type attempt struct {
	*lane
	item    *plan.Item
	dir     string
	env     api.Env
	outcome outcome
	// halt ends the scenario early, once the reason is in the outcome.
	halt context.CancelFunc

	sut *supervisor  // nil unless the scenario needs the SUT
	tap *link.Client // nil unless it needs the flight controller

	mu         sync.Mutex
	standIns   []string
	facts      []func(*results.Run)
	collectors []func(context.Context) error
	handedOut  map[string]bool // files that the scenario may ask to have played
}

// body is the scenario itself: a Go function in a process, or a command.
type body interface {
	// make does what needs the SUT's address, before the SUT starts. run reports its errors.
	make(ctx context.Context)
	// run lets it go, and returns when it has ended or been ended.
	run(ctx context.Context)
	// close waits for its output.
	close()
	// rows turns the judged row into those of the report.
	rows(results.Row) []results.Row
}

func newAttempt(l *lane, item *plan.Item) *attempt {
	cfg := l.cfg
	return &attempt{lane: l, item: item, dir: l.path(item.Dir()), handedOut: map[string]bool{}, env: api.Env{
		RunID: cfg.Run.ID, Adapter: item.Adapter, Strategy: item.Strategy, BuildKind: item.BuildKind, Tier: item.Tier,
		Seed: uint64(cfg.Run.Seed), SatelliteURL: cfg.Addresses("", item.Scenario.Needs).Satellite,
		SatelliteAuth: cfg.Satellite.Auth.Credentials(), Passkey: l.passkey, Records: cfg.SUT.FDR,
		FDRCapBytes: int64(cfg.Stack.FDRCap), ReferenceDate: cfg.Run.ReferenceDate,
	}}
}

func (a *attempt) needs(n e2e.Need) bool { return a.item.Scenario.Needs.Has(n) }

func (a *attempt) file(name string) string { return filepath.Join(a.dir, filepath.FromSlash(name)) }

// run always returns at least one row. next is the item that probably follows.
func (a *attempt) run(outer context.Context, next *plan.Item) []results.Row {
	began := time.Now()
	row := a.item.Row()
	row.StartedAt = began
	if err := os.MkdirAll(a.dir, 0o755); err != nil {
		a.outcome.breakf("%v", err)
		return []results.Row{a.outcome.judge(row, false)}
	}
	ctx, halt := context.WithCancel(outer)
	defer halt()
	a.halt = halt
	defer context.AfterFunc(a.life, halt)()

	scenario := a.newBody()
	err := a.setUp(ctx, scenario)
	if err == nil && ctx.Err() == nil {
		a.prepare(a.item, next)
		row.StartedAt = time.Now()
		row.SetupMS = row.StartedAt.Sub(began).Milliseconds()
		stopWatching := a.watch(ctx)
		scenario.run(ctx)
		row.ExecutionMS = time.Since(row.StartedAt).Milliseconds()
		stopWatching()
		a.plotSamples(row.StartedAt)
	} else if ctx.Err() == nil {
		a.harnessFailed(err)
	}
	if outer.Err() != nil {
		a.outcome.breakf("stopped: %v", context.Cause(outer))
	}

	var closing sync.WaitGroup
	closing.Go(scenario.close)
	a.tearDown()
	closing.Wait()
	if cause := context.Cause(a.life); cause != nil {
		a.outcome.breakf("%v", cause)
	}

	slices.Sort(a.standIns)
	row.StandIns = slices.Compact(a.standIns)
	a.update(func(facts *results.Run) {
		for _, change := range a.facts {
			change(facts)
		}
	})
	return a.verdict(scenario, row)
}

func (a *attempt) verdict(scenario body, base results.Row) []results.Row {
	rows := scenario.rows(a.outcome.judge(base, a.item.ExpectedFailure != ""))
	for i, row := range rows {
		switch {
		case row.Result == results.Fail && a.sut != nil && a.host.Interrupted():
			rows[i].Result, rows[i].Message = results.Error, "the link to the bench was down for a time, so this is no verdict on the SUT: "+row.Message
		case !a.outcome.disturbed():
			rows[i] = a.item.Judge(row)
		}
	}
	return rows
}

// setUp makes everything fresh, and only then starts the SUT.
func (a *attempt) setUp(ctx context.Context, scenario body) error {
	group, groupCtx := errgroup.WithContext(ctx)
	for _, name := range a.peersOf(a.item) {
		group.Go(func() error { return a.freshPeer(groupCtx, name) })
	}
	group.Go(func() error { return a.stageData(groupCtx) })
	group.Go(func() error {
		if a.needs(e2e.SUT) {
			a.used("sut", results.PlaceholderSUT, !a.cfg.OwnSUT())
			if err := a.freshSUT(groupCtx); err != nil {
				return err
			}
		}
		scenario.make(groupCtx)
		return nil
	})
	if a.cfg.Run.Tier == 2 {
		a.used("bench", results.StandInBench, a.cfg.Bench.StandIn)
	}
	if err := group.Wait(); err != nil || a.sut == nil {
		return err
	}
	return a.sut.control(ctx, api.Start)
}

// watch checks, while the scenario runs, what sends no event when it goes wrong.
func (a *attempt) watch(ctx context.Context) (stop func()) {
	return every(ctx, time.Second, func(ctx context.Context) {
		// Their errors come up again when the scenario is torn down.
		if a.tap != nil {
			_ = a.checkFirmware(ctx)
		}
		if a.sut != nil {
			_ = a.checkFDRSize(ctx)
		}
	})
}

// every calls f at each interval, until ctx ends or stop is called.
func every(ctx context.Context, interval time.Duration, f func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-tick:
				f(ctx)
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		wg.Wait()
	}
}

// tearDown stops the SUT and then collects, so that the evidence has its last words.
func (a *attempt) tearDown() {
	ctx := context.WithoutCancel(a.life)
	var wg sync.WaitGroup
	if a.sut != nil {
		a.harnessFailed(a.sut.end(ctx))
		wg.Go(func() { a.harnessFailed(a.collectSUT(ctx)) })
	}
	for _, collect := range a.collectors {
		wg.Go(func() {
			ctx, cancel := a.patience(ctx, "a service")
			defer cancel()
			a.harnessFailed(collect(ctx))
		})
	}
	wg.Wait()
}

// harnessFailed makes the row an ERROR. Unless the stack is known to be sound,
// the next scenario gets a new one.
func (a *attempt) harnessFailed(err error) {
	if err == nil {
		return
	}
	if _, sound := errors.AsType[notReady](err); !sound {
		err = a.blame(err)
	}
	a.outcome.breakf("%v", err)
}

// afterwards adds a step to tearDown.
func (a *attempt) afterwards(collect func(context.Context) error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.collectors = append(a.collectors, collect)
}

// learn adds a fact to run.json when the row is stored.
func (a *attempt) learn(change func(*results.Run)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.facts = append(a.facts, change)
}

// used records whether a part that the row used was real or a stand-in.
func (a *attempt) used(part, label string, standIn bool) {
	a.learn(func(facts *results.Run) {
		wasReal, known := facts.Real[part]
		facts.Real[part] = !standIn && (wasReal || !known)
	})
	if standIn {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.standIns = append(a.standIns, label)
	}
}

// limits returns the user's limits for the scenario.
func (a *attempt) limits() map[string]results.Limit {
	limits := map[string]results.Limit{}
	for name, limit := range a.cfg.Limits[a.item.TestID] {
		limits[name] = results.Limit{Min: (*results.Number)(limit.Min), Max: (*results.Number)(limit.Max)}
	}
	return limits
}
