package plan

import (
	"cmp"
	"slices"
	"time"

	"tierloop/internal/evidence/results"
)

// setUp is roughly what any scenario costs besides its length.
const setUp = time.Second

func (it *Item) cost() time.Duration {
	switch {
	case it.SkipReason != "":
		return 0
	case it.Command != nil && !it.Command.Pytest:
		return setUp + it.Budget/2 // its budget is all that a manifest tells
	}
	return setUp + it.Length
}

// longestFirst returns positions in items. Ties keep the plan's order.
func longestFirst(items []Item) []int {
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(items[b].cost(), items[a].cost()), a-b) })
	return order
}

// shard deals the items, longest first, to whichever shard has the least so far,
// and keeps those of s. It depends on nothing but the plan, so machines agree.
func shard(items []Item, s results.Shard) []Item {
	if s.Count < 2 {
		return items
	}
	loads := make([]time.Duration, min(s.Count, len(items)))
	owner := make([]int, len(items))
	for _, i := range longestFirst(items) {
		least := slices.Index(loads, slices.Min(loads))
		loads[least] += items[i].cost()
		owner[i] = least + 1
	}
	return slices.DeleteFunc(items, func(it Item) bool { return owner[it.Index] != s.Index })
}
