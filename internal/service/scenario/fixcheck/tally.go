package fixcheck

import (
	"math"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/internal/evidence/results"
)

// Tally adds up the fixes of a scenario's judged flights.
type Tally struct {
	Limits      map[string]results.Limit // the user's
	TruthErrorM float64                  // how far off the truth itself may be
	GroundAltM  float64

	values          map[string][]float32
	firstOver       map[string]time.Time // when each check first had a fix outside its limit
	explained       map[string]int       // how many fixes each mistake would put right
	sent, used      int                  // undisturbed fixes
	age             ageFit
	climb, altitude gainFit

	earliest, latest time.Duration // of GPS time less the run's clock
	timed            bool

	gap     time.Duration
	gapAt   time.Time
	watched bool
}

// Measured is a measurement, and when it first went wrong.
type Measured struct {
	results.Measurement
	At   time.Time
	Hint string // the likely cause, if it failed
}

// Harness returns a measurement that is taken in every flight, with the user's limit in force.
func (t *Tally) Harness(name, unit, doc string, value float64, limit results.Limit) results.Measurement {
	m := results.Measurement{Name: name, Unit: unit, Doc: doc, Value: new(results.Number(value)), Limit: limit, Harness: true}
	return m.Overridden(t.Limits[name])
}

// AtMost allows high and less.
func AtMost(high float64) results.Limit { return results.Limit{Max: new(results.Number(high))} }

// AtLeast allows low and more.
func AtLeast(low float64) results.Limit { return results.Limit{Min: new(results.Number(low))} }

// Add counts a fix that Truth.Judge has filled in, and names a limit that it is outside, if any.
func (t *Tally) Add(fix output.Fix, truth flight.State) (breach string) {
	if t.values == nil {
		t.values, t.firstOver, t.explained = map[string][]float32{}, map[string]time.Time{}, map[string]int{}
	}
	if !fix.Disturbed {
		t.sent++
	}
	if !fix.Usable() {
		return ""
	}
	if !fix.Disturbed {
		t.used++
		north, east := Offset(truth.Position, fix.Point)
		t.age.add(complex(north, east), complex(truth.Velocity[0], truth.Velocity[1]), fix.At)
		t.climb.add(fix.Velocity[2], truth.Velocity[2])
		t.altitude.add(fix.AltM, truth.AltM)
	}
	if offset := fix.GPSTime - time.Duration(fix.At.UnixNano()); fix.GPSTime != 0 {
		if !t.timed {
			t.earliest, t.latest, t.timed = offset, offset, true
		}
		t.earliest, t.latest = min(t.earliest, offset), max(t.latest, offset)
	}
	for _, c := range checks {
		value := c.value(fix, t.TruthErrorM)
		if math.IsNaN(value) || fix.Disturbed && !c.always {
			continue
		}
		t.values[c.name] = append(t.values[c.name], float32(value))
		if t.Harness(c.name, "", "", value, AtMost(c.max)).OK() {
			continue
		}
		if breach = c.name; t.firstOver[c.name].IsZero() {
			t.firstOver[c.name] = fix.At
		}
		for _, m := range mistakes {
			if m.check == c.name && m.undone(fix, truth, t.GroundAltM) <= c.max {
				t.explained[m.text]++
			}
		}
	}
	return breach
}

// Silence notes that the SUT, with no excuse, sent no usable fix for so long from a time on.
func (t *Tally) Silence(from time.Time, length time.Duration) {
	if t.watched = true; length > t.gap {
		t.gap, t.gapAt = length, from
	}
}

// Measurements returns what could be measured. unusable says why fixes did not count.
func (t *Tally) Measurements(unusable string) (all []Measured) {
	add := func(m results.Measurement, at time.Time, hint string) {
		if m.OK() {
			at, hint = time.Time{}, ""
		}
		all = append(all, Measured{m, at, hint})
	}
	if t.watched {
		add(t.Harness("fix_gap_max", "s", "Longest time without a usable fix, outside faults.", t.gap.Seconds(), AtMost(3)), t.gapAt, unusable)
	}
	if t.sent > 0 {
		share := 100 * float64(t.used) / float64(t.sent)
		add(t.Harness("fixes_usable", "%", "Share of the fixes that the firmware would navigate by.", share, AtLeast(95)), time.Time{}, unusable)
	}
	for _, c := range checks {
		if values := t.values[c.name]; len(values) > 0 {
			value := stats.Percentile(stats.Of(values, func(v float32) float64 { return float64(v) }), c.percentile)
			add(t.Harness(c.name, c.unit, c.doc, value, AtMost(c.max)), t.firstOver[c.name], t.hint(c.name))
		}
	}
	if age, ok := t.age.least(); ok {
		const doc = "How far the fixes lag behind the aircraft: the least lag that fits the true track, which is negative if they may be ahead."
		add(t.Harness("fix_age", "s", doc, age, AtMost(MaxAge.Seconds())), time.Time{}, "")
	}
	if gain, ok := t.climb.gain(0.3); ok {
		const doc = "The fixes' vertical velocity as a multiple of the true one: 1 is right."
		add(t.Harness("fix_climb_gain", "", doc, gain, AtLeast(-0.5)), time.Time{}, "the SUT's vertical velocity is negated: down is positive")
	}
	if gain, ok := t.altitude.gain(3); ok {
		const doc = "The changes of the fixes' altitude as a multiple of the true ones: 1 is right."
		add(t.Harness("fix_altitude_gain", "", doc, gain, AtLeast(0.25)), time.Time{}, "the SUT's altitude does not follow the aircraft's")
	}
	if t.timed {
		const doc = "How far the fixes' GPS time wandered against the run's clock."
		add(t.Harness("fix_time_error", "s", doc, (t.latest-t.earliest).Seconds(), AtMost(2)), time.Time{}, "the SUT's time_week_ms does not keep time")
	}
	return all
}

func (t *Tally) hint(check string) string {
	for _, m := range mistakes {
		if m.check == check && t.explained[m.text] > len(t.values[check])/2 {
			return m.text
		}
	}
	return ""
}
