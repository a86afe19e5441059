package config

import (
	"maps"
	"slices"
)

// SUTVariables names the variables that Launch may set in every cell.
func (c *Config) SUTVariables() []string {
	names := slices.Collect(maps.Keys(c.contractEnv(Cell{}, Addresses{})))
	names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(c.SUT.Env)), maps.Keys(c.SUT.Secrets))
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
