package results

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tierloop/internal/base/exit"
)

// Record is all that a stream says about a run.
type Record struct {
	Run  Run
	Plan Plan
	Rows []Row // in plan order, once Sort or Read has run
}

// Sort puts the rows in plan order. The cases of one line keep theirs.
func (r *Record) Sort() {
	slices.SortStableFunc(r.Rows, func(a, b Row) int { return cmp.Compare(a.Index, b.Index) })
}

// Pending lists the planned lines that have no row.
func (r *Record) Pending() []Planned {
	ended := make(map[int]bool, len(r.Rows))
	for i := range r.Rows {
		ended[r.Rows[i].Index] = true
	}
	var pending []Planned
	for _, line := range r.Plan.Lines {
		if !ended[line.Index] {
			pending = append(pending, line)
		}
	}
	return pending
}

// Counts tallies the rows by result.
func (r *Record) Counts() map[Result]int {
	counts := map[Result]int{}
	for i := range r.Rows {
		counts[r.Rows[i].Result]++
	}
	return counts
}

// StandIns names every stand-in that any row used.
func (r *Record) StandIns() []string {
	var names []string
	for i := range r.Rows {
		for _, name := range r.Rows[i].StandIns {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// Verdict gives the run's exit code, and the reason for it in a few words.
func (r *Record) Verdict() (exit.Code, string) {
	counts, run := r.Counts(), r.Run
	switch {
	case run.State == Interrupted:
		return exit.Interrupted, "the run was interrupted"
	case counts[Fail] > 0:
		return exit.Failed, "a scenario failed"
	case run.Scan != nil && run.Scan.Outcome != ScanClean && len(run.Scan.Findings) > 0:
		return exit.Failed, "a secret leaked into the evidence"
	case run.State != Complete || len(r.Pending()) > 0:
		return exit.NoVerdict, "the run is incomplete"
	case counts[Error] > 0 || len(run.Problems) > 0:
		return exit.NoVerdict, "the environment or the harness failed"
	case run.Scan != nil && run.Scan.Outcome != ScanClean:
		return exit.NoVerdict, "the evidence could not be scanned for secrets"
	case run.RequireVerified && run.Shard.Count < 2 && len(r.Unverified()) > 0: // for shards, the merge applies it
		return exit.NoVerdict, "not every requirement is verified"
	case counts[Pass] > 0:
		return exit.Verified, "every scenario that ran gave its expected result"
	case run.Shard.Count > 1:
		// Other shards may hold the passes, so the merge applies the rule below.
		return exit.Verified, "nothing failed in this shard"
	}
	return exit.NoVerdict, "nothing was verified"
}

// Flake is a scenario whose repeats in one cell did not all agree.
type Flake struct {
	ID string `json:"test_id"`
	Cell
	Passed int `json:"passed"`
	Runs   int `json:"runs"`
}

// Flaky lists, in plan order, the scenarios that both passed and failed. An
// ERROR counts as neither: it says nothing about the scenario.
func (r *Record) Flaky() []Flake {
	var all []Flake
	at := map[Flake]int{}
	for i := range r.Rows {
		row := &r.Rows[i]
		if row.Repeat == 0 || row.Result == Error || row.Result == Skip {
			continue
		}
		key := Flake{ID: row.ID(), Cell: row.Cell}
		if _, seen := at[key]; !seen {
			at[key] = len(all)
			all = append(all, key)
		}
		all[at[key]].Runs++
		if row.Result != Fail {
			all[at[key]].Passed++
		}
	}
	return slices.DeleteFunc(all, func(f Flake) bool { return f.Passed == 0 || f.Passed == f.Runs })
}

// Caveat limits what a run's passes mean.
type Caveat struct{ Kind, Text string }

// Caveats lists what a reader must know before trusting the run's passes.
func (r *Record) Caveats() []Caveat {
	var caveats []Caveat
	standIns := r.StandIns()
	if len(standIns) > 0 {
		meaning := "rows that used them do not verify the real system"
		if slices.Contains(standIns, PlaceholderSUT) {
			meaning = "this run tests the harness, not a real SUT"
		}
		caveats = append(caveats, Caveat{"stand-in", strings.Join(standIns, ", ") + "; " + meaning})
	}
	shortened, overridden := 0, 0
	for i := range r.Rows {
		if r.Rows[i].Shortened != nil {
			shortened++
		}
		if slices.ContainsFunc(r.Rows[i].Measurements, func(m Measurement) bool { return m.Default != nil }) {
			overridden++
		}
	}
	if shortened > 0 {
		caveats = append(caveats, Caveat{"shortened", fmt.Sprintf("%d of the rows ran for less than the specified length; --full runs all of it", shortened)})
	}
	if overridden > 0 {
		caveats = append(caveats, Caveat{"limits", fmt.Sprintf("%d of the rows were judged by limits from the configuration", overridden)})
	}
	var unconfirmed []string
	for _, cell := range slices.Sorted(maps.Keys(r.Run.CellsConfirmed)) {
		if !r.Run.CellsConfirmed[cell] {
			unconfirmed = append(unconfirmed, cell)
		}
	}
	if len(unconfirmed) > 0 && !slices.Contains(standIns, PlaceholderSUT) {
		caveats = append(caveats, Caveat{"unconfirmed", "nothing shows that the SUT ran the strategy that it was asked for in " +
			strings.Join(unconfirmed, ", ") + "; sut.fdr.strategy_field checks it"})
	}
	return caveats
}
