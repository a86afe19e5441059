package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"tierloop/e2e"
	"tierloop/e2e/mavlink"
	"tierloop/internal/base/exit"
	"tierloop/internal/config"
)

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

// addPasskeyFlag adds --passkey-file. The function that it returns reads the
// key, which is nil when no file is named.
func addPasskeyFlag(cmd *cobra.Command, purpose string) func() (*mavlink.Key, error) {
	const variable = "MAVLINK_SIGNING_PASSKEY_FILE"
	path := cmd.Flags().String("passkey-file", "", purpose+" with the key in `FILE` (default $"+variable+")")
	return func() (*mavlink.Key, error) {
		file := cmp.Or(*path, os.Getenv(variable))
		if file == "" {
			return nil, nil
		}
		key, err := mavlink.ReadKey(file)
		return &key, exit.With(exit.Usage, err)
	}
}

func adapterArgument(_ *cobra.Command, args []string) error {
	if adapter := e2e.Adapter(args[0]); adapter != e2e.ArduPilot && adapter != e2e.INav {
		return fmt.Errorf("no flight controller %q, want %s or %s", args[0], e2e.ArduPilot, e2e.INav)
	}
	return nil
}
