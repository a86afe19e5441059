package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tierloop/ci"
	"tierloop/internal/base/exit"
	"tierloop/internal/cli/scaffold"
)

func initCommand() *cobra.Command {
	var system string
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Scaffold a project in your own repository",
		Long:  "Writes a configuration, Compose files, make targets, run-tier2.sh, a CI pipeline and example\nscenarios into DIR (default: the working folder). It overwrites nothing.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			pipeline, known := map[string]map[string]string{"github": ci.GitHub(), "woodpecker": ci.Woodpecker(), "none": nil}[system]
			if !known {
				return exit.Errorf(exit.Usage, "--ci is %q, want github, woodpecker or none", system)
			}
			files, err := scaffold.Write(append(args, ".")[0], pipeline)
			for _, file := range files {
				switch {
				case file.Created:
					fmt.Fprintln(cmd.OutOrStdout(), "created", file.Path)
				case strings.HasSuffix(strings.ToLower(file.Path), "makefile"):
					fmt.Fprintf(cmd.OutOrStdout(), "kept    %s (for run-tier1, it needs the line: %s)\n", file.Path, scaffold.MakeInclude)
				default:
					fmt.Fprintln(cmd.OutOrStdout(), "kept   ", file.Path)
				}
			}
			if err != nil {
				return exit.With(exit.Usage, err)
			}
			fmt.Fprintln(cmd.OutOrStdout(), "\nNext, set sut.image in tierloop.yaml, and run:\n  tierloop run -k SMOKE --fc stand-in --data synthetic")
			return nil
		},
	}
	cmd.Flags().StringVar(&system, "ci", "github", "The pipeline to write: github, woodpecker or none")
	return cmd
}
