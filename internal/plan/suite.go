package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"tierloop/e2e"
	"tierloop/internal/evidence/results"
	"tierloop/internal/fc"
	"tierloop/internal/plan/command"
	"tierloop/internal/plan/trace"
)

// entry is a Go scenario, a command, or the stand-alone row of something deferred.
type entry struct {
	scenario *e2e.Scenario
	command  *command.Scenario
	deferred string // its mitigation
}

// entries lists the suite in report order, and reports everything that is wrong with it.
func (s Suite) entries() ([]entry, error) {
	var entries []entry
	for i := range s.Scenarios {
		entries = append(entries, entry{scenario: &s.Scenarios[i]})
	}
	for i := range s.Commands {
		entries = append(entries, entry{scenario: &s.Commands[i].Scenario, command: &s.Commands[i]})
	}
	for _, e := range entries {
		if e.scenario.Needs.Has(e2e.ClosedLoop) {
			e.scenario.Needs |= e2e.Flying
		}
	}
	var problems []error
	for _, r := range s.Matrix.Requirements {
		for _, id := range r.Scenarios {
			if !slices.ContainsFunc(entries, func(e entry) bool { return e.scenario.ID == id }) {
				problems = append(problems, fmt.Errorf("requirement %s: there is no scenario %q%s", r.ID, id, suggest(id, entries)))
			}
		}
	}
	for i, e := range entries {
		entries[i].scenario = new(*e.scenario)
		entries[i].scenario.TracesTo = s.Matrix.Traces(e.scenario.ID, e.scenario.TracesTo)
	}
	entries = append(entries, deferredEntries(s.Matrix, entries)...)

	known := map[string]string{}
	for _, r := range s.Matrix.Requirements {
		known[strings.ToLower(r.ID)] = r.ID
	}
	// Ids name folders under evidence/, on file systems that ignore case too.
	taken := map[string]string{
		path.Base(results.StackDir(1)):  "the stack's evidence",
		path.Base(results.ManifestFile): "the manifest",
	}
	for _, e := range entries {
		id := strings.ToLower(e.scenario.ID)
		if other, ok := taken[id]; ok {
			problems = append(problems, fmt.Errorf("scenario %q: its id is taken by %s", e.scenario.ID, other))
		} else if err := e.check(known); err != nil {
			problems = append(problems, fmt.Errorf("scenario %q: %w", e.scenario.ID, err))
		}
		taken[id] = "scenario " + e.scenario.ID
	}
	return entries, errors.Join(problems...)
}

func (e entry) check(requirements map[string]string) error {
	s := e.scenario
	if err := results.CheckName("id", s.ID); err != nil {
		return err
	}
	switch {
	case s.Name == "":
		return errors.New("it has no name")
	case s.Run == nil && e.command == nil && e.deferred == "":
		return errors.New("it has no Run function; what cannot be tested yet belongs in the traceability matrix, as deferred")
	case s.Adapter != "" && !slices.Contains(fc.Names(), string(s.Adapter)):
		return fmt.Errorf("its adapter is %q, want %s", s.Adapter, strings.Join(fc.Names(), " or "))
	case s.Budget < 0 || s.Length.Quick < 0 || s.Length.Full < 0:
		return errors.New("its budget and lengths cannot be negative")
	case s.Length.Full > 0 && s.Length.Quick > s.Length.Full:
		return fmt.Errorf("its quick length %s is longer than its full length %s", s.Length.Quick, s.Length.Full)
	}
	for i, id := range s.TracesTo {
		if results.CheckName("requirement", id) != nil {
			return fmt.Errorf("it traces to %q: give each requirement id by itself, as letters, digits, '.', '_' and '-'", id)
		}
		if spelled, ok := requirements[strings.ToLower(id)]; ok && spelled != id {
			return fmt.Errorf("it traces to %s, which the traceability matrix spells %s", id, spelled)
		}
		if slices.Contains(s.TracesTo[:i], id) {
			return fmt.Errorf("it traces to %s twice", id)
		}
	}
	return nil
}

// deferredEntries gives a row to whatever the matrix defers and no scenario stands for.
func deferredEntries(matrix *trace.Matrix, scenarios []entry) []entry {
	traced := map[string]e2e.Need{}
	for _, e := range scenarios {
		for _, id := range e.scenario.TracesTo {
			traced[id] |= e.scenario.Needs
		}
	}
	var entries []entry
	for _, r := range matrix.Requirements {
		s := &e2e.Scenario{ID: r.ID, Name: cmp.Or(r.Text, r.ID), TracesTo: []string{r.ID}}
		needs, hasScenario := traced[r.ID]
		switch {
		case r.Status == results.Deferred && !hasScenario:
		case r.DeferredPart != "" && (r.DeferredPart != trace.Chamber || !needs.Has(e2e.Chamber)):
			s.ID, s.Name = s.ID+"-"+r.DeferredPart, s.Name+" ("+r.DeferredPart+" portion)"
		default:
			continue
		}
		entries = append(entries, entry{scenario: s, deferred: r.Mitigation})
	}
	return entries
}
