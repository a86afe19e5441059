package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/stack"
)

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
