package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"tierloop/e2e"
	"tierloop/internal/evidence/results"
	"tierloop/internal/fc"
	"tierloop/internal/plan/trace"
)

// The specification's reasons, to the letter: downstream tools match on them.
const (
	ReasonResearchOnly = "vins_mono is research-build-only per D-C1-1-SUB-A"
	ReasonTier2Only    = "Tier-2 only — Jetson hardware required"
)

// The specification's strategies.
var (
	DefaultStrategies         = []string{"okvis2", "klt_ransac"}
	DefaultResearchStrategies = []string{"vins_mono"}
)

const (
	production = "production"
	research   = "research"

	defaultBudget = time.Minute
)

func (sel Selection) cells() []results.Cell {
	adapters, strategies := sel.Adapters, sel.Strategies
	if len(adapters) == 0 {
		adapters = fc.Names()
	}
	if len(strategies) == 0 {
		strategies = sel.Production
		if sel.BuildKind == research {
			strategies = slices.Concat(strategies, sel.Research)
		}
	}
	var cells []results.Cell
	for _, adapter := range adapters {
		for _, strategy := range strategies {
			if cell := (results.Cell{Adapter: adapter, Strategy: strategy}); !slices.Contains(cells, cell) {
				cells = append(cells, cell)
			}
		}
	}
	return cells
}

// rules decide what is expected of a scenario in a cell.
type rules struct {
	Selection
	matrix     *trace.Matrix
	deferred   map[string]string            // requirement to mitigation
	exceptions map[string][]trace.Exception // by scenario
}

func newRules(matrix *trace.Matrix, sel Selection) rules {
	r := rules{sel, matrix, map[string]string{}, map[string][]trace.Exception{}}
	for _, requirement := range matrix.Requirements {
		if requirement.Status == results.Deferred {
			r.deferred[requirement.ID] = requirement.Mitigation
		}
	}
	for _, e := range matrix.Exceptions {
		r.exceptions[e.Scenario] = append(r.exceptions[e.Scenario], e)
	}
	return r
}

// items has a line for each variant, or one for all if all are skipped.
func (r rules) items(e entry, cell results.Cell) []Item {
	items := make([]Item, len(r.Variants))
	for i, v := range r.Variants {
		items[i] = r.item(e, cell, v)
	}
	if !slices.ContainsFunc(items, func(it Item) bool { return it.SkipReason == "" }) {
		return items[:1]
	}
	for i, v := range r.Variants {
		items[i].Variant = i
		items[i].Vary(v.Settings)
	}
	return items
}

func (r rules) item(e entry, cell results.Cell, v Variant) Item {
	s := e.scenario
	it := Item{
		Planned:  results.Planned{TestID: s.ID, TestName: s.Name, TracesTo: s.TracesTo, Cell: cell, Tier: r.Tier, BuildKind: r.BuildKind},
		Scenario: s, Command: e.command, Length: v.length(s.Length),
	}
	it.Budget = it.Length + cmp.Or(s.Budget, defaultBudget)

	var lacks string
	if v.Lacks != nil {
		lacks = v.Lacks(s, cell)
	}
	declared := r.declared(e, cell)
	switch expected, mitigation := declared.Result, declared.Mitigation; {
	case slices.Contains(r.Research, cell.Strategy) && r.BuildKind != research:
		it.SkipReason = cell.Strategy + " is research-build-only"
		if strings.HasPrefix(ReasonResearchOnly, it.SkipReason) {
			it.SkipReason = ReasonResearchOnly
		}
	case expected == results.Skip:
		it.Mitigation, it.SkipReason = mitigation, r.matrix.Cite(mitigation)
	case s.Needs.Has(e2e.Bench) && r.Tier != results.Tier2:
		it.SkipReason = ReasonTier2Only
	case lacks != "":
		it.SkipReason, it.SyntheticOnly = lacks, s.World.RouteName != "" && len(s.Settings) == 0
	case expected == results.XFail:
		it.Mitigation, it.ExpectedFailure, it.ExpectedOn = mitigation, r.matrix.Cite(mitigation), declared.Measurements
	}
	return it
}

// declared is what the traceability matrix expects, and the entry that says why.
func (r rules) declared(e entry, cell results.Cell) trace.Exception {
	if e.deferred != "" {
		return trace.Exception{Result: results.Skip, Mitigation: e.deferred}
	}
	for _, id := range e.scenario.TracesTo {
		if mitigation := r.deferred[id]; mitigation != "" {
			return trace.Exception{Result: results.Skip, Mitigation: mitigation}
		}
	}
	if e.scenario.Needs.Has(e2e.Chamber) && !r.EnableChamber {
		return trace.Exception{Result: results.Skip, Mitigation: trace.ChamberMitigation}
	}
	for _, exception := range slices.Backward(r.exceptions[e.scenario.ID]) {
		if exception.Covers(cell, r.Tier) {
			return exception
		}
	}
	return trace.Exception{Result: results.Pass}
}

func (v Variant) length(l e2e.Length) time.Duration {
	switch {
	case l == e2e.Length{}:
		return 0
	case v.Duration > 0:
		return v.Duration
	case v.Full:
		return cmp.Or(l.Full, l.Quick)
	}
	return cmp.Or(l.Quick, l.Full)
}
