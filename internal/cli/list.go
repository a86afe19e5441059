package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"tierloop/internal/base/text"
	"tierloop/internal/config"
	"tierloop/internal/evidence/results"
	"tierloop/internal/run"
)

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "Show what run would do with the same flags",
		Example: "  tierloop list -k NFT-SEC\n  tierloop list --build-kind research --json",
		Args:    cobra.NoArgs,
	}
	flags := config.AddFlags(cmd.Flags())
	asJSON := cmd.Flags().Bool("json", false, "Print an array of objects.")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := flags.Load()
		if err != nil {
			return err
		}
		p, err := run.Plan(cmd.Context(), cfg, a.scenarios)
		if err != nil {
			return err
		}
		if *asJSON {
			type line struct {
				results.Planned
				SkipReason string `json:"skip_reason"` // present even when empty
			}
			lines := make([]line, len(p.Items))
			for i, item := range p.Items {
				lines[i] = line{item.Planned, item.SkipReason}
			}
			return json.NewEncoder(cmd.OutOrStdout()).Encode(lines)
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		for _, item := range p.Items {
			what := item.TestName
			if item.SkipReason != "" {
				what = "SKIP: " + item.SkipReason
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", item.TestID, item.Cell, item.Tier, text.Line(cmp.Or(what, "-")))
		}
		return table.Flush()
	}
	return cmd
}
