package run

import (
	"context"
	"os"
	"path"
	"time"

	"tierloop/internal/evidence/results"
	"tierloop/internal/plan"
	"tierloop/internal/run/judge"
)

// guest is a scenario that watches another's flight, for a row of its own.
type guest struct {
	item    *plan.Item
	row     results.Row
	outcome judge.Outcome
}

func (g *guest) run(ctx context.Context, a *attempt) {
	if err := os.MkdirAll(a.dirOf(g.item), 0o755); err != nil || ctx.Err() != nil {
		a.harnessFailed(err)
		return
	}
	g.row.StartedAt = time.Now()
	p := a.newProcess(a.session.listenFor(g.item, &g.outcome), a.stack.spawn)
	p.run(ctx)
	p.close()
	g.row.ExecutionMS = time.Since(g.row.StartedAt).Milliseconds()
}

func (g *guest) judge(a *attempt) results.Row {
	if g.row.StartedAt.IsZero() {
		g.row.StartedAt = time.Now()
	}
	shared, _ := os.ReadDir(a.dir) // a row that has no folder says why
	for _, entry := range shared {
		if name := entry.Name(); name != results.ScenarioLog && name != results.AttachmentsDir {
			g.row.Evidence = append(g.row.Evidence, path.Join(a.item.Dir(), name))
		}
	}
	g.outcome.Inherit(&a.outcome, a.limits(g.item))
	return g.outcome.Scenario(a.describe(g.row), a.rules(g.item))
}
