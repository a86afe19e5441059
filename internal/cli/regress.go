package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"tierloop/internal/base/exit"
	"tierloop/internal/config"
	"tierloop/internal/evidence/regress"
	"tierloop/internal/evidence/results"
	"tierloop/internal/run"
)

func regressCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "regress RUN BASELINE...",
		Short: "Say whether a run got worse than its baselines",
		Long: `Say whether a run got worse than its baselines: no worse (exit 0), worse (1) or
not comparable (3). Worse is a row that newly fails or went missing, or a
measurement that moved towards its limit by more than its noise.
A run is a folder, or an id in the results folder.`,
		Example: `  tierloop regress 42 41
  tierloop regress e2e-results/run-42 baselines/run-* --set regress.tolerance.latency_p95.absolute=30`,
		Args: cobra.MinimumNArgs(2),
	}
	set := cmd.Flags()
	flags := config.AddFileFlags(set)
	set.String("results-dir", "", "The `folder` in which to look for run ids (run.results_dir)")
	set.Bool("allow-missing", false, "Do not count a row that the run lacks as worse (regress.allow_missing)")
	set.StringVar(&out, "out", "", "The `folder` for summary.md and regress.html (default: regress-ID beside the run)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := loadWithShorthands(cmd, flags, map[string]string{"results-dir": "run.results_dir", "allow-missing": "regress.allow_missing"})
		if err != nil {
			return err
		}
		dirs, err := findRuns(c.Run.ResultsDir, args)
		if err != nil {
			return err
		}
		options := regressOptions(c)
		options.Out = out
		code, err := regress.Check(cmd.OutOrStdout(), dirs[0], dirs[1:], options)
		if err != nil {
			return err
		}
		return exit.Silently(code)
	}
	return cmd
}

func regressOptions(c *config.Config) regress.Options {
	options := regress.Options{AllowMissing: c.Regress.AllowMissing, Tolerances: map[string]regress.Tolerance{}}
	for name, given := range c.Regress.Tolerance {
		options.Tolerances[name] = regress.Tolerance(given)
	}
	return options
}

// runAndCompare is a run, and then tierloop regress if it has baselines.
func runAndCompare(cmd *cobra.Command, o run.Options) error {
	asked := o.Config.Run
	// Now, so that a mistyped baseline does not show only at the end.
	baselines, err := findRuns(asked.ResultsDir, asked.Baseline)
	for _, dir := range baselines {
		if err == nil {
			_, err = results.Read(dir)
		}
	}
	if err != nil {
		return exit.Errorf(exit.Usage, "--baseline: %w", err)
	}
	runErr := run.Run(cmd.Context(), o)
	own := exit.Of(runErr)
	dir, _ := results.RunDir(asked.ResultsDir, asked.ID) // the run has checked its id
	if _, err := os.Stat(dir); err != nil || len(baselines) == 0 || own == exit.Usage || own == exit.Interrupted {
		return runErr
	}
	// What the user left out has not gone missing.
	options := regressOptions(o.Config)
	options.OwnCells, options.AllowMissing = true, options.AllowMissing || asked.Pattern != "" || asked.LastFailed
	fmt.Fprintln(cmd.OutOrStdout())
	code, err := regress.Check(cmd.OutOrStdout(), dir, baselines, options)
	if own != code && (own == exit.Failed || code == exit.Verified) {
		code = own
		fmt.Fprintf(cmd.OutOrStdout(), "the run's own verdict stands (exit %d)\n", code)
	}
	return errors.Join(exit.Silently(code), runErr, err)
}
