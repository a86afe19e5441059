package run

import (
	"context"
	"slices"
	"strings"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/config"
	"tierloop/internal/evidence/results"
	"tierloop/internal/fc"
	"tierloop/internal/plan"
)

// Plan is what a run with this configuration would do. It needs Docker only to list pytest cases.
func Plan(ctx context.Context, cfg *config.Config, scenarios []e2e.Scenario) (*plan.Plan, error) {
	var pytests collectors
	defer pytests.close()
	return makePlan(ctx, cfg, scenarios, &pytests)
}

func makePlan(ctx context.Context, cfg *config.Config, scenarios []e2e.Scenario, pytests *collectors) (*plan.Plan, error) {
	suite, err := plan.LoadSuite(scenarios, cfg.Scenarios, cfg.Traceability)
	if err != nil {
		return nil, err
	}
	if suite.Commands, err = pytests.withCases(ctx, cfg, suite.Commands); err != nil {
		return nil, err
	}
	var ids []string
	for _, s := range suite.Scenarios {
		ids = append(ids, s.ID)
	}
	for _, s := range suite.Commands {
		ids = append(ids, s.ID)
	}

	run := cfg.Run
	selection := plan.Selection{
		Tier: results.Tier1, BuildKind: run.BuildKind, Strategies: run.VIOStrategy, Pattern: run.Pattern,
		EnableChamber: run.EnableChamber, Repeat: run.Repeat, Shard: run.Shard,
	}
	selection.Production, selection.Research = cfg.Strategies()
	for _, v := range cfg.Variants() {
		if v.Run.Clock == results.Stepped && (!v.SteppedSUT() || run.Tier == 2) {
			return nil, exit.Errorf(exit.Usage, "--clock stepped needs Tier-1, no camera.rtsp, and a SUT that takes its time from CLOCK_ADDRESS: say so with sut.clock")
		}
		v.KnowScenarios(ids)
		selection.Variants = append(selection.Variants, plan.Variant{
			Settings: v.Varied(), Duration: v.Run.Duration, Full: v.Run.Full,
			Lacks: func(s *e2e.Scenario, cell results.Cell) string { return lacks(v, s, cell) },
		})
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
func Demands(p *plan.Plan) []config.Demand { return demandsOf(p.Runnable()) }

func demandsOf(items []plan.Item) (demands []config.Demand) {
	for _, item := range items {
		demands = append(demands, config.Demand{ID: item.Scenario.ID, Cell: cellOf(&item), Needs: item.Scenario.Needs})
	}
	return demands
}

func cellOf(item *plan.Item) config.Cell {
	return config.Cell{Adapter: e2e.Adapter(item.Adapter), Strategy: item.Strategy, BuildKind: item.BuildKind}
}

// lacks says what the configuration must have before a scenario can run, or "".
func lacks(cfg *config.Config, s *e2e.Scenario, cell results.Cell) string {
	unset := slices.DeleteFunc(slices.Clone(s.Settings), func(key string) bool {
		return cfg.IsSet(key) || !cfg.OwnSUT() && strings.HasPrefix(key, "sut.fdr.")
	})
	controller, _ := fc.Named(cell.Adapter) // the configuration reports an unknown one
	switch {
	case len(unset) > 0:
		return "not configured: set " + strings.Join(unset, " and ")
	case s.Needs.Has(e2e.ClosedLoop) && cfg.RealData() && cfg.Data.Dir != "" && cfg.World.Map == "":
		return "not configured: a closed loop needs ground to render, so set world.map"
	case s.World.RouteName != "" && cfg.RealData():
		return "only the synthetic world has " + s.World.RouteName + " ground: run with --data synthetic"
	case s.Needs.Has(e2e.Signing) && cfg.FC[cell.Adapter].Unsigned:
		return "fc." + cell.Adapter + ".unsigned declares signing off"
	case s.World.SecondReceiver && !controller.SecondReceiver:
		return controller.Title + " takes no second GPS receiver"
	}
	return ""
}

// onSteppedClock reports whether the scenario, the SUT and the firmware all allow the stepped clock.
func onSteppedClock(cfg *config.Config, item *plan.Item) bool {
	controller, _ := fc.Named(item.Adapter)
	return item.Scenario.Stepped && cfg.Run.Clock != results.Wall && cfg.Run.Tier == 1 && cfg.SteppedSUT() &&
		(controller.Steps || !cfg.RealFC(e2e.Adapter(item.Adapter)) || !item.Scenario.Needs.Has(e2e.FlightController))
}

// wantsQuiet reports whether no other scenario may run beside an item.
func wantsQuiet(cfg *config.Config, item *plan.Item) bool {
	controller, _ := fc.Named(item.Adapter)
	needs := item.Scenario.Needs
	return !onSteppedClock(cfg, item) &&
		(needs.Has(e2e.QuietMachine) || needs.Has(e2e.ClosedLoop) && controller.Spins && cfg.RealFC(e2e.Adapter(item.Adapter)))
}
