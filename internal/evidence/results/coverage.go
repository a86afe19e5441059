package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Level is how far a run covered a requirement.
type Level string

// The levels.
const (
	LevelFailed     Level = "failed"
	LevelVerified   Level = "verified"
	LevelPartial    Level = "partial"
	LevelNotCovered Level = "not covered"
)

// Levels lists every level.
var Levels = []Level{LevelVerified, LevelFailed, LevelPartial, LevelNotCovered}

// Coverage is what a run's rows say about one requirement.
type Coverage struct {
	Requirement
	Level     Level
	Scenarios []string
	Why       []string // what keeps it from being verified
	// Met says that it is verified, but for what the traceability matrix defers.
	Met bool
}

type tally struct {
	Coverage
	results  map[Result]int
	standIns []string
	lines    map[scenarioCell]bool
	listed   map[string]bool // in Scenarios
	noted    map[string]bool // in Why
	declared int             // how many of Why the matrix gives itself
	pictured bool            // a row passed on frames that were not rendered
}

type scenarioCell struct {
	id string
	Cell
}

func lineOf(row *Row) scenarioCell { return scenarioCell{row.ScenarioID(), row.Cell} }

// Unverified lists the requirements that make --require-verified exit 3.
func (r *Record) Unverified() []Coverage {
	return slices.DeleteFunc(r.Coverage(), func(c Coverage) bool { return c.Met })
}

// Borrow takes from a run of the other tier its rows for the lines that this run skips,
// in place of any that it had borrowed before.
func (r *Record) Borrow(other *Record) {
	r.Run.OtherTier = nil
	skipped := map[scenarioCell]bool{}
	for i := range r.Rows {
		skipped[lineOf(&r.Rows[i])] = r.Rows[i].SkipReason != ""
	}
	for _, row := range other.Rows {
		if row.SkipReason == "" && skipped[lineOf(&row)] {
			row.Evidence, row.Steps, row.Plots = nil, nil, nil
			r.Run.OtherTier = append(r.Run.OtherTier, row)
		}
	}
}

// Coverage judges every requirement of the matrix, then any other that a row
// traces to. Verified takes a PASS on real parts, at full length and within the
// scenario's own limits, from every scenario that traces to it in every cell of the run.
// A declared skip on one flight controller does not count where another one passed.
func (r *Record) Coverage() []Coverage {
	var tallies []*tally
	byID := map[string]*tally{}
	add := func(requirement Requirement) {
		t := &tally{
			Coverage: Coverage{Requirement: requirement},
			results:  map[Result]int{}, lines: map[scenarioCell]bool{}, listed: map[string]bool{}, noted: map[string]bool{},
		}
		tallies, byID[requirement.ID] = append(tallies, t), t
	}
	for _, requirement := range r.Plan.Requirements {
		add(requirement)
	}
	passed, elsewhere := map[scenarioCell]bool{}, map[scenarioCell]bool{}
	anyAdapter := func(row *Row) scenarioCell { return scenarioCell{row.ScenarioID(), Cell{Strategy: row.Strategy}} }
	for i := range r.Run.OtherTier {
		elsewhere[lineOf(&r.Run.OtherTier[i])] = true
	}
	rows := slices.DeleteFunc(slices.Concat(r.Rows, r.Run.OtherTier), func(row Row) bool { return row.SkipReason != "" && elsewhere[lineOf(&row)] })
	for i := range rows {
		passed[anyAdapter(&rows[i])] = passed[anyAdapter(&rows[i])] || rows[i].Result == Pass
	}
	for i := range rows {
		row := &rows[i]
		for _, id := range row.TracesTo {
			if byID[id] == nil {
				add(Requirement{ID: id, Text: "(not in the traceability matrix)", Status: Covered})
			}
			byID[id].lines[lineOf(row)] = true
			if excused := row.Result == Skip && (row.SyntheticOnly || row.Mitigation != "" && passed[anyAdapter(row)]); !excused {
				byID[id].count(row)
			}
		}
	}
	unfinished := map[string]bool{}
	for _, line := range r.Pending() {
		for _, id := range line.TracesTo {
			unfinished[id] = true
		}
	}
	coverage := make([]Coverage, len(tallies))
	for i, t := range tallies {
		coverage[i] = t.judge(r.Plan.Traced[t.ID], unfinished[t.ID])
	}
	return coverage
}

func (t *tally) because(why string) {
	if why != "" && !t.noted[why] {
		t.noted[why], t.Why = true, append(t.Why, why)
	}
}

func (t *tally) count(row *Row) {
	t.results[row.Result]++
	t.pictured = t.pictured || row.Result == Pass && !row.Rendered
	if !t.listed[row.TestID] {
		t.listed[row.TestID], t.Scenarios = true, append(t.Scenarios, row.TestID)
	}
	before := len(t.Why)
	switch row.Result {
	case Fail:
		t.because(row.TestID + " failed")
	case Error:
		t.because(row.TestID + " has no verdict")
	case XFail:
		t.because(row.TestID + " failed as expected")
	case Skip:
		t.because(cmp.Or(row.Message, row.TestID+" was skipped"))
	}
	// The part of a partial requirement that is deferred has rows that cite the same entry as it does.
	if (row.Result == Skip || row.Result == XFail) && t.Status == Partial && row.Mitigation != "" && strings.Contains(t.Mitigation, " "+row.Mitigation+":") {
		t.declared += len(t.Why) - before
	}
	for _, name := range row.StandIns {
		if !slices.Contains(t.standIns, name) {
			t.standIns = append(t.standIns, name)
		}
	}
	if row.Shortened != nil {
		t.because("shortened")
	}
	for _, m := range row.Measurements {
		if m.Default != nil && m.OK() && !m.Default.Allows(*m.Value) {
			t.because(m.Name + " passes only by a configured limit")
		}
	}
}

func (t *tally) judge(traced int, unfinished bool) Coverage {
	if slices.Contains(t.standIns, PlaceholderSUT) {
		t.because("stand-in: " + PlaceholderSUT) // beside which the others hardly matter
	} else if len(t.standIns) > 0 {
		t.because("stand-in: " + strings.Join(t.standIns, ", "))
	}
	if t.RealPictures && t.results[Pass] > 0 && !t.pictured {
		t.because("rendered frames, which are easier to match than a real camera's")
	}
	if before := len(t.Why); t.Status != Covered {
		t.because(t.Mitigation)
		t.declared += len(t.Why) - before
	}
	switch ran := len(t.lines); {
	case unfinished:
		t.because("the run is incomplete")
	case ran == 0 && traced == 0:
		t.because("no scenario traces to it")
	case ran == 0:
		t.because("not selected")
	case len(t.results) == 0:
		t.because("only the synthetic world can test it")
	case ran < traced:
		t.because(fmt.Sprintf("only %d of its %d scenario cells were selected", ran, traced))
	}
	switch {
	case t.results[Fail] > 0:
		t.Level = LevelFailed
	case t.results[Pass]+t.results[XFail] == 0:
		t.Level = LevelNotCovered
	case len(t.Why) > 0 || t.Status != Covered:
		t.Level = LevelPartial
	default:
		t.Level = LevelVerified
	}
	// One such as AC-NEW-5 is partial at best, and must not keep every run from passing.
	t.Met = t.Status == Deferred || t.results[Pass] > 0 && len(t.Why) == t.declared
	return t.Coverage
}
