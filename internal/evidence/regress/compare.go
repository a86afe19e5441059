package regress

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/results"
	"tierloop/internal/evidence/summary"
)

// kind is what a finding means for the verdict.
type kind string

const (
	worse   kind = "worse"
	unknown kind = "no verdict"
	better  kind = "better"
	note    kind = "note"
)

var kinds = []kind{worse, unknown, better, note}

// finding is one line of the outcome. Only words is ours; the rest may be a SUT's or a user's.
type finding struct {
	subject string // a row's label, or a run's id
	name    string // of a measurement
	words   string
	quote   string
}

// trend is one measurement of one row over the runs, oldest first and the run last.
type trend struct {
	label       string
	measurement results.Measurement
	values      [][]float64
	kind        kind // empty when it did not move
}

type comparison struct {
	options  Options
	runs     []*results.Record // the comparable baselines, oldest first, and then the run
	findings map[kind][]finding
	trends   []trend

	rows, measurements int // that were compared
	tolerancesUsed     map[string]bool
}

func (c *comparison) add(k kind, f finding) { c.findings[k] = append(c.findings[k], f) }

func (c *comparison) run() *results.Record { return c.runs[len(c.runs)-1] }

func (c *comparison) code() exit.Code {
	switch {
	case len(c.findings[worse]) > 0:
		return exit.Failed
	case len(c.findings[unknown]) > 0:
		return exit.NoVerdict
	}
	return exit.Verified
}

// history is one scenario in one cell: its rows, which are repeats, in each of the runs.
type history struct {
	label string
	cell  results.Cell
	rows  [][]*results.Row
}

func label(row *results.Row) string { return fmt.Sprintf("%s %s", row.ID(), row.Cell) }

func compare(run *results.Record, baselines []*results.Record, o Options) *comparison {
	c := &comparison{options: o, findings: map[kind][]finding{}, tolerancesUsed: map[string]bool{}}
	for _, baseline := range baselines {
		if how := runsDiffer(run.Run, baseline.Run); how != "" {
			c.add(unknown, finding{subject: "run " + baseline.Run.ID, words: "is not comparable:", quote: how})
		} else {
			c.runs = append(c.runs, baseline)
		}
	}
	if c.runs = append(c.runs, run); len(c.runs) == 1 {
		return c
	}
	if faults := run.Run.Faults(); len(faults) > 0 {
		c.add(unknown, finding{subject: "run " + run.Run.ID, words: "has a fault:", quote: faults[0]})
	}
	// A line that did not end, or that ended in error before its cases, leaves open what became of them.
	unfinished := map[string]bool{}
	for _, line := range run.Pending() {
		unfinished[label(&results.Row{Planned: line})] = true
	}
	for i := range run.Rows {
		if row := &run.Rows[i]; row.Result == results.Error && row.Case == "" {
			unfinished[label(row)] = true
		}
	}
	cells := map[results.Cell]bool{}
	for _, line := range run.Plan.Lines {
		cells[line.Cell] = true
	}
	for _, h := range c.histories() {
		if cells[h.cell] || !o.OwnCells {
			c.compareRow(h, unfinished)
		}
	}
	if c.rows == 0 && c.code() == exit.Verified {
		c.add(unknown, finding{subject: "run " + run.Run.ID, words: "has no row with a verdict that a baseline has too"})
	}
	for _, key := range slices.Sorted(maps.Keys(o.Tolerances)) {
		if !c.tolerancesUsed[key] {
			c.add(note, finding{subject: "regress.tolerance", name: key, words: "matches no measurement that was compared"})
		}
	}
	return c
}

// histories is in the order of the run's rows, and then of those that only baselines have.
func (c *comparison) histories() []*history {
	var all []*history
	byLabel := map[string]*history{}
	for n, record := range slices.Backward(c.runs) {
		for i := range record.Rows {
			row := &record.Rows[i]
			name := label(row)
			if byLabel[name] == nil {
				byLabel[name] = &history{name, row.Cell, make([][]*results.Row, len(c.runs))}
				all = append(all, byLabel[name])
			}
			byLabel[name].rows[n] = append(byLabel[name].rows[n], row)
		}
	}
	return all
}

// judged keeps the rows that say something about the SUT.
func judged(rows []*results.Row) []*results.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r *results.Row) bool { return !r.Judged() })
}

// worst is the first FAIL, else the first XFAIL, else the first PASS.
func worst(rows []*results.Row) *results.Row {
	return slices.MinFunc(rows, func(a, b *results.Row) int { return a.Result.Rank() - b.Result.Rank() })
}

func passRate(rows []*results.Row) summary.Rate {
	rate := summary.Rate{Judged: len(rows)}
	for _, row := range rows {
		if row.Result == results.Pass {
			rate.Passed++
		}
	}
	return rate
}

