// Package plan turns scenarios, the traceability matrix and a selection into
// the ordered lines of a run, each with its cell and what is expected of it.
package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan/command"
	"tierloop/internal/plan/trace"
)

// Suite is everything that could be planned.
type Suite struct {
	Scenarios []e2e.Scenario
	Commands  []command.Scenario
	Matrix    *trace.Matrix
}

// LoadSuite joins Go scenarios with the user's manifests and traceability files.
func LoadSuite(scenarios []e2e.Scenario, manifests, matrices []string) (Suite, error) {
	commands, err := command.Load(manifests...)
	if err != nil {
		return Suite{}, err
	}
	matrix, err := trace.Load(matrices...)
	return Suite{scenarios, commands, matrix}, err
}

// Selection is what the user asked for. By default it is the whole production
// matrix on Tier-1, at quick lengths.
type Selection struct {
	Tier       results.Tier
	BuildKind  string
	Adapters   []string // empty: both
	Strategies []string // empty: those of the build kind
	Pattern    string   // -k
	// Only, unless it is nil, keeps the lines that it has the label of, without a repeat's number.
	Only map[string]bool

	// The SUT's strategies: those of every build, and those of a research build alone.
	Production, Research []string
	// Variants each get every line. None is as one that is zero.
	Variants []Variant

	EnableChamber bool
	Repeat        int
	Shard         results.Shard
}

// Variant is one combination of the values of --vary.
type Variant struct {
	Settings []results.Setting
	Duration time.Duration // replaces the length of every scenario that has one
	Full     bool
	// Lacks says what must be configured before a scenario can run in a cell, if anything.
	Lacks func(*e2e.Scenario, results.Cell) string
}

// Plan is what one run, or one shard of it, is to do.
type Plan struct {
	Items  []Item       // in report order
	Stored results.Plan // for the results stream
}

// MaxLines is the longest plan, before sharding.
const MaxLines = 1_000_000

// Make checks the suite and plans the selection. Its errors are usage errors.
func Make(suite Suite, sel Selection) (*Plan, error) {
	sel.Tier, sel.BuildKind = cmp.Or(sel.Tier, results.Tier1), cmp.Or(sel.BuildKind, production)
	if len(sel.Variants) == 0 {
		sel.Variants = []Variant{{}}
	}
	if len(sel.Production) == 0 {
		sel.Production, sel.Research = DefaultStrategies, DefaultResearchStrategies
	}
	entries, err := suite.entries()
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	matches, err := compile(sel.Pattern)
	if err != nil {
		return nil, exit.Errorf(exit.Usage, "-k %q: %w", sel.Pattern, err)
	}

	rules, cells := newRules(suite.Matrix, sel), sel.cells()
	items := make([]Item, 0, len(entries)*len(cells))
	traced := map[string]int{}
	for _, e := range entries {
		for _, cell := range cells {
			if e.scenario.Adapter != "" && string(e.scenario.Adapter) != cell.Adapter {
				continue
			}
			for _, id := range e.scenario.TracesTo {
				traced[id]++
			}
			if !matches(e.scenario, cell) {
				continue
			}
			for _, item := range rules.items(e, cell) {
				if sel.Only != nil && !sel.Only[item.Label()] {
					continue
				}
				if sel.Repeat > MaxLines-len(items) || len(items) == MaxLines {
					return nil, exit.Errorf(exit.Usage, "the plan has more than %d lines: lower --repeat or --vary, or narrow it with -k", MaxLines)
				}
				items = appendRepeats(items, item, sel.Repeat)
			}
		}
	}
	if err := sel.check(items, entries); err != nil {
		return nil, exit.With(exit.Usage, err)
	}

	stored := results.Plan{
		Tier: sel.Tier, BuildKind: sel.BuildKind, Shard: sel.Shard,
		Total: len(items), Digest: digest(items), Requirements: suite.Matrix.Stored(), Traced: traced,
	}
	items = shard(items, sel.Shard)
	stored.Lines = make([]results.Planned, len(items))
	for i := range items {
		stored.Lines[i] = items[i].Planned
	}
	return &Plan{items, stored}, nil
}

// appendRepeats numbers the item. A skip is the same every time, so it appears once.
func appendRepeats(items []Item, item Item, repeat int) []Item {
	if repeat < 2 || item.SkipReason != "" {
		item.Index = len(items)
		return append(items, item)
	}
	for n := range repeat {
		item.Index, item.Repeat = len(items), n+1
		items = append(items, item)
	}
	return items
}

func (sel Selection) check(items []Item, entries []entry) error {
	switch s := sel.Shard; {
	case s != results.Shard{} && (s.Index < 1 || s.Index > s.Count):
		return fmt.Errorf("--shard %s: want I/N with I from 1 to N", s)
	case len(items) == 0 && sel.Only != nil:
		return fmt.Errorf("--last-failed: no row that failed is selected, such as %s\n  give the cells, -k and --vary that the last run had", slices.Min(slices.Collect(maps.Keys(sel.Only))))
	case len(items) == 0 && sel.Pattern != "":
		return fmt.Errorf("-k %q matches no scenario in the selected cells%s\n  see them all: tierloop list", sel.Pattern, suggest(sel.Pattern, entries))
	case len(items) == 0:
		return fmt.Errorf("there is no scenario for the selected cells")
	case sel.EnableChamber && !slices.ContainsFunc(items, func(it Item) bool { return it.Scenario.Needs.Has(e2e.Chamber) }):
		return fmt.Errorf("--enable-chamber: no selected scenario needs the chamber\n  the hot soak is deferred (traceability matrix, mitigation %s): add your own scenario for it, or drop the flag", trace.ChamberMitigation)
	}
	return nil
}

// digest is equal for two plans only if their shards can be merged.
func digest(items []Item) string {
	hash := sha256.New()
	var line []byte
	for i := range items {
		it := &items[i]
		line = line[:0]
		for _, field := range []string{it.TestID, it.Adapter, it.Strategy, string(it.Tier), it.BuildKind, it.SkipReason, it.Mitigation, it.Length.String()} {
			line = append(append(line, field...), 0)
		}
		hash.Write(line)
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// Runnable lists the items that are not skipped, longest first, which is the
// order that keeps several workers busy to the end.
func (p *Plan) Runnable() []Item {
	var items []Item
	for _, i := range longestFirst(p.Items) {
		if p.Items[i].SkipReason == "" {
			items = append(items, p.Items[i])
		}
	}
	return items
}

// Needs is everything that any of the items depends on.
func Needs(items []Item) (needs e2e.Need) {
	for i := range items {
		needs |= items[i].Scenario.Needs
	}
	return needs
}
