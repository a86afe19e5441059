// Package run owns a run: it starts stacks, gives each scenario what
// it needs, holds it to its budget, judges it, and writes every result.
package run

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/base/version"
	"tierloop/internal/config"
	"tierloop/internal/evidence/canary"
	"tierloop/internal/evidence/report"
	"tierloop/internal/evidence/results"
	"tierloop/internal/fc"
	"tierloop/internal/plan"
	"tierloop/internal/run/judge"
)

// Options say what to run.
type Options struct {
	// Config may be one that did not load cleanly: Run reports its problems
	// together with all the others.
	Config    *config.Config
	Scenarios []e2e.Scenario
	Out       io.Writer
	// Attached runs inside e2e-runner, on the stack that plain Compose started.
	Attached bool
}

type run struct {
	*setup
	began    time.Time
	report   *report.Writer
	canaries *canary.Set
	stacks   atomic.Int32 // started so far
	left     atomic.Int32 // items without a row
	abort    context.CancelCauseFunc
	bench    borrowed
	// leftBehind says that a stack could not be removed.
	leftBehind atomic.Bool
}

var errExitFirst = errors.New("-x stopped the run at its first failure")

// Run plans, runs and reports. The error carries the exit code.
func Run(ctx context.Context, o Options) error {
	began := time.Now()
	s, err := newSetup(ctx, o)
	if err != nil {
		return err
	}
	defer s.close()
	r := &run{setup: s, began: began, canaries: canary.New(s.cfg, s.passkey)}
	if err := r.createReport(ctx); err != nil {
		return err
	}
	r.console.Begin(r.report.Record())

	working, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r.abort = abort
	if len(r.items) > 0 {
		release, err := startReaper(r.owner, r.report.Dir(), r.canaries)
		if err != nil {
			abort(err)
		} else {
			defer func() { release(r.leftBehind.Load()) }()
		}
		stopSampling := r.sampleHost()
		for _, part := range s.parts {
			r.setup = part
			r.runItems(working)
		}
		r.setup = s
		stopSampling()
	}

	state, why := r.ending(ctx, working)
	return r.finish(context.WithoutCancel(ctx), state, why)
}

// ending says how far the run got. working is ctx, and ends when the run aborts.
func (r *run) ending(ctx, working context.Context) (_ results.State, why string) {
	switch cause := context.Cause(working); {
	case ctx.Err() != nil:
		return results.Interrupted, ""
	case errors.Is(cause, errExitFirst):
		return results.Stopped, cause.Error()
	case cause != nil:
		r.problem(cause)
		return results.Aborted, r.canaries.Redact(cause.Error())
	}
	return results.Complete, ""
}

func (r *run) createReport(ctx context.Context) error {
	settings, err := json.Marshal(r.cfg.Settings())
	if err != nil {
		return err
	}
	facts := results.Run{
		ID: r.cfg.Run.ID, Shard: r.cfg.Run.Shard, StartedAt: r.began, Settings: settings, Images: r.images,
		RequireVerified: r.cfg.Run.RequireVerified, Unquoted: r.canaries.Permitting(),
		Versions: map[string]string{"tierloop": version.String()}, Real: map[string]bool{}, CellsConfirmed: map[string]bool{},
		TimingsMS: map[string]int64{"prepare": time.Since(r.began).Milliseconds()},
	}
	if r.engine != nil {
		if facts.Versions["engine"], err = r.engine.Version(ctx); err != nil {
			return err
		}
	}
	r.left.Store(int32(len(r.items)))
	r.report, err = report.Create(r.cfg.Run.ResultsDir, facts, r.plan.Stored)
	return err
}

// runItems runs side by side what may be, and then the rest on a quiet machine.
func (r *run) runItems(ctx context.Context) {
	defer r.releaseBench(ctx)
	items := r.sharedItems()
	shared := slices.DeleteFunc(slices.Clone(items), func(item plan.Item) bool { return wantsQuiet(r.cfgOf(&item), &item) })
	quiet := newQueue(slices.DeleteFunc(slices.Clone(items), func(item plan.Item) bool { return !wantsQuiet(r.cfgOf(&item), &item) }))

	q := newQueue(shared)
	var lanes sync.WaitGroup
	var last *lane // kept for the quiet scenarios
	var failed error
	var mu sync.Mutex
	for range r.workers(shared) {
		lanes.Go(func() {
			l := &lane{run: r}
			err := l.work(ctx, q)
			mu.Lock()
			keep := err == nil && last == nil
			if keep {
				last = l
			} else if err != nil {
				failed = err
			}
			mu.Unlock()
			if !keep {
				l.close(ctx)
			}
		})
	}
	lanes.Wait()
	if last != nil {
		if failed != nil && ctx.Err() == nil {
			r.console.Notice("warning: went on with fewer workers: %s", r.canaries.Redact(failed.Error()))
		}
		// A lane that gave up may have handed an item back after the others had finished.
		if failed = last.work(ctx, q); failed == nil {
			failed = last.work(ctx, quiet)
		}
		last.close(ctx)
	}
	if failed != nil && len(r.report.Record().Pending()) > 0 {
		r.abort(failed)
	}
}

