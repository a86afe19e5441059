package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"tierloop/internal/config"
	"tierloop/internal/coordinator"
)

func (a *app) addRunCommands() {
	a.root.AddCommand(a.runCommand(), a.listCommand())
	a.addProcessCommands()
}

func (a *app) runCommand() *cobra.Command {
	return a.coordinate(&cobra.Command{
		Use:   "run",
		Short: "Plan, run and report",
		Long: `Runs the scenarios in every cell of the matrix, and writes report.csv and its
evidence to e2e-results/run-ID.

Exit codes: 0 verified, 1 failed, 2 bad usage or input, 3 no verdict, 130 interrupted.`,
		Example: `  tierloop run
  tierloop run -k FT-P-09 --fc-adapter inav --vio-strategy okvis2
  tierloop run --require-real --full --shard 1/4
  tierloop run --tier 2 --set bench.host=jetson --duration 5min`,
	}, func(cmd *cobra.Command, o coordinator.Options) error { return coordinator.Run(cmd.Context(), o) })
}

// coordinate gives a command the flags of a run.
func (a *app) coordinate(cmd *cobra.Command, do func(*cobra.Command, coordinator.Options) error) *cobra.Command {
	flags := config.AddFlags(cmd.Flags())
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// A closed output, as after "| head", must not end the run.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		cfg, _ := flags.Load() // the coordinator reports its problems with all the others
		return do(cmd, coordinator.Options{Config: cfg, Scenarios: a.scenarios, Out: cmd.OutOrStdout()})
	}
	return cmd
}
