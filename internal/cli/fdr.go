package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"tierloop/internal/fdrcsv"
)

func convertFDRCommand() *cobra.Command {
	var kind string
	cmd := &cobra.Command{
		Use:   "fdr PATH",
		Short: "Print an FDR folder, or one of its segments, as CSV",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			warn := func(err error) { fmt.Fprintln(cmd.ErrOrStderr(), "tierloop: left out:", err) }
			return fdrcsv.Convert(cmd.Context(), cmd.OutOrStdout(), args[0], kind, warn)
		},
	}
	cmd.Flags().StringVar(&kind, "kind", "", "Print only records of this `kind`, with a column for each payload field")
	return cmd
}
