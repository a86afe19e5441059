package run

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"tierloop/internal/api"
	"tierloop/internal/evidence/results"
)

// A scenario that fails in a loop must not make a row of any size.
const maxReasons = 20

// outcome gathers everything that bears on one row's result.
type outcome struct {
	mu sync.Mutex

	// In order of rank: the first list that is not empty decides the result.
	broken   []string // the environment failed, so nothing else can be believed
	crashed  []string // the SUT failed as a process
	failures []string // the scenario's findings, besides its measurements
	errors   []string // the scenario could not finish, or evidence was lost

	notes        []string
	measurements []results.Measurement
	steps        []results.Step
	plots        []results.Plot
	held         bool // some check without a number held
	muted        bool
}

func (o *outcome) add(list *[]string, format string, args ...any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	appendReason(list, fmt.Sprintf(format, args...))
}

func appendReason(list *[]string, reason string) {
	if reason != "" && len(*list) < maxReasons && !slices.Contains(*list, reason) {
		*list = append(*list, reason)
	}
}

func (o *outcome) breakf(format string, args ...any) { o.add(&o.broken, format, args...) }
func (o *outcome) errorf(format string, args ...any) { o.add(&o.errors, format, args...) }
func (o *outcome) notef(format string, args ...any)  { o.add(&o.notes, format, args...) }
func (o *outcome) crashf(format string, args ...any) {
	o.add(&o.crashed, "sut_health: "+format, args...)
}

// mute ignores the reasons that a scenario gives from now on. Whatever stopped
// it has left its own, and this one is there in case it has not.
func (o *outcome) mute() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.muted = true
	appendReason(&o.errors, "the scenario was stopped")
}

// record takes in what the scenario reports.
func (o *outcome) record(e api.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.held = o.held || e.Held
	if !o.muted {
		appendReason(&o.failures, e.Failure)
		appendReason(&o.errors, e.Error)
	}
	appendReason(&o.notes, e.Note)
	if e.Plot != nil {
		o.plots = append(o.plots, *e.Plot)
	}
	if s := e.Step; s != nil {
		o.steps = slices.DeleteFunc(o.steps, func(old results.Step) bool { return old.Name == s.Name && old.StartedAt.Equal(s.StartedAt) })
		o.steps = append(o.steps, *s)
		slices.SortStableFunc(o.steps, func(a, b results.Step) int { return a.StartedAt.Compare(b.StartedAt) })
	}
	if m := e.Measurement; m != nil {
		switch i := o.measured(m.Name); {
		case i < 0:
			o.measurements = append(o.measurements, *m)
		case o.measurements[i].Value == nil:
			o.measurements[i] = *m
		default: // a later value must not hide an earlier one
			appendReason(&o.errors, fmt.Sprintf("the measurement %s was set twice: give each its own name", m.Name))
		}
	}
}

func (o *outcome) measured(name string) int {
	return slices.IndexFunc(o.measurements, func(m results.Measurement) bool { return m.Name == name })
}

// audit checks a scenario that ran to its end for having verified something,
// and the user's limits for having applied to something.
func (o *outcome) audit(limits map[string]results.Limit) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.failures)+len(o.errors) > 0 {
		return
	}
	if !o.held && !slices.ContainsFunc(o.measurements, func(m results.Measurement) bool { return !m.OK() || m.Limit != results.Limit{} }) {
		appendReason(&o.errors, "the scenario verified nothing: it needs a Measure with a limit, a Check or a Wait")
	}
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		if o.measured(name) < 0 {
			appendReason(&o.errors, fmt.Sprintf("limits has an entry for %s, which this scenario does not measure", name))
		}
	}
}

// disturbed reports whether anything but the scenario's own findings went wrong.
func (o *outcome) disturbed() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.broken)+len(o.crashed)+len(o.errors) > 0
}

// judge completes a row. An expected failure is for the caller to apply, and
// only if the scenario was not disturbed.
func (o *outcome) judge(row results.Row, failureExpected bool) results.Row {
	disturbed := o.disturbed()
	o.mu.Lock()
	defer o.mu.Unlock()
	row.Measurements, row.Steps, row.Plots = o.measurements, o.steps, o.plots

	// Measurements that a scenario cut short never got to are not findings.
	reached := slices.DeleteFunc(slices.Clone(o.measurements), func(m results.Measurement) bool {
		return m.Value == nil && (disturbed || len(o.failures) > 0)
	})
	findings := slices.Concat(results.Failures(reached), o.failures)

	var reasons []string
	switch {
	case len(o.broken) > 0:
		row.Result, reasons = results.Error, o.broken
	case len(o.crashed) > 0:
		row.Result, reasons = results.Fail, slices.Concat(o.crashed, findings)
	case len(findings) > 0 && (!disturbed || !failureExpected):
		row.Result, reasons = results.Fail, slices.Concat(findings, o.errors)
	case len(o.errors) > 0:
		row.Result, reasons = results.Error, o.errors
	default:
		row.Result = results.Pass
	}
	row.Message = strings.Join(slices.Concat(reasons, o.notes), "; ")
	return row
}
