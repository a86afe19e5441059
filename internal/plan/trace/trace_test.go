package trace_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan/trace"
)

func load(t *testing.T, content string) (*trace.Matrix, error) {
	path := filepath.Join(t.TempDir(), "matrix.yaml")
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return trace.Load(path)
}

func TestUserFileAddsAndReplaces(t *testing.T) {
	m, err := load(t, "\ufeffrequirements:\r\n- {id: AC-7.1, text: now tested}\r\n- {id: OURS-1, text: ours, status: deferred, mitigation: LATER}\r\n"+
		"mitigations:\r\n- {id: LATER, reason: OURS-1 deferred, text: needs the gimbal}\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []results.Requirement{
		{ID: "AC-7.1", Text: "now tested", Status: results.Covered},
		{ID: "OURS-1", Text: "ours", Status: results.Deferred, Mitigation: "OURS-1 deferred — see traceability matrix, mitigation LATER: needs the gimbal"},
	} {
		if got := slices.DeleteFunc(m.Stored(), func(r results.Requirement) bool { return r.ID != want.ID }); !slices.Equal(got, []results.Requirement{want}) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	for content, want := range map[string]string{
		"":                                             "empty",
		"requirements:\n\t- id: A":                     "with a tab",
		"requirements:\n- id:\u00a0A\n  text: B":       "no-break space",
		"version: 2":                                   "version is 2",
		"requirments: []":                              "requirments",
		"version: 1\n---\nversion: 1":                  "second document",
		"requirements: [{id: A}, {id: A}]":             "twice",
		"requirements: [{id: ../A}]":                   "../A",
		"requirements: [{id: A, status: later}]":       `"later"`,
		"requirements: [{id: A, status: deferred}]":    "want the id of an entry",
		"requirements: [{id: A, deferred_part: rain}]": "status: partial",
		"mitigations: [{id: M}]":                       "reason and a text",
		"exceptions: [{scenario: S, result: SKIP}]":    "want the id of an entry",
		"exceptions: [{scenario: S, result: FAIL, mitigation: CHAMBER}]": "want SKIP",
		"exceptions: [{scenario: S, fc_adapter: px4, result: PASS}]":     "px4",
	} {
		if _, err := load(t, content); exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "matrix.yaml") {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}
