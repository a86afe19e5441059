package judge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tierloop/internal/api"
	"tierloop/internal/evidence/results"
)

// Rules are what the plan and the configuration say about one scenario.
type Rules struct {
	Limits          map[string]results.Limit // the user's for this scenario, by measurement
	ExpectedFailure string                   // the traceability matrix's citation, if it is expected to fail
	ExpectedOn      []string                 // the measurements that are to fail; default: any that is the scenario's own
}

// Scenario judges a Go scenario. base is its row, without a result.
func (o *Outcome) Scenario(base results.Row, rules Rules) results.Row {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.done && len(o.failures)+len(o.errors) == 0 {
		if !o.held && !slices.ContainsFunc(o.measurements, verifies) {
			o.errors.Add("the scenario verified nothing: it needs a Measure with a limit, a Check or a Wait (in pytest, an assert)")
		}
		for _, unused := range unusedLimits(rules.Limits, o.measurements) {
			o.errors.Add(unused)
		}
	}
	return o.settle(o.row(base, rules), rules)
}

// verifies reports whether a measurement is the scenario's own, and could have failed.
func verifies(m results.Measurement) bool {
	return !m.Harness && (!m.OK() || m.Limit != results.Limit{})
}

// unusedLimits describes each of the user's limits that applied to nothing.
func unusedLimits(limits map[string]results.Limit, measurements []results.Measurement) (reasons []string) {
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		if indexOf(measurements, name) < 0 {
			reasons = append(reasons, fmt.Sprintf("limits has an entry for %s, which the scenario did not measure", name))
		}
	}
	return reasons
}

// disturbed reports whether anything but the scenario's own findings went wrong.
func (o *Outcome) disturbed() bool { return len(o.broken)+len(o.crashed)+len(o.errors) > 0 }

// row gives the result that the first case which applies decides.
func (o *Outcome) row(row results.Row, rules Rules) results.Row {
	row.Measurements, row.Steps, row.Plots = o.measurements, o.steps, o.plots

	// Measurements that a scenario cut short never got to are not findings.
	reached := slices.DeleteFunc(slices.Clone(o.measurements), func(m results.Measurement) bool {
		return m.Value == nil && (o.disturbed() || len(o.failures) > 0)
	})
	findings := slices.Concat(results.Failures(reached), o.failures)

	var reasons []string
	switch {
	case len(o.broken) > 0:
		row.Result, reasons = results.Error, o.broken
	case len(o.crashed) > 0:
		row.Result, reasons = results.Fail, slices.Concat(o.crashed, findings)
	case len(findings) > 0 && (!o.disturbed() || rules.ExpectedFailure == ""):
		row.Result, reasons = results.Fail, slices.Concat(findings, o.errors)
	case len(o.errors) > 0:
		row.Result, reasons = results.Error, o.errors
	case o.done:
		row.Result = results.Pass
	default:
		row.Result, reasons = results.Error, []string{"the scenario did not report its end"}
	}
	if row.Result == results.Fail {
		row.FailedAt = o.failedAt
	}
	row.Message = strings.Join(slices.Concat(reasons, o.notes), "; ")
	return row
}

// settle applies what holds for every kind of row: a SUT that was treated
// unfairly cannot fail, and only an undisturbed failure is the expected one.
func (o *Outcome) settle(row results.Row, rules Rules) results.Row {
	unfair := o.unfair
	if len(o.crashed) == 0 {
		unfair = slices.Concat(unfair, o.late)
	}
	switch {
	case row.Result == results.Fail && len(unfair) > 0:
		return overruled(row, results.Error, strings.Join(unfair, "; ")+", so this is no verdict on the SUT")
	case rules.ExpectedFailure != "" && !o.disturbed() && !o.unexpected(row, rules):
		return expecting(row, rules.ExpectedFailure)
	}
	return row
}

// unexpected reports whether something failed that the expected failure is not about.
func (o *Outcome) unexpected(row results.Row, rules Rules) bool {
	named := len(rules.ExpectedOn) > 0
	return named && len(o.failures) > 0 ||
		slices.ContainsFunc(o.harness, func(f api.Finding) bool { return f.Failure != "" }) ||
		slices.ContainsFunc(row.Measurements, func(m results.Measurement) bool {
			return !m.OK() && (named || m.Harness) && !slices.Contains(rules.ExpectedOn, m.Name)
		})
}

// overruled replaces a row's result, and puts the cause in front of its message.
func overruled(row results.Row, result results.Result, cause string) results.Row {
	row.Result, row.Message = result, strings.TrimSuffix(cause+"; "+row.Message, "; ")
	return row
}

// expecting turns FAIL into XFAIL, and PASS into FAIL.
func expecting(row results.Row, reason string) results.Row {
	switch row.Result {
	case results.Fail:
		return overruled(row, results.XFail, reason)
	case results.Pass:
		row.Result, row.Message = results.Fail, "passed, but is declared as an expected failure: remove the declaration ("+reason+")"
	}
	return row
}
