package e2e

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"tierloop/internal/api"
	"tierloop/internal/evidence/results"
)

// Env is what a scenario knows about its run: the matrix cell, the addresses
// of what it needs, the passkey and the names in the SUT's FDR.
type Env = api.Env

// The values of Env.Tier.
const (
	Tier1 = results.Tier1
	Tier2 = results.Tier2
)

// T is a running scenario: a client of the scenario server. Its methods may be
// called from any goroutine. Those that cannot do their job end the scenario,
// so a scenario has no errors of the harness to handle.
type T struct {
	scenario Scenario
	server   api.Client
	brief    api.Brief
	started  time.Time // on this machine's clock
	random   *rand.Rand
	peers    peers
	failures atomic.Int64 // so far, by which Step tells whether it failed

	mu       sync.Mutex
	ctx      context.Context
	cancel   context.CancelFunc
	stopped  bool // by Fatalf or Abortf; later failures follow from that, and are not reported
	cleanups []func()
}

// hangGrace is how long a scenario gets to return once its context has ended.
const hangGrace = time.Second

// Execute runs the scenario against the scenario server at a URL. The runner
// calls it, in a process of the scenario's own.
func (s Scenario) Execute(ctx context.Context, url, token string) error {
	server := api.Client{URL: url, Token: token}
	brief, err := api.Begin.Call(ctx, server, api.None{})
	if err != nil {
		return err
	}
	brief.Env.SatelliteAuth, brief.Env.Passkey = brief.SatelliteAuth, brief.Passkey
	if s.Needs.Has(ClosedLoop) {
		s.Needs |= Flying
	}
	id := fnv.New64a()
	_, _ = io.WriteString(id, s.ID)
	t := &T{scenario: s, server: server, brief: brief, started: time.Now(), random: rand.New(rand.NewPCG(brief.Env.Seed, id.Sum64()))}

	t.run(ctx, func() { s.Run(t) })
	for cleanup := t.lastCleanup(); cleanup != nil; cleanup = t.lastCleanup() {
		t.run(context.WithoutCancel(ctx), cleanup)
	}
	_, err = api.End.Call(context.Background(), server, api.None{})
	return err
}

// run gives f a context and a goroutine, which Fatalf may end. It leaves behind
// an f that hangs after ctx has ended, so that the cleanups still run.
func (t *T) run(ctx context.Context, f func()) {
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	t.mu.Lock()
	t.ctx, t.cancel = inner, cancel
	t.mu.Unlock()

	ended := make(chan struct{})
	go func() {
		var wg sync.WaitGroup
		wg.Go(f) // a panic ends the process before Wait returns
		wg.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-ctx.Done():
		select {
		case <-ended:
		case <-time.After(hangGrace):
		}
	}
}

func (t *T) lastCleanup() (f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := len(t.cleanups) - 1; last >= 0 {
		f, t.cleanups = t.cleanups[last], t.cleanups[:last]
	}
	return f
}

// Context ends when the scenario does: when it returns or is stopped, when
// its budget is spent, or when the SUT dies. Each cleanup gets a new one.
func (t *T) Context() context.Context {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ctx
}

// Env describes the run.
func (t *T) Env() Env { return t.brief.Env }

// Adapter is the cell's kind of flight controller.
func (t *T) Adapter() Adapter { return Adapter(t.brief.Env.Adapter) }

// Length is how long to replay or watch: the scenario's quick length, its
// specified one under --full, or --duration.
func (t *T) Length() time.Duration { return t.brief.Length }

// Shortened reports whether Length is less than specified. The row says so.
func (t *T) Shortened() bool { return t.Length() < t.scenario.Length.Full }

// Rand is seeded by the run's seed and the scenario's id. Unlike T, it is for
// one goroutine at a time.
func (t *T) Rand() *rand.Rand { return t.random }

// Cleanup runs f after the scenario, however that ends, last added first.
func (t *T) Cleanup(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cleanups = append(t.cleanups, f)
}

// Logf adds a line to the row's scenario.log, as does anything printed.
func (t *T) Logf(format string, args ...any) {
	fmt.Printf("%8.3f  %s\n", time.Since(t.started).Seconds(), fmt.Sprintf(format, args...))
}

// Notef adds to the row's message without changing its result.
func (t *T) Notef(format string, args ...any) {
	t.report(api.Event{Note: fmt.Sprintf(format, args...)})
}

// Failf fails the scenario, which goes on.
func (t *T) Failf(format string, args ...any) {
	t.report(api.Event{Failure: t.logged("FAIL", format, args)})
}

// Fatalf fails the scenario and ends it, and the calling goroutine.
func (t *T) Fatalf(format string, args ...any) {
	t.stop(api.Event{Failure: t.logged("FAIL", format, args)})
}

// Abortf ends the scenario with ERROR: the SUT could not be judged.
func (t *T) Abortf(format string, args ...any) {
	t.stop(api.Event{Error: t.logged("ERROR", format, args)})
}

// Must is Abortf for an error, if there is one.
func (t *T) Must(err error) {
	if err != nil {
		t.Abortf("%v", err)
	}
}

func (t *T) logged(result, format string, args []any) string {
	message := fmt.Sprintf(format, args...)
	if message == "" {
		message = "no reason given"
	}
	t.Logf("%s: %s", result, message)
	return message
}

func (t *T) stop(event api.Event) {
	t.report(event)
	t.exit()
}

// exit ends the scenario, and the calling goroutine.
func (t *T) exit() {
	t.mu.Lock()
	t.stopped = true
	t.cancel()
	t.mu.Unlock()
	runtime.Goexit()
}

// report sends an event. Once the scenario has been stopped, only steps and plots are sent.
func (t *T) report(event api.Event) {
	if event.Failure != "" || event.Error != "" {
		t.failures.Add(1)
	}
	if !t.isStopped() || event.Step != nil || event.Plot != nil {
		tell(t, api.Report, event)
	}
}

func (t *T) isStopped() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stopped
}

// tell makes a call that must get through however the scenario is ending.
func tell[Request, Answer any](t *T, route api.Route[Request, Answer], request Request) Answer {
	answer, err := route.Call(context.Background(), t.server, request)
	if err != nil {
		panic(fmt.Errorf("report to the scenario server: %w", err)) // a result must not go missing quietly
	}
	return answer
}

// Step runs f as a named part of the scenario, which the report times.
func (t *T) Step(name string, f func()) {
	t.Logf("step: %s", name)
	// It counts as failed until it has ended, so a hang shows where it was.
	step, before, returned := results.Step{Name: name, StartedAt: time.Now(), Failed: true}, t.failures.Load(), false
	t.report(api.Event{Step: &step})
	defer func() {
		step.DurationMS, step.Failed = time.Since(step.StartedAt).Milliseconds(), !returned || t.failures.Load() > before
		t.report(api.Event{Step: &step})
	}()
	f()
	returned = true
}

// need stops a scenario that uses what it did not declare.
func (t *T) need(n Need) {
	if !t.scenario.Needs.Has(n) {
		t.Abortf("the scenario uses %v without declaring it: add it to Needs", n.Names())
	}
}

// ask makes a call, and ends the scenario if the server refuses it.
func ask[Request, Answer any](t *T, route api.Route[Request, Answer], request Request) Answer {
	answer, err := route.Call(t.Context(), t.server, request)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Kind == api.SUTFailed {
		t.Logf("FAIL: %v", err)
		t.exit()
	}
	t.Must(err)
	return answer
}
