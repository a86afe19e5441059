// Package judge turns what happened during a scenario into its rows. Every
// result is decided here, for Go scenarios and commands alike.
package judge

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"tierloop/internal/api"
	"tierloop/internal/evidence/results"
)

// A scenario that fails in a loop must not make a row of any size.
const maxReasons = 20

// Reasons is a bounded list of different reasons.
type Reasons []string

// Add appends a reason, unless it is empty or known, or the list is full.
func (r *Reasons) Add(reason string) {
	if reason != "" && len(*r) < maxReasons && !slices.Contains(*r, reason) {
		*r = append(*r, reason)
	}
}

// Outcome gathers everything that bears on one scenario's result. It is safe
// for concurrent use, and its zero value is ready.
type Outcome struct {
	mu sync.Mutex

	broken   Reasons // the environment failed, so nothing else can be believed
	crashed  Reasons // the SUT failed as a process
	failures Reasons // the scenario's findings, besides its measurements
	errors   Reasons // the scenario could not finish, or evidence was lost
	unfair   Reasons // the SUT did not get what it was promised, on time
	late     Reasons // likewise, but that does not excuse a crash
	notes    Reasons

	measurements []results.Measurement
	steps        []results.Step
	plots        []results.Plot
	held         bool // some check without a number held
	done         bool // the scenario ran to its end
	stopped      bool
	failedAt     time.Time     // on the run's clock
	harness      []api.Finding // those that count for every scenario that shares the flight
}

func (o *Outcome) add(list *Reasons, format string, args ...any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	list.Add(fmt.Sprintf(format, args...))
}

// Breakf records a failure of the environment or the harness. The row is ERROR whatever else happened.
func (o *Outcome) Breakf(format string, args ...any) { o.add(&o.broken, format, args...) }

// Errorf records that the scenario could not finish.
func (o *Outcome) Errorf(format string, args ...any) { o.add(&o.errors, format, args...) }

// Failf records a fault of the SUT's that the harness found itself.
func (o *Outcome) Failf(format string, args ...any) { o.add(&o.failures, format, args...) }

// Crashf records that the SUT failed as a process.
func (o *Outcome) Crashf(format string, args ...any) {
	o.add(&o.crashed, "sut_health: "+format, args...)
}

// Unfairf records that the SUT's input was late or missing. The row can still pass, but cannot be FAIL.
func (o *Outcome) Unfairf(format string, args ...any) { o.add(&o.unfair, format, args...) }

// Notef adds to the row's message without changing its result.
func (o *Outcome) Notef(format string, args ...any) { o.add(&o.notes, format, args...) }

// Stopped records that the harness is ending the scenario early. Failures and
// errors that the scenario reports from now on come of that, and are ignored.
func (o *Outcome) Stopped() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stopped = true
	if len(o.errors) == 0 {
		o.errors.Add("the scenario was stopped")
	}
}

// Record takes in what the scenario server reports.
func (o *Outcome) Record(e api.Finding) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.late.Add(e.Late); e.Harness {
		o.harness = append(o.harness, e)
	}
	if !e.At.IsZero() && (o.failedAt.IsZero() || e.At.Before(o.failedAt)) {
		o.failedAt = e.At
	}
	o.held, o.done = o.held || e.Held, o.done || e.Done
	if !o.stopped {
		o.failures.Add(e.Failure)
		o.errors.Add(e.Error)
	}
	o.notes.Add(e.Note)
	if e.Plot != nil {
		o.plots = append(o.plots, *e.Plot)
	}
	if s := e.Step; s != nil {
		o.steps = slices.DeleteFunc(o.steps, func(old results.Step) bool {
			return old.Name == s.Name && old.StartedAt.Equal(s.StartedAt)
		})
		o.steps = append(o.steps, *s)
		slices.SortStableFunc(o.steps, func(a, b results.Step) int { return a.StartedAt.Compare(b.StartedAt) })
	}
	if m := e.Measurement; m != nil {
		switch i := indexOf(o.measurements, m.Name); {
		case i < 0:
			o.measurements = append(o.measurements, *m)
		case o.measurements[i].Value == nil:
			o.measurements[i] = *m
		default: // a later value must not hide an earlier one
			o.errors.Add(fmt.Sprintf("the measurement %s was set twice: give each its own name", m.Name))
		}
	}
}

// Inherit gives a scenario that watched another's flight all that was found of
// the flight, the SUT and the environment. limits are the user's for this scenario.
func (o *Outcome) Inherit(host *Outcome, limits map[string]results.Limit) {
	host.mu.Lock()
	defer host.mu.Unlock()
	for _, finding := range host.harness {
		if m := finding.Measurement; m != nil {
			own := *m
			if own.Default != nil {
				own.Limit, own.Default = *own.Default, nil
			}
			finding.Measurement = new(own.Overridden(limits[m.Name]))
		}
		o.Record(finding)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.broken, o.crashed, o.unfair = append(o.broken, host.broken...), append(o.crashed, host.crashed...), append(o.unfair, host.unfair...)
}

func indexOf(measurements []results.Measurement, name string) int {
	return slices.IndexFunc(measurements, func(m results.Measurement) bool { return m.Name == name })
}
