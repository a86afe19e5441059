package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"tierloop/e2e/mavlink"
	"tierloop/internal/base/exit"
	"tierloop/internal/config"
	"tierloop/internal/fc"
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
	_, err := fc.Named(args[0])
	return err
}

// adapterChoice is for a usage line: "ardupilot|inav".
func adapterChoice() string { return strings.Join(fc.Names(), "|") }
