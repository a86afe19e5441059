package e2e

import (
	"fmt"
	"math"
	"time"

	"tierloop/internal/api"
	"tierloop/internal/evidence/results"
)

// Limit bounds a measurement, both ends included. The user's configuration
// can replace either end.
type Limit = results.Limit

// Between allows low to high.
func Between(low, high float64) Limit {
	return Limit{Min: new(results.Number(low)), Max: new(results.Number(high))}
}

// AtLeast allows low and more.
func AtLeast(low float64) Limit { return Limit{Min: new(results.Number(low))} }

// AtMost allows high and less.
func AtMost(high float64) Limit { return Limit{Max: new(results.Number(high))} }

// Exactly allows one value, such as a count.
func Exactly(value float64) Limit { return Between(value, value) }

// Unlimited records a value without judging it.
func Unlimited() Limit { return Limit{} }

// Measurement is a number that the scenario owes.
type Measurement struct {
	t       *T
	own     api.Measuring
	inForce Limit
}

func (t *T) measurement(name, unit string, limit Limit) *Measurement {
	return &Measurement{t: t, own: api.Measuring{Name: name, Unit: unit, Doc: t.scenario.Defines[name], Limit: limit}}
}

// Declare promises a measurement. The scenario fails unless it is set.
func (t *T) Declare(name, unit string, limit Limit) *Measurement {
	m := t.measurement(name, unit, limit)
	m.inForce = tell(t, api.Measure, m.own).Limit
	return m
}

// Limit is the limit in force, after the user's configuration.
func (m *Measurement) Limit() Limit { return m.inForce }

// Set records the value, once, and reports whether it is within the limit.
// The scenario fails if it is not, and goes on. NaN is never within a limit.
func (m *Measurement) Set(value float64) bool {
	if m.t.isStopped() {
		return false
	}
	m.own.Value = new(results.Number(value))
	set := tell(m.t, api.Measure, m.own)
	m.t.Logf("%s", set)
	if !set.OK() {
		m.t.failures.Add(1)
	}
	return set.OK()
}

// Measure declares a measurement and sets it.
func (t *T) Measure(name string, value float64, unit string, limit Limit) bool {
	return t.measurement(name, unit, limit).Set(value)
}

// Allowed is the upper limit of a measurement in seconds, as a time to wait.
// It is never over an hour.
func Allowed(m *Measurement) time.Duration {
	seconds := time.Hour.Seconds()
	if limit := m.Limit().Max; limit != nil {
		seconds = min(seconds, float64(*limit))
	}
	return time.Duration(seconds * float64(time.Second))
}

// Check judges something that is not a number. If it does not hold, the
// scenario fails with the name and the message, and goes on.
func (t *T) Check(name string, holds bool, format string, args ...any) bool {
	if holds {
		t.Logf("%s holds", name)
		t.report(api.Event{Held: true})
	} else {
		t.Failf("%s: %s", name, fmt.Sprintf(format, args...))
	}
	return holds
}

// Never is the value of a time or an error that never came to be measured.
var Never = math.Inf(1)
