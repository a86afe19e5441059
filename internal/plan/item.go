package plan

import (
	"reflect"
	"slices"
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
	ExpectedOn      []string // the measurements that are to fail, if the matrix names any

	// Guests watch this item's flight, each for a row of its own; see Share.
	Guests []Item
}

// Row starts the item's row, which says so if the scenario is shortened.
func (it Item) Row() results.Row {
	return results.Row{Planned: it.Planned, Shortened: results.Shorten(it.Length, it.Scenario.Length.Full)}
}

// Share lets the items that only watch a flight, and that alike puts in one group, share one.
// The first of each group flies it, with the needs of all and for the longest length.
func Share(items []Item, alike func(a, b *Item) bool) (shared []Item) {
	for _, item := range items {
		i := -1
		if item.Scenario.Watches {
			i = slices.IndexFunc(shared, func(host Item) bool {
				return host.Scenario.Watches && host.Cell == item.Cell && host.Repeat == item.Repeat &&
					host.Variant == item.Variant && reflect.DeepEqual(host.Scenario.World, item.Scenario.World) && alike(&host, &item)
			})
		}
		if i < 0 {
			shared = append(shared, item)
			continue
		}
		host := &shared[i]
		joint := *host.Scenario
		joint.Needs |= item.Scenario.Needs
		host.Scenario, host.Guests = &joint, append(host.Guests, item)
		host.Length, host.Budget = max(host.Length, item.Length), max(host.Budget, item.Budget)
	}
	return shared
}
