package cli

import (
	"github.com/spf13/cobra"

	"tierloop/internal/base/exit"
	"tierloop/internal/config"
	"tierloop/internal/evidence/regress"
	"tierloop/internal/evidence/results"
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
		for i, run := range args {
			if args[i], err = findRun(c.Run.ResultsDir, run); err != nil {
				return err
			}
		}
		options := regressOptions(c)
		options.Out = out
		code, err := regress.Check(cmd.OutOrStdout(), args[0], args[1:], options)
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
		var tolerance regress.Tolerance
		if given.Absolute != nil {
			tolerance.Absolute = *given.Absolute
		}
		if given.Percent != nil {
			tolerance.Percent = *given.Percent
		}
		options.Tolerances[name] = tolerance
	}
	return options
}

// findBaselines returns the folders of runs that can be read. A run calls it
// before it starts, so that a mistyped name does not show only at its end.
func findBaselines(c *config.Config, names []string) (dirs []string, err error) {
	for _, name := range names {
		dir, err := findRun(c.Run.ResultsDir, name)
		if err != nil {
			return nil, err
		}
		if _, err := results.Read(dir); err != nil {
			return nil, err
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

// checkBaselines is tierloop regress for a run that has just ended.
func checkBaselines(cmd *cobra.Command, c *config.Config, runDir string, baselines []string) (exit.Code, error) {
	return regress.Check(cmd.OutOrStdout(), runDir, baselines, regressOptions(c))
}
