package run

import (
	"math/rand/v2"
	"slices"
	"testing"

	"tierloop/e2e/tests"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/mutants"
	"tierloop/internal/test/testenv"
)

// sample is a few rows that are on the stepped clock.
func sample(rows []mutants.Row, count int) []mutants.Row {
	rows = slices.DeleteFunc(rows, func(r mutants.Row) bool { return !r.Stepped() })
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows[:count]
}

// runStarter runs the starter scenarios that match a pattern, and returns the rows that were not skipped.
func runStarter(t *testing.T, pattern string, sut mutants.Row) []results.Row {
	t.Helper()
	rows, _ := runLocally(t, tests.All(), append(sut.Cell(), "sut.defects="+sut.Change, "run.pattern="+pattern, "report.pictures=false")...)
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

// The acceptance tests of make test-full run the whole table.
func TestTheSuiteFailsWrongSUTs(t *testing.T) {
	for _, wrong := range sample(mutants.Wrong(), 5) {
		t.Run(wrong.Scenario+"/"+wrong.Change, func(t *testing.T) {
			t.Parallel()
			want(t, runStarter(t, wrong.Scenario, wrong)[0], results.Fail, wrong.Says)
		})
	}
}

// In make test-full each meets the whole suite, but for the egress scenarios, which need containers.
func TestTheSuitePassesSoundSUTs(t *testing.T) {
	table := sample(mutants.Sound(), 2)
	if testenv.Full() {
		table = mutants.Sound()
	}
	for _, sound := range table {
		if testenv.Full() {
			sound.Scenario = "not NFT-SEC-02 and not NFT-SEC-05"
		}
		t.Run(sound.Change, func(t *testing.T) {
			t.Parallel()
			for _, row := range runStarter(t, sound.Scenario, sound) {
				if row.Result != results.XFail {
					want(t, row, results.Pass)
				}
			}
		})
	}
}
