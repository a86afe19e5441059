package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"tierloop/internal/bench"
	"tierloop/internal/config"
)

func enrollCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "enroll HOST",
		Short: "Mark a board as a test bench, once",
		Long: "Mark a board as a test bench, once. Runs feed its SUT false positions, so never enroll a board in an aircraft.\n" +
			"HOST is the board as ssh names it, or localhost. To undo this, remove " + bench.Enrolment + " there.",
		Args: cobra.ExactArgs(1),
	}
	flags := config.AddFileFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := flags.Load()
		if err != nil {
			return err
		}
		if err := bench.Enroll(cmd.Context(), args[0], c.Bench.SSHConfig); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s is enrolled. Check it with: TIER2_HOST=%[1]s tierloop doctor --tier 2\n", args[0])
		return nil
	}
	return cmd
}
