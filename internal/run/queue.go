package run

import (
	"slices"
	"sync"

	"tierloop/internal/plan"
)

// queue hands items to lanes in order. A lane claims the item after its
// current one, so that it can prepare for it, and an idle lane takes over a
// claim rather than let the run end late.
type queue struct {
	mu    sync.Mutex
	items []claim
}

type claim struct {
	item *plan.Item
	by   *lane
}

func newQueue(items []plan.Item) *queue {
	q := &queue{}
	for i := range items {
		q.items = append(q.items, claim{item: &items[i]})
	}
	return q
}

// take returns l's next item, or nil when there is none.
func (q *queue) take(l *lane) *plan.Item {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.items) == 0 {
		return nil
	}
	i := q.claimedBy(l)
	if i < 0 {
		i = max(q.claimedBy(nil), 0)
	}
	item := q.items[i].item
	q.items = slices.Delete(q.items, i, i+1)
	return item
}

// claim returns the item that l will most likely take next, or nil.
func (q *queue) claim(l *lane) *plan.Item {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := q.claimedBy(nil)
	if i < 0 {
		return nil
	}
	q.items[i].by = l
	return q.items[i].item
}

func (q *queue) claimedBy(l *lane) int {
	return slices.IndexFunc(q.items, func(c claim) bool { return c.by == l })
}

// giveBack returns an item that its lane could not run.
func (q *queue) giveBack(item *plan.Item) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = slices.Insert(q.items, 0, claim{item: item})
}
