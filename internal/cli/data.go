package cli

import (
	"github.com/spf13/cobra"

	"tierloop/internal/config"
)

func (a *app) addDataCommands() {
	fixtures := group("fixture", "Build test data")
	fixtures.AddCommand(fixtureBuildCommand())
	a.root.AddCommand(fixtures, compareCommand())
	a.convert.AddCommand(convertFDRCommand())
}

// loadWithShorthands loads the configuration, taking each of a command's own
// flags in keys as a --set of its key.
func loadWithShorthands(cmd *cobra.Command, flags *config.Flags, keys map[string]string) (*config.Config, error) {
	set := cmd.Flags()
	for flag, key := range keys {
		if set.Changed(flag) {
			if err := set.Set("set", key+"="+set.Lookup(flag).Value.String()); err != nil {
				return nil, err
			}
		}
	}
	return flags.Load()
}
