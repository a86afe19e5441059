package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tierloop/internal/base/exit"
	"tierloop/internal/config"
	"tierloop/internal/evidence/compare"
	"tierloop/internal/evidence/results"
)

func compareCommand() *cobra.Command {
	var options compare.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "compare RUN_A RUN_B",
		Short: "Say whether two runs gave the same result",
		Long: "Say whether two runs gave the same result: identical (exit 0), drift (1) or indeterminate (3).\n" +
			"A run is a folder, or an id in the results folder.",
		Args: cobra.ExactArgs(2),
	}
	set := cmd.Flags()
	flags := config.AddFileFlags(set)
	set.String("results-dir", "", "The `folder` in which to look for run ids (run.results_dir)")
	set.StringSliceVar(&options.Scopes, "scope", nil, "Compare only these: "+strings.Join(compare.Scopes(), ", "))
	set.StringSliceVar(&options.Volatile, "volatile", nil, "Further field `names` that may differ (compare.volatile)")
	set.IntVar(&options.Limit, "limit", 10, "Differences to list of each kind")
	set.BoolVar(&asJSON, "json", false, "Print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Limit < 0 {
			return exit.Errorf(exit.Usage, "--limit is %d, want 0 or more", options.Limit)
		}
		c, err := loadWithShorthands(cmd, flags, map[string]string{"results-dir": "run.results_dir"})
		if err != nil {
			return err
		}
		dirs, err := findRuns(c.Run.ResultsDir, args)
		if err != nil {
			return err
		}
		options.Volatile = append(options.Volatile, c.Compare.Volatile...)
		result, err := compare.Runs(cmd.Context(), dirs[0], dirs[1], options)
		if err != nil {
			return err
		}
		if asJSON {
			out := json.NewEncoder(cmd.OutOrStdout())
			out.SetIndent("", "  ")
			if err := out.Encode(result); err != nil {
				return err
			}
		} else {
			result.Print(cmd.OutOrStdout(), options.Limit)
		}
		return exit.Silently(result.Verdict.Code())
	}
	return cmd
}

// findRuns returns the folders of runs, each given as its folder, its id, or its folder's name.
func findRuns(resultsDir string, runs []string) (dirs []string, err error) {
	for _, run := range runs {
		candidates := []string{run}
		if dir, err := results.RunDir(resultsDir, run); err == nil {
			candidates = append(candidates, dir, filepath.Join(resultsDir, run))
		}
		i := slices.IndexFunc(candidates, func(dir string) bool {
			info, err := os.Stat(dir)
			return err == nil && info.IsDir()
		})
		if i < 0 {
			return nil, exit.Errorf(exit.Usage, "there is no run %q: it is neither a folder nor an id in %s", run, resultsDir)
		}
		dirs = append(dirs, candidates[i])
	}
	return dirs, nil
}
