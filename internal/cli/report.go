package cli

import (
	"fmt"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/console"
	"tierloop/internal/evidence/report"
)

func verifyCommand() *cobra.Command {
	var scanned bool
	cmd := &cobra.Command{
		Use:   "verify RUN",
		Short: "Check a run's folder against its manifest",
		Long: `Check that no file of a run's folder was changed, removed or added since the
run ended. The exit code is about the folder, not the run's own verdict:
0 intact, 1 different, 3 never sealed.`,
		Example: `  tierloop verify e2e-results/run-42
  tierloop verify --scanned e2e-results/run-42 && tar czf run-42.tgz -C e2e-results run-42`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			bundle, err := report.Verify(cmd.Context(), args[0])
			if err == nil && scanned {
				err = bundle.Publishable()
			}
			if err != nil {
				return err
			}
			files, size := bundle.Size()
			code, verdict := bundle.Record.Verdict()
			fmt.Fprintf(cmd.OutOrStdout(), "intact: %d files, %s\nthe run's verdict: %s (exit %d)\n", files, units.HumanSize(float64(size)), verdict, code)
			return nil
		},
	}
	cmd.Flags().BoolVar(&scanned, "scanned", false, "also require that the run's scan left no secret in it; exit 3 otherwise")
	return cmd
}

func mergeCommand() *cobra.Command {
	var out string
	var options report.MergeOptions
	cmd := &cobra.Command{
		Use:   "merge RUN... --out DIR",
		Short: "Join the shards of a run into one folder",
		Long: `Join the shards of a run, or runs of different cells of the matrix, into one
run folder with every report. Shards that are missing, duplicated, changed or
from different plans are refused with exit 2. Otherwise the exit code is the
verdict of the whole run.`,
		Example: `  tierloop run --shard 1/2 --run-id 42-1
  tierloop run --shard 2/2 --run-id 42-2
  tierloop merge e2e-results/run-42-* --out e2e-results/run-42`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if out == "" {
				return exit.Errorf(exit.Usage, "--out is missing: name the folder to make for the merged run")
			}
			record, err := report.Merge(cmd.Context(), dirs, out, options)
			if err != nil {
				return err
			}
			console.New(cmd.OutOrStdout()).Summary(record, out)
			code, _ := record.Verdict()
			return exit.Silently(code)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the merged run's folder, which must be new or empty (required)")
	cmd.Flags().BoolVar(&options.RequireVerified, "require-verified", false, "exit 3 unless every requirement that is not deferred is verified")
	cmd.Flags().StringVar(&options.OtherTier, "other-tier", "", "a `run` of the other tier, whose rows count for the requirements that this tier skips")
	return cmd
}
