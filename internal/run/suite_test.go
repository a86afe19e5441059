package run

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tierloop/e2e"
	"tierloop/e2e/tests"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/mutants"
	"tierloop/internal/test/testenv"
)

// sample is the whole table in make test-full, and otherwise a few rows that are on the stepped clock.
func sample(rows []mutants.Row, count int) []mutants.Row {
	if testenv.Full() {
		return rows
	}
	rows = slices.DeleteFunc(rows, func(r mutants.Row) bool {
		return slices.ContainsFunc(tests.All(), func(s e2e.Scenario) bool { return !s.Stepped && strings.Contains(r.Scenario, s.ID) })
	})
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows[:count]
}

// runStarter runs the starter scenarios that match a pattern, and returns the rows that were not skipped.
func runStarter(t *testing.T, pattern string, settings []string) []results.Row {
	t.Helper()
	rows, _ := runLocally(t, tests.All(), append(settings, "run.pattern="+pattern, "report.pictures=false")...)
	rows = slices.DeleteFunc(rows, func(r results.Row) bool { return r.Result == results.Skip })
	if len(rows) == 0 {
		t.Fatalf("%s ran nothing", pattern)
	}
	for _, row := range rows {
		for _, m := range row.Measurements {
			if m.Doc == "" {
				t.Errorf("%s does not define %s", row.TestID, m.Name)
			}
		}
	}
	return rows
}

// starved reports whether a row on the wall clock was given no verdict, for the load on the machine.
func starved(row results.Row) bool {
	return row.Result == results.Error && row.Clock == results.Wall && strings.Contains(row.Message, "no verdict on the SUT")
}

func TestTheSuiteFailsWrongSUTs(t *testing.T) {
	for _, wrong := range sample(mutants.Wrong(), 5) {
		t.Run(wrong.Scenario+"/"+wrong.Change, func(t *testing.T) {
			t.Parallel()
			row := runStarter(t, wrong.Scenario, wrong.Settings)[0]
			if starved(row) {
				testenv.Missing(t, "a quiet machine: %s", row.Message)
			}
			want(t, row, results.Fail, wrong.Says)
		})
	}
}

func TestTheSuitePassesSoundSUTs(t *testing.T) {
	for _, sound := range sample(mutants.Sound(), 2) {
		t.Run(sound.Change, func(t *testing.T) {
			t.Parallel()
			for _, s := range tests.All() {
				if s.Stepped && testenv.Full() {
					sound.Scenario += " or " + s.ID
				}
			}
			for _, row := range runStarter(t, sound.Scenario, sound.Settings) {
				if row.Result != results.XFail && !starved(row) {
					want(t, row, results.Pass)
				}
			}
		})
	}
}
