package cli

import (
	"os"

	"github.com/spf13/cobra"

	"tierloop/internal/base/exit"
	"tierloop/internal/config"
	"tierloop/internal/docker/audit"
	"tierloop/internal/docker/compose"
)

func auditCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "audit COMPOSE_FILE [OVERRIDE_FILE...]",
		Short: "Check that a production stack holds nothing of the harness",
		Long: `Read a production Compose file with its includes, overrides and all its profiles,
and fail on any service or image of the harness, test switch, or TEST ONLY passkey.
Run it with the variables that production has: one that is not set is listed as not read.
It needs no Docker engine.`,
		Example: "  tierloop audit deploy/compose.yaml\n  tierloop audit compose.yaml compose.prod.yaml",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			cfg, _ := config.Load(config.Source{Environ: os.Environ()}) // only its resolver is needed, which a faulty test configuration has too
			report, err := audit.Stack(cmd.Context(), compose.Source{Files: files, Substitute: cfg.Substitute})
			if err != nil {
				return err
			}
			report.Print(cmd.OutOrStdout())
			return exit.Silently(report.Code())
		},
	}
}
