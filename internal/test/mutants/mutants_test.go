package mutants

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tierloop/e2e"
	"tierloop/e2e/tests"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan/trace"
	"tierloop/internal/service/placeholder"
	"tierloop/internal/test/testenv"
)

// notOfTheSUT are the Tier-1 scenarios that no defect of a SUT's can fail.
var notOfTheSUT = []string{
	"SMOKE-02", "FT-P-15", "NFT-SEC-02", "NFT-SEC-05", // they judge the service, the tile cache and the network
	"FT-P-19-scene-change", // it fails on the sound placeholder, as expected
}

// ofTheHarness are the defects that try the harness's own guards, in its acceptance tests.
var ofTheHarness = []string{"leak-passkey", "hostile-fdr", "flood-log", "ignore-sigterm", "hog-memory", "exhaust-memory"}

func has(rows []Row, change string) bool {
	return slices.ContainsFunc(rows, func(r Row) bool { return r.Change == change })
}

func TestTheTablesAreComplete(t *testing.T) {
	for name := range placeholder.Defects() {
		if !has(Wrong(), name) && !slices.Contains(ofTheHarness, name) {
			t.Errorf("no scenario is named to catch %s", name)
		}
	}
	for name := range placeholder.Variations() {
		if !has(Sound(), name) {
			t.Errorf("%s is not among the sound SUTs", name)
		}
	}
	for _, s := range tests.All() {
		catches := slices.ContainsFunc(Wrong(), func(r Row) bool { return r.Scenario == s.ID })
		if !catches && !s.Needs.Has(e2e.Bench) && !slices.Contains(notOfTheSUT, s.ID) {
			t.Errorf("no wrong SUT shows that %s can fail", s.ID)
		}
	}
}

func TestEveryRequirementHasAScenario(t *testing.T) {
	for _, r := range testenv.Must(trace.Load()).Requirements {
		traced := slices.ContainsFunc(tests.All(), func(s e2e.Scenario) bool { return slices.Contains(s.TracesTo, r.ID) })
		if !traced && r.Status != results.Deferred {
			t.Errorf("no scenario traces to %s", r.ID)
		}
	}
}

func TestTheManualHasEveryScenarioAndTheScore(t *testing.T) {
	page := string(testenv.Must(os.ReadFile(filepath.Join(testenv.Root(t), "docs", "suite.md"))))
	all, quick := map[string]bool{}, map[string]bool{}
	for _, r := range Wrong() {
		if all[r.Change] = true; !strings.HasPrefix(r.Setting, "run.duration") {
			quick[r.Change] = true
		}
	}
	wanted := []string{fmt.Sprintf("%d of %d wrong SUTs", len(quick), len(all)), fmt.Sprintf("all %d sound", len(Sound()))}
	for _, s := range tests.All() {
		wanted = append(wanted, "| "+s.ID+" |")
	}
	for _, want := range wanted {
		if !strings.Contains(page, want) {
			t.Errorf("docs/suite.md lacks %q", want)
		}
	}
}
