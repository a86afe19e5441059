// Package trace owns the traceability matrix: the requirements, how far each can
// be covered, and the mitigation entries that SKIP and XFAIL rows cite.
package trace

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/config/yamlfile"
	"tierloop/internal/evidence/results"
	"tierloop/internal/fc"
)

//go:embed matrix.yaml
var builtIn []byte

// Chamber names both the part of a requirement that needs a thermal chamber
// (as its DeferredPart) and, in capitals, the entry that such rows cite.
const (
	Chamber           = "chamber"
	ChamberMitigation = "CHAMBER"
)

// Matrix is the built-in file, with any of the user's laid over it.
type Matrix struct {
	Version int `yaml:"version"`
	// Replace drops the requirements of earlier files, the built-in one among them.
	Replace      bool          `yaml:"replace"`
	Requirements []Requirement `yaml:"requirements"`
	Mitigations  []Mitigation  `yaml:"mitigations"`
	Exceptions   []Exception   `yaml:"exceptions"`

	replaced map[string]bool // the ids that were dropped, and not given again
}

// Requirement is something that scenarios trace to.
type Requirement struct {
	ID     string         `yaml:"id"`
	Text   string         `yaml:"text"`
	Status results.Status `yaml:"status"` // default: covered
	// DeferredPart names the part of a partial requirement that gets a SKIP row.
	DeferredPart string `yaml:"deferred_part"`
	Mitigation   string `yaml:"mitigation"` // required unless covered
	// RealPictures says that rendered frames alone cannot verify it.
	RealPictures bool `yaml:"real_pictures"`
	// Scenarios trace to it, beside those that say so themselves.
	Scenarios []string `yaml:"scenarios"`
}

// Mitigation says why something is not verified, and what is done instead.
type Mitigation struct {
	ID     string `yaml:"id"`
	Reason string `yaml:"reason"`
	Text   string `yaml:"text"`
}

// Exception declares that a scenario is skipped or expected to fail. PASS
// takes back an exception of an earlier file.
type Exception struct {
	Scenario   string         `yaml:"scenario"`
	Adapter    string         `yaml:"fc_adapter"`   // default: all
	Strategy   string         `yaml:"vio_strategy"` // default: all
	Tier       int            `yaml:"tier"`         // default: both
	Result     results.Result `yaml:"result"`
	Mitigation string         `yaml:"mitigation"`
	// Measurements are the only ones whose failure is expected. Default: any of the scenario's own.
	Measurements []string `yaml:"measurements"`
}

// Load returns the built-in matrix and the user's files as one. An entry
// replaces an earlier file's entry with the same id.
func Load(paths ...string) (*Matrix, error) {
	whole, layer := Matrix{replaced: map[string]bool{}}, Matrix{}
	if err := errors.Join(yamlfile.Decode(builtIn, &layer), whole.add(layer)); err != nil {
		return nil, fmt.Errorf("built-in traceability matrix: %w", err)
	}
	for _, path := range paths {
		layer = Matrix{}
		if err := yamlfile.Read(path, &layer); err != nil {
			return nil, err
		}
		if err := whole.add(layer); err != nil {
			return nil, exit.Errorf(exit.Usage, "%s: %w", path, err)
		}
	}
	return &whole, nil
}

func (m *Matrix) add(layer Matrix) error {
	if layer.Version > 1 {
		return fmt.Errorf("version is %d, and this tierloop reads version 1", layer.Version)
	}
	if layer.Replace {
		for _, r := range m.Requirements {
			m.replaced[r.ID] = true
		}
		m.Requirements = nil
	}
	for _, r := range layer.Requirements {
		delete(m.replaced, r.ID)
	}
	var problems []error
	var err error
	m.Mitigations, err = overlay(m.Mitigations, layer.Mitigations, "mitigation", func(m Mitigation) string { return m.ID })
	problems = append(problems, err)
	m.Requirements, err = overlay(m.Requirements, layer.Requirements, "requirement", func(r Requirement) string { return r.ID })
	problems = append(problems, err)
	m.Exceptions = append(m.Exceptions, layer.Exceptions...)

	for _, entry := range layer.Mitigations {
		if entry.Reason == "" || entry.Text == "" {
			problems = append(problems, fmt.Errorf("mitigation %s needs both a reason and a text", entry.ID))
		}
	}
	for _, r := range layer.Requirements {
		if err := m.checkRequirement(r); err != nil {
			problems = append(problems, fmt.Errorf("requirement %s: %w", r.ID, err))
		}
	}
	for _, e := range layer.Exceptions {
		if err := m.checkException(e); err != nil {
			problems = append(problems, fmt.Errorf("exception for scenario %q: %w", e.Scenario, err))
		}
	}
	return errors.Join(problems...)
}

