package cli

import "github.com/spf13/cobra"

func regressCommand() *cobra.Command {
	return group("regress", "Say whether a run got worse than its baselines")
}
