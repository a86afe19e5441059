package run

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/mavlink"
	"tierloop/internal/config"
	"tierloop/internal/data/fixture"
	"tierloop/internal/evidence/canary"
	"tierloop/internal/evidence/report"
	"tierloop/internal/evidence/results"
	"tierloop/internal/fc"
	"tierloop/internal/fc/control"
	"tierloop/internal/plan"
	"tierloop/internal/run/judge"
	"tierloop/internal/run/supervisor"
	"tierloop/internal/sim"
)

// shared is what all of a run's attempts work with. None of it changes during the run.
type shared struct {
	cfg      *config.Config
	data     *fixture.Source
	passkey  mavlink.Key
	images   map[string]string
	canaries *canary.Set
	report   *report.Writer
}

// attempt is one planned line on one stack, from set-up to its rows.
type attempt struct {
	shared
	stack      *liveStack
	item       *plan.Item
	dir        string
	controller fc.Controller
	stepped    bool
	token      string // the scenario's, for the scenario server
	outcome    judge.Outcome
	// halt ends the scenario early, once the reason is in the outcome.
	halt context.CancelFunc

	sut      *supervisor.Supervisor // nil unless the scenario needs the SUT
	tap      *control.Client        // nil unless it needs the flight controller
	firmware control.Firmware
	world    sim.World // when it needs flight data
	session  *session

	mu         sync.Mutex
	standIns   []string
	rendered   bool
	facts      []func(*results.Run)
	collectors []func(context.Context) error
}

// body is the scenario itself: a Go function in a process, or a command.
type body interface {
	// make does what needs the SUT's address, before the SUT starts. run reports its errors.
	make(ctx context.Context)
	// run lets it go, and returns when it has ended or been ended.
	run(ctx context.Context)
	// close waits for its output.
	close()
	// rows has the judge make the report's rows from one without a result.
	rows(results.Row, judge.Rules) []results.Row
}

func newAttempt(s shared, on *liveStack, item *plan.Item) *attempt {
	controller, _ := fc.Named(item.Adapter) // the configuration has checked it
	// A command's container is made ahead, so the token must follow from the stack and the line.
	token := sha256.Sum256(fmt.Append(nil, on.controlToken, item.Index))
	return &attempt{
		shared: s, stack: on, item: item, dir: s.dirOf(item), controller: controller, stepped: onSteppedClock(s.cfg, item),
		token: hex.EncodeToString(token[:16]),
	}
}

func (s shared) dirOf(item *plan.Item) string {
	return filepath.Join(s.report.Dir(), filepath.FromSlash(item.Dir()))
}

func (a *attempt) needs(n e2e.Need) bool { return a.item.Scenario.Needs.Has(n) }

func (a *attempt) file(name string) string { return filepath.Join(a.dir, filepath.FromSlash(name)) }

// run returns the rows of the item and of each of its guests, at least one for
// each. It calls begun once the set-up is done.
func (a *attempt) run(outer context.Context, begun func()) [][]results.Row {
	began := time.Now()
	row := a.item.Row()
	row.StartedAt = began
	ctx, halt := context.WithCancel(outer)
	defer halt()
	a.halt = halt
	defer context.AfterFunc(a.stack.ctx, halt)()

	err := errors.Join(os.MkdirAll(a.dir, 0o755), a.openSession())
	scenario, guests := a.newBody(), make([]*guest, len(a.item.Guests))
	for i := range guests {
		guests[i] = &guest{item: &a.item.Guests[i], row: a.item.Guests[i].Row()}
	}
	if err == nil {
		err = a.setUp(ctx, scenario)
	}
	closeScenario := sync.OnceFunc(scenario.close)
	if err == nil && ctx.Err() == nil {
		begun()
		row.StartedAt = time.Now()
		row.SetupMS = row.StartedAt.Sub(began).Milliseconds()
		stopWatching := a.watch(ctx)
		a.session.release()
		scenario.run(ctx)
		row.ExecutionMS = time.Since(row.StartedAt).Milliseconds()
		for _, g := range guests {
			closeScenario() // the worker has one scenario at a time
			g.run(ctx, a)
		}
		stopWatching()
		a.plotSamples(row.StartedAt)
	} else if ctx.Err() == nil {
		a.harnessFailed(err)
	}
	if outer.Err() != nil {
		a.outcome.Breakf("stopped: %v", context.Cause(outer))
	}

	var closing sync.WaitGroup
	closing.Go(closeScenario)
	a.closeSession()
	a.tearDown()
	closing.Wait()
	if cause := context.Cause(a.stack.ctx); cause != nil {
		a.outcome.Breakf("%v", cause)
	}
	if a.sut != nil {
		a.outcome.Unfairf("%s", a.stack.host.LinkTrouble())
	}

	rows := [][]results.Row{scenario.rows(a.describe(row), a.rules(a.item))}
	for _, g := range guests {
		rows = append(rows, []results.Row{g.judge(a)})
	}
	return rows
}

// describe adds to a row what it was run with.
func (a *attempt) describe(row results.Row) results.Row {
	slices.Sort(a.standIns)
	if row.StandIns, row.Rendered, row.Clock = slices.Compact(slices.Clone(a.standIns)), a.rendered, results.Wall; a.stepped {
		row.Clock = results.Stepped
	}
	return row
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
	ctx := context.WithoutCancel(a.stack.ctx)
	var wg sync.WaitGroup
	if a.sut != nil {
		a.harnessFailed(a.sut.End(ctx))
		wg.Go(func() { a.harnessFailed(a.collectSUT(ctx)) })
	}
	for _, collect := range a.collectors {
		wg.Go(func() {
			ctx, cancel := a.withTimeout(ctx, "a service")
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
		err = a.stack.blame(err)
	}
	a.outcome.Breakf("%v", err)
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