func overlay[T any](base, layer []T, kind string, id func(T) string) ([]T, error) {
	at := make(map[string]int, len(base))
	for i, entry := range base {
		at[id(entry)] = i
	}
	seen := map[string]bool{}
	for _, entry := range layer {
		if err := results.CheckName(kind+" id", id(entry)); err != nil {
			return base, err
		}
		if seen[id(entry)] {
			return base, fmt.Errorf("%s %s is there twice", kind, id(entry))
		}
		seen[id(entry)] = true
		if i, ok := at[id(entry)]; ok {
			base[i] = entry
		} else {
			base = append(base, entry)
		}
	}
	return base, nil
}

func (m *Matrix) checkRequirement(r Requirement) error {
	if r.DeferredPart != "" && r.Status != results.Partial {
		return errors.New("deferred_part goes with status: partial")
	}
	switch r.Status {
	case "", results.Covered:
		return nil
	case results.Partial, results.Deferred:
		return m.checkCitation(r.Mitigation)
	}
	return fmt.Errorf("status is %q, want covered, partial or deferred", r.Status)
}

func (m *Matrix) checkException(e Exception) error {
	switch adapter := e2e.Adapter(e.Adapter); {
	case e.Scenario == "":
		return errors.New("scenario is missing")
	case adapter != "" && !slices.Contains(fc.Names(), string(adapter)):
		return fmt.Errorf("fc_adapter is %q, want %s", adapter, strings.Join(fc.Names(), " or "))
	case e.Tier < 0 || e.Tier > 2:
		return fmt.Errorf("tier is %d, want 1 or 2", e.Tier)
	case e.Result == results.Pass:
		return nil
	case e.Result != results.Skip && e.Result != results.XFail:
		return fmt.Errorf("result is %q, want SKIP, XFAIL or PASS", e.Result)
	}
	return m.checkCitation(e.Mitigation)
}

func (m *Matrix) checkCitation(id string) error {
	if m.Cite(id) == "" {
		return fmt.Errorf("mitigation is %q, want the id of an entry under mitigations", id)
	}
	return nil
}

// Traces is what a scenario traces to, given what it says itself.
func (m *Matrix) Traces(scenario string, own []string) []string {
	ids := slices.DeleteFunc(slices.Clone(own), func(id string) bool { return m.replaced[id] })
	for _, r := range m.Requirements {
		if slices.Contains(r.Scenarios, scenario) && !slices.Contains(ids, r.ID) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// Cite is the message of a row that rests on a mitigation entry.
func (m *Matrix) Cite(id string) string {
	i := slices.IndexFunc(m.Mitigations, func(entry Mitigation) bool { return entry.ID == id })
	if i < 0 {
		return ""
	}
	entry := m.Mitigations[i]
	return fmt.Sprintf("%s — see traceability matrix, mitigation %s: %s", entry.Reason, entry.ID, entry.Text)
}

// Covers reports whether the exception is about that cell on that tier.
func (e Exception) Covers(cell results.Cell, tier results.Tier) bool {
	return (e.Tier == 0 || (e.Tier == 2) == (tier == results.Tier2)) &&
		(e.Adapter == "" || e.Adapter == cell.Adapter) && (e.Strategy == "" || e.Strategy == cell.Strategy)
}

// Stored returns the requirements as a run's stream keeps them.
func (m *Matrix) Stored() []results.Requirement {
	stored := make([]results.Requirement, len(m.Requirements))
	for i, r := range m.Requirements {
		stored[i] = results.Requirement{
			ID: r.ID, Text: r.Text, Status: cmp.Or(r.Status, results.Covered), Mitigation: m.Cite(r.Mitigation), RealPictures: r.RealPictures,
		}
	}
	return stored
}
