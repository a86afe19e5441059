package run

import (
	"tierloop/e2e"
	"tierloop/internal/config"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan"
)

// Plan is what a run with this configuration would do. It needs no Docker.
func Plan(cfg *config.Config, scenarios []e2e.Scenario) (*plan.Plan, error) {
	suite, err := plan.LoadSuite(scenarios, cfg.Scenarios, cfg.Traceability)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, s := range suite.Scenarios {
		ids = append(ids, s.ID)
	}
	for _, s := range suite.Commands {
		ids = append(ids, s.ID)
	}
	cfg.KnowScenarios(ids)

	run := cfg.Run
	selection := plan.Selection{
		Tier: results.Tier1, BuildKind: run.BuildKind, Strategies: run.VIOStrategy, Pattern: run.Pattern,
		EnableChamber: run.EnableChamber, Repeat: run.Repeat, Shard: run.Shard,
	}
	selection.Production, selection.Research = cfg.Strategies()
	for _, v := range cfg.Variants() {
		selection.Variants = append(selection.Variants, plan.Variant{Settings: v.Varied(), Duration: v.Run.Duration, Full: v.Run.Full})
	}
	if run.LastFailed {
		if selection.Only, err = lastFailed(run.ResultsDir); err != nil {
			return nil, err
		}
	}
	if run.Tier == 2 {
		selection.Tier = results.Tier2
	}
	for _, adapter := range run.FCAdapter {
		selection.Adapters = append(selection.Adapters, string(adapter))
	}
	return plan.Make(suite, selection)
}

// Demands lists what the plan's rows depend on.
func Demands(p *plan.Plan) []config.Demand {
	var demands []config.Demand
	for _, item := range p.Runnable() {
		demands = append(demands, config.Demand{ID: item.TestID, Cell: cellOf(&item), Needs: item.Scenario.Needs})
	}
	return demands
}

func cellOf(item *plan.Item) config.Cell {
	return config.Cell{Adapter: e2e.Adapter(item.Adapter), Strategy: item.Strategy, BuildKind: item.BuildKind}
}