// sharedItems are the run's items, with those that can share a flight joined.
func (r *run) sharedItems() []plan.Item {
	if r.cfg.Run.Hermetic {
		return r.items
	}
	return plan.Share(r.items, func(a, b *plan.Item) bool {
		cfg := r.cfgOf(a) // and of b
		// A real satellite service is not reset, so a scenario must read its audit before the flight.
		audits := cfg.Satellite.URL != "" && (a.Scenario.Needs | b.Scenario.Needs).Has(e2e.Satellite)
		return !audits && onSteppedClock(cfg, a) == onSteppedClock(cfg, b) && wantsQuiet(cfg, a) == wantsQuiet(cfg, b) &&
			(a.Scenario.Needs^b.Scenario.Needs)&(e2e.ClosedLoop|e2e.FreshStack) == 0
	})
}

// workers is how many stacks to run side by side.
func (r *run) workers(items []plan.Item) int {
	switch {
	case r.Attached || r.cfg.Run.Tier == 2:
		return 1
	case r.cfg.Run.Workers > 0:
		return max(min(r.cfg.Run.Workers, len(items)), 1)
	case r.cfg.OwnSUT():
		return 1 // it may want the whole machine, or its only GPU
	}
	// Scenarios on the wall clock mostly wait, so several share a core, unless real firmware spins on it.
	suits := min(3*runtime.NumCPU(), 8)
	if !slices.ContainsFunc(items, func(item plan.Item) bool { return !onSteppedClock(r.cfgOf(&item), &item) }) {
		suits = min(runtime.NumCPU()+1, 8) // stepped ones never wait, but for a container
	}
	if slices.ContainsFunc(r.controllers(), func(c fc.Controller) bool { return c.Spins && r.cfg.RealFC(e2e.Adapter(c.Name)) }) {
		suits = min(runtime.NumCPU()/2, 8)
	}
	// A further stack must save more time than it takes to start.
	var work time.Duration
	for _, item := range items {
		work += max(item.Length, time.Second)
	}
	return max(min(suits, len(items), int(work/(4*time.Second))), 1)
}

// store records the rows of one item. A report that cannot be written ends the run.
func (r *run) store(item *plan.Item, rows []results.Row) {
	bad := false
	for i := range rows {
		if r.canaries.Clean(&rows[i]); rows[i].Result.Bad() {
			bad, rows[i].Rerun = true, r.canaries.Redact(rerunCommand(r.cfgOf(item), item))
		}
	}
	stored, err := r.report.Add(rows...)
	r.console.Ended(stored...)
	if left := r.left.Add(-1); err != nil {
		r.abort(err)
	} else if bad && r.cfg.Run.ExitFirst && left > 0 {
		r.abort(errExitFirst)
	}
}

// update changes the facts about the run.
func (r *run) update(change func(*results.Run)) {
	if err := r.report.Update(change); err != nil {
		r.abort(err)
	}
}

// problem records a fault of the run as a whole, which keeps it from exiting 0.
func (r *run) problem(err error) {
	if err != nil {
		r.update(func(facts *results.Run) { (*judge.Reasons)(&facts.Problems).Add(r.canaries.Redact(err.Error())) })
	}
}

func (r *run) path(name string) string {
	return filepath.Join(r.report.Dir(), filepath.FromSlash(name))
}

func (r *run) finish(ctx context.Context, state results.State, why string) error {
	r.console.Status("scanning the evidence and writing the reports")
	if state == results.Complete {
		r.problem(r.unconfirmedCells())
		r.warnOfIdleLimits()
	}
	err := r.seal(ctx, state, why)
	if r.Attached {
		err = errors.Join(err, handOver(r.report.Dir()))
	}
	record := r.report.Record()
	r.console.Summary(record, r.report.Dir())
	code, _ := record.Verdict()
	if code == exit.Verified || code == exit.NoVerdict && exit.Of(err) == exit.Failed {
		return err
	}
	return errors.Join(exit.Silently(code), err)
}

// warnOfIdleLimits names the limits for all scenarios that judged nothing, as a mistyped one would not.
func (r *run) warnOfIdleLimits() {
	idle := maps.Clone(r.cfg.Limits[config.AllScenarios])
	for _, row := range r.report.Record().Rows {
		for _, m := range row.Measurements {
			delete(idle, m.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(idle)) {
		r.console.Notice("warning: limits.%s.%s: no row of this run has that measurement", config.AllScenarios, name)
	}
}
