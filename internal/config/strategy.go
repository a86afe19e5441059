package config

import (
	"maps"
	"slices"
	"strings"

	"tierloop/internal/base/text"
	"tierloop/internal/plan"
)

// Strategies names the SUT's strategies: those of every build, and those that only a research build has.
func (c *Config) Strategies() (production, research []string) {
	if len(c.SUT.Strategies) > 0 {
		return c.SUT.Strategies, c.SUT.ResearchStrategies
	}
	if !c.IsSet("sut.research_strategies") {
		return plan.DefaultStrategies, plan.DefaultResearchStrategies
	}
	return plan.DefaultStrategies, c.SUT.ResearchStrategies
}

// validateStrategies checks the names that depend on them: the run's, and the keys of sut.cells.
func (c *Config) validateStrategies() {
	production, research := c.Strategies()
	strategies, adapters, kinds := slices.Concat(production, research), keyAt("run.fc_adapter").choices(), keyAt("run.build_kind").choices()
	for i, name := range strategies {
		if slices.ContainsFunc(slices.Concat(strategies[:i], adapters, kinds), func(other string) bool { return strings.EqualFold(name, other) }) {
			c.refuse("sut.strategies", "%s is the name of another strategy, an adapter or a build kind", name)
		}
	}
	for _, name := range c.Run.VIOStrategy {
		if !slices.Contains(strategies, name) {
			c.refuse("run.vio_strategy", "want %s, got %q: sut.strategies names your own", alternatives(strategies), name)
		}
	}
	all := slices.Concat(adapters, strategies, kinds)
	for _, name := range slices.Sorted(maps.Keys(c.SUT.Cells)) {
		axes := [][]string{adapters, strategies, kinds}
		for part := range strings.SplitSeq(name, "/") {
			axis := slices.IndexFunc(axes, func(values []string) bool { return slices.Contains(values, part) })
			if !slices.Contains(all, part) {
				c.refuse("sut.cells."+name, "%q is no adapter, strategy or build kind: did you mean %s?", part, text.Nearest(part, all, 1)[0])
			} else if axis < 0 {
				c.refuse("sut.cells."+name, "matches no cell: name at most one adapter, one strategy and one build kind")
			} else {
				axes[axis] = nil
			}
		}
	}
}
