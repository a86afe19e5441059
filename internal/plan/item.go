package plan

import (
	"time"

	"tierloop/e2e"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan/command"
)

// Item is a planned line, with what it takes to run it. One with a SkipReason
// is not run: the report gives it its row.
type Item struct {
	results.Planned
	Scenario *e2e.Scenario     // never nil
	Command  *command.Scenario // nil unless it is a command scenario

	Variant int // its position in Selection.Variants

	Length time.Duration // for T.Length
	Budget time.Duration // the whole time allowed, Length included
	// ExpectedFailure is the matrix's citation, on a line that is expected to fail.
	ExpectedFailure string
}

// Row starts the item's row, which says so if the scenario is shortened.
func (it Item) Row() results.Row {
	return results.Row{Planned: it.Planned, Shortened: results.Shorten(it.Length, it.Scenario.Length.Full)}
}
