package results

import (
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
}

type tally struct {
	Coverage
	results  map[Result]int
	standIns []string
	lines    map[scenarioCell]bool
	listed   map[string]bool // in Scenarios
	noted    map[string]bool // in Why
}

type scenarioCell struct {
	id string
	Cell
}

// Coverage judges every requirement of the matrix, then any other that a row
// traces to. Verified takes a PASS on real parts, at full length and within the
// scenario's own limits, from every scenario that traces to it in every cell of the run.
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
	for i := range r.Rows {
		for _, id := range r.Rows[i].TracesTo {
			if byID[id] == nil {
				add(Requirement{ID: id, Text: "(not in the traceability matrix)", Status: Covered})
			}
			byID[id].count(&r.Rows[i])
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
	t.lines[scenarioCell{row.TestID, row.Cell}] = true
	if !t.listed[row.TestID] {
		t.listed[row.TestID], t.Scenarios = true, append(t.Scenarios, row.TestID)
	}
	switch row.Result {
	case Fail:
		t.because(row.TestID + " failed")
	case Error:
		t.because(row.TestID + " has no verdict")
	case XFail:
		t.because(row.TestID + " failed as expected")
	case Skip:
		t.because(row.Message)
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
	if t.Status != Covered {
		t.because(t.Mitigation)
	}
	switch ran := len(t.lines); {
	case unfinished:
		t.because("the run is incomplete")
	case ran == 0 && traced == 0:
		t.because("no scenario traces to it")
	case ran == 0:
		t.because("not selected")
	case ran < traced:
		t.because(fmt.Sprintf("only %d of its %d scenario cells were selected", ran, traced))
	}
	switch {
	case t.results[Fail] > 0:
		t.Level = LevelFailed
	case t.results[Pass]+t.results[XFail] == 0:
		t.Level = LevelNotCovered
	case len(t.Why) > 0 || t.results[Skip] > 0 || t.Status != Covered:
		t.Level = LevelPartial
	default:
		t.Level = LevelVerified
	}
	return t.Coverage
}