func (c *comparison) compareRow(h *history, unfinished map[string]bool) {
	last := len(c.runs) - 1
	all := h.rows[last]
	h.rows[last] = judged(all)
	var newest []*results.Row // of the newest baseline that can be compared
	known := false
	for n := range last {
		if h.rows[n] = judged(h.rows[n]); len(h.rows[n]) == 0 {
			continue
		}
		if known = true; len(h.rows[last]) > 0 {
			if how := rowsDiffer(worst(h.rows[last]), worst(h.rows[n])); how != "" {
				c.add(unknown, finding{subject: h.label, words: "is not comparable:", quote: "run " + c.runs[n].Run.ID + ": " + how})
				h.rows[n] = nil
				continue
			}
		}
		newest = h.rows[n]
	}
	broken := slices.IndexFunc(all, func(r *results.Row) bool { return r.Result == results.Error })
	if broken >= 0 {
		c.add(unknown, finding{subject: h.label, words: "is ERROR:", quote: summary.FirstClause(all[broken].Message)})
	}
	switch now := h.rows[last]; {
	case len(now) > 0 && newest != nil:
		c.rows++
		c.compareResults(h.label, newest, now)
		c.compareMeasurements(h, newest)
	case len(now) > 0 && !known && worst(now).Result == results.Fail:
		c.add(worse, finding{subject: h.label, words: "is new, and fails:", quote: summary.FirstClause(worst(now).Message)})
	case len(now) > 0 && !known:
		c.add(note, finding{subject: h.label, words: "has no baseline"})
	case len(now) == 0 && known && broken < 0 && !unfinished[label(&results.Row{Planned: newest[0].Planned})]:
		c.missing(h.label, all)
	}
}

func (c *comparison) missing(label string, skipped []*results.Row) {
	f, k := finding{subject: label, words: "went missing"}, worse
	if len(skipped) > 0 {
		f.words, f.quote = "is now skipped:", skipped[0].Message
	} else if c.run().Run.Shard.Count > 1 {
		return // it is another shard's
	}
	if c.options.AllowMissing {
		k = note
	}
	c.add(k, f)
}

func (c *comparison) compareResults(label string, before, now []*results.Row) {
	was, is := worst(before), worst(now)
	wasLow, _ := passRate(before).Interval()
	_, isHigh := passRate(now).Interval()
	switch why := summary.FirstClause(is.Message); {
	case is.Result.Rank() < was.Result.Rank():
		c.add(worse, finding{subject: label, words: fmt.Sprintf("was %s and is %s:", was.Result, is.Result), quote: why})
	case isHigh < wasLow:
		c.add(worse, finding{subject: label, words: fmt.Sprintf("passed %s and passes %s:", passRate(before), passRate(now)), quote: why})
	case is.Result.Rank() > was.Result.Rank():
		c.add(better, finding{subject: label, words: fmt.Sprintf("was %s and is %s", was.Result, is.Result)})
	case is.Result == results.Fail:
		c.add(note, finding{subject: label, words: "still fails:", quote: why})
	}
}

// measured lists the measurements that any of the rows has set, each once.
func measured(rows []*results.Row) []results.Measurement {
	var all []results.Measurement
	for _, row := range rows {
		for _, m := range row.Measurements {
			if m.Value != nil && !slices.ContainsFunc(all, func(seen results.Measurement) bool { return seen.Name == m.Name }) {
				all = append(all, m)
			}
		}
	}
	return all
}

func values(rows []*results.Row, of results.Measurement) []float64 {
	var all []float64
	for _, row := range rows {
		for _, m := range row.Measurements {
			if m.Name == of.Name && m.Unit == of.Unit && m.Value != nil {
				all = append(all, float64(*m.Value))
			}
		}
	}
	return all
}

func (c *comparison) compareMeasurements(h *history, newest []*results.Row) {
	last := len(c.runs) - 1
	now := h.rows[last]
	for _, m := range measured(now) {
		t := trend{label: h.label, measurement: m}
		for _, rows := range h.rows {
			t.values = append(t.values, values(rows, m))
		}
		before := slices.DeleteFunc(slices.Concat(t.values[:last]...), func(v float64) bool { return !results.Number(v).Finite() })
		if len(before) > 0 && m.Limit != (results.Limit{}) {
			c.measurements++
			c.judge(&t, now[0].Planned, before, t.values[last])
		}
		c.trends = append(c.trends, t)
	}
	for _, m := range measured(newest) {
		if worst(now).Result == results.Pass && len(values(now, m)) == 0 {
			c.add(note, finding{subject: h.label, name: m.Name, words: "is no longer measured"})
		}
	}
}

func (c *comparison) judge(t *trend, line results.Planned, before, now []float64) {
	m, was, is := t.measurement, mean(before), mean(now)
	allowed, source := noise(m, before, now)
	for _, key := range []string{m.Name, line.ScenarioID() + "/" + m.Name, line.TestID + "/" + m.Name} { // the last that is set wins
		if set, ok := c.options.Tolerances[key]; ok {
			allowed, source = max(set.Absolute, set.Percent/100*math.Abs(was)), "tolerance"
			c.tolerancesUsed[key] = true
		}
	}
	moved, rounding := towards(m.Limit, was, is), 1e-9*math.Abs(was)
	switch finite := results.Number(is).Finite(); {
	case !finite && !m.Allows(results.Number(is)), moved > allowed+rounding:
		t.kind = worse
	case -moved > allowed+rounding:
		t.kind = better
	default:
		return
	}
	unit := strings.TrimSuffix(" "+m.Unit, " ")
	words := fmt.Sprintf("went from %s to %s%s (want %s", results.Number(was), results.Number(is), unit, m.Limit)
	if results.Number(allowed).Finite() {
		words += fmt.Sprintf("; %s %s%s", source, results.Number(allowed), unit)
	}
	c.add(t.kind, finding{subject: t.label, name: cmp.Or(m.Name, "a measurement"), words: words + ")"})
}
