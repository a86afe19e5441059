package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"tierloop/internal/audit"
	"tierloop/internal/compose"
	"tierloop/internal/config"
	"tierloop/internal/egress"
	"tierloop/internal/engine"
	"tierloop/internal/exit"
	"tierloop/internal/stack"
	"tierloop/internal/wire"
)

func (a *app) addStackCommands() {
	a.root.AddCommand(cleanCommand(), auditCommand())
	a.internal.AddCommand(&cobra.Command{
		Use:   "hold",
		Short: "Do nothing until stopped, to keep a container's namespaces alive",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { <-cmd.Context().Done() },
	}, &cobra.Command{
		Use:   "egress",
		Short: "Be a listener or the probe of the egress check",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { egress.Serve(cmd.Context(), wire.Pipes(os.Stdin, os.Stdout)) },
	})
}

// imageAge keeps clean away from the image of a run that is just starting.
const imageAge = time.Hour

func cleanCommand() *cobra.Command {
	var dryRun, kept, images bool
	cmd := &cobra.Command{
		Use:   "clean [RUN_ID...]",
		Short: "Remove what dead runs left in Docker",
		Long: `Remove the containers, networks and volumes of runs that are no longer alive.
A live run is never touched, nor is anything that tierloop did not make.`,
		Example: "  tierloop clean\n  tierloop clean --dry-run\n  tierloop clean nightly-42",
		RunE: func(cmd *cobra.Command, runIDs []string) error {
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			eng, err := engine.Connect(ctx)
			if err != nil {
				return err
			}
			defer eng.Close()
			found, err := stack.Find(ctx, eng, runIDs...)
			if err != nil {
				return err
			}
			if len(found) == 0 {
				fmt.Fprintln(out, "no stacks to clean")
			}
			for _, f := range found {
				did := "removed"
				switch {
				case f.Life == stack.Live:
					did = "left alone"
				case f.Life == stack.Kept && !kept:
					did = "left for tierloop down"
				case dryRun:
					did = "would be removed"
				default:
					if err := f.Remove(ctx, eng); err != nil {
						return fmt.Errorf("cannot remove run %s: %w", f.RunID, err)
					}
				}
				fmt.Fprintf(out, "run %s: %s stack, %d resources: %s\n", f.RunID, f.Life, f.Resources, did)
			}
			if !images {
				return nil
			}
			removed, err := stack.RemoveCachedImages(ctx, eng, time.Now().Add(-imageAge))
			for _, name := range removed {
				fmt.Fprintf(out, "image %s: removed\n", name)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would be removed")
	cmd.Flags().BoolVar(&kept, "kept", false, "also remove idle stacks that tierloop up has kept")
	cmd.Flags().BoolVar(&images, "images", false, "also remove tierloop's unused images; the next run makes its own again")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "images")
	return cmd
}

func auditCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "audit COMPOSE_FILE [OVERRIDE_FILE...]",
		Short: "Check that a production stack holds nothing of the harness",
		Long: `Read a production Compose file with its includes, overrides and all its profiles,
and fail on any service or image of the harness, test switch, or TEST ONLY passkey.
Run it with the variables that production has. It needs no Docker engine.`,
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
