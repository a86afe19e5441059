package run

import (
	"cmp"

	"tierloop/internal/config"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan"
	"tierloop/internal/run/judge"
)

// rules returns what the plan and the configuration say about an item.
func (s shared) rules(item *plan.Item) judge.Rules {
	return judge.Rules{Limits: limitsOf(s.cfg.Limits[item.Scenario.ID]), ExpectedFailure: item.ExpectedFailure, ExpectedOn: item.ExpectedOn}
}

// limits returns the user's limits for an item: its own, over those for all scenarios.
func (s shared) limits(item *plan.Item) map[string]results.Limit {
	return limitsOf(s.cfg.Limits[config.AllScenarios], s.cfg.Limits[item.Scenario.ID])
}

func limitsOf(layers ...map[string]config.Limit) map[string]results.Limit {
	limits := map[string]results.Limit{}
	for _, layer := range layers {
		for name, limit := range layer {
			below := limits[name]
			limits[name] = results.Limit{Min: cmp.Or((*results.Number)(limit.Min), below.Min), Max: cmp.Or((*results.Number)(limit.Max), below.Max)}
		}
	}
	return limits
}
