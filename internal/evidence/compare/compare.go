// Package compare owns the determinism oracle: it says whether two runs gave
// the same result, and never calls them identical on evidence that it could
// not read in full or tie to its run.
package compare

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/results"
)

// Verdict is the outcome for a scope, or for all of them.
type Verdict string

// The verdicts. Each outranks those before it.
const (
	Identical     Verdict = "identical"
	Indeterminate Verdict = "indeterminate"
	Drift         Verdict = "drift"
)

// Code is the verdict's exit code.
func (v Verdict) Code() exit.Code {
	switch v {
	case Identical:
		return exit.Verified
	case Drift:
		return exit.Failed
	}
	return exit.NoVerdict
}

// Options say what to compare.
type Options struct {
	Scopes   []string // Default: all.
	Volatile []string // field names to strip, beyond each scope's own
	Limit    int      // differences listed of each kind in each scope
}

// Result is a whole comparison.
type Result struct {
	Verdict  Verdict       `json:"verdict"`
	RunA     string        `json:"run_a"`
	RunB     string        `json:"run_b"`
	Volatile []string      `json:"extra_volatile,omitempty"`
	Scopes   []ScopeResult `json:"scopes"`
	Moved    []Moved       `json:"measurements_moved"` // they have no part in the verdict
}

// ScopeResult is the comparison of one scope.
type ScopeResult struct {
	Scope   string  `json:"scope"`
	Verdict Verdict `json:"verdict"`
	// Reason says why the scope is indeterminate, or casts doubt on its drift.
	Reason string `json:"reason,omitempty"`

	A Summary `json:"a,omitzero"`
	B Summary `json:"b,omitzero"`

	OnlyInA Differences `json:"only_in_a,omitzero"`
	OnlyInB Differences `json:"only_in_b,omitzero"`
	Changed Differences `json:"changed,omitzero"`
}

// Summary is one run's side of a scope.
type Summary struct {
	Records    int    `json:"records"`
	PassedOver int    `json:"passed_over"` // records that the scope's contract leaves out
	Digest     string `json:"digest,omitempty"`
}

// Differences counts all of a kind, and lists the first few.
type Differences struct {
	Count int          `json:"count"`
	First []Difference `json:"first"`
}

// Difference is one record.
type Difference struct {
	Row    string  `json:"row,omitempty"` // its evidence folder
	Key    string  `json:"key"`
	Fields []Field `json:"fields,omitempty"` // of a changed record
}

func (d *Differences) add(row, key string, limit int) {
	if d.Count++; len(d.First) < limit {
		d.First = append(d.First, Difference{Row: row, Key: key})
	}
}

// Runs compares the runs in two folders.
func Runs(ctx context.Context, dirA, dirB string, o Options) (*Result, error) {
	for _, name := range o.Scopes {
		if !slices.Contains(Scopes(), name) {
			return nil, exit.Errorf(exit.Usage, "there is no scope %q: want %s", name, strings.Join(Scopes(), ", "))
		}
	}
	a, err := open(dirA)
	if err != nil {
		return nil, err
	}
	b, err := open(dirB)
	if err != nil {
		return nil, err
	}
	result := &Result{Verdict: Identical, RunA: a.Run.ID, RunB: b.Run.ID, Volatile: o.Volatile, Moved: moved(a.Rows, b.Rows)}
	for _, s := range scopes {
		if len(o.Scopes) > 0 && !slices.Contains(o.Scopes, s.name) {
			continue
		}
		s.volatile = slices.Concat(s.volatile, o.Volatile)
		outcome, err := s.compare(ctx, a, b, o.Limit)
		if err != nil {
			return nil, err
		}
		result.Scopes = append(result.Scopes, outcome)
		if result.Verdict != Drift && outcome.Verdict != Identical {
			result.Verdict = outcome.Verdict
		}
	}
	return result, nil
}

// compare returns an error only when the comparison itself broke down.
func (s scope) compare(ctx context.Context, runA, runB run, limit int) (ScopeResult, error) {
	a, b := newSide("A", runA, s), newSide("B", runB, s)
	result := ScopeResult{Scope: s.name}
	err := both(a, b, func(side *side) error { return side.check(ctx) })
	if err == nil {
		rows := maps.Clone(a.rows)
		maps.Copy(rows, b.rows)
		for _, row := range slices.Sorted(maps.Keys(rows)) {
			if err = compareRow(ctx, a, b, row, &result, limit); err != nil {
				break
			}
		}
	}
	if err == nil {
		err = both(a, b, (*side).checkNotEmpty)
	}
	if ctx.Err() != nil {
		return ScopeResult{}, ctx.Err()
	} else if isUnusable(err) {
		return ScopeResult{Scope: s.name, Verdict: Indeterminate, Reason: err.Error()}, nil
	} else if err != nil {
		return ScopeResult{}, fmt.Errorf("comparing %s: %w", s.name, err)
	}

	// A doubt means that records may be lost or borrowed, so neither their
	// absence nor their equality proves anything. A changed one still differs.
	doubts := slices.Concat(a.doubts, b.doubts)
	if results.SameRun(runA.Record, runB.Record) {
		doubts = slices.Insert(doubts, 0, "A and B are one run, or copies of it: run it again and compare with that")
	}
	result.Reason = strings.Join(doubts, "; ")
	switch {
	case len(doubts) > 0 && result.Changed.Count == 0:
		return ScopeResult{Scope: s.name, Verdict: Indeterminate, Reason: result.Reason}, nil
	case result.Changed.Count+result.OnlyInA.Count+result.OnlyInB.Count > 0:
		result.Verdict = Drift
	default:
		result.Verdict = Identical
	}
	result.A, result.B = a.summary(), b.summary()
	return result, nil
}
