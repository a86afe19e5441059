package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"tierloop/internal/base/text"
	"tierloop/internal/config"
	"tierloop/internal/run"
)

func (a *app) configCommand() *cobra.Command {
	return group("config", "Show the configuration", explainCommand(), a.templateCommand(), &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of tierloop.yaml",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(config.Schema())
			return err
		},
	})
}

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "explain", Short: "Print every key with its value, type and origin", Args: cobra.NoArgs}
	flags := config.AddFlags(cmd.Flags())
	asJSON := cmd.Flags().Bool("json", false, "Print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := flags.Load()
		if err != nil {
			return err
		}
		for _, warning := range cfg.Warnings() {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
		}
		if *asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(cfg.Explain())
		}
		out := bufio.NewWriter(cmd.OutOrStdout()) // tabwriter writes a cell at a time
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "KEY\tTYPE\tORIGIN\tVALUE")
		for _, entry := range cfg.Explain() {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", text.Line(entry.Key), entry.Type, text.Line(entry.Origin), text.Line(entry.Value))
		}
		return errors.Join(table.Flush(), out.Flush())
	}
	return cmd
}

func (a *app) templateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "template", Short: "Print the keys that the selected scenarios need", Args: cobra.NoArgs}
	flags := config.AddFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := flags.Load()
		if err != nil {
			return err
		}
		plan, err := run.Plan(cmd.Context(), cfg, a.scenarios)
		if err != nil {
			return err
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), cfg.Template(run.Demands(plan)))
		return err
	}
	return cmd
}
