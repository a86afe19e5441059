package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"tierloop/internal/config"
	"tierloop/internal/run"
)

func (a *app) runCommand() *cobra.Command {
	return a.coordinate(&cobra.Command{
		Use:   "run",
		Short: "Plan, run and report",
		Long: `Runs the scenarios in every cell of the matrix, and writes report.csv and its
evidence to e2e-results/run-ID.

Exit codes: 0 verified, 1 failed, 2 bad usage or input, 3 no verdict, 130 interrupted.`,
		Example: `  tierloop run
  tierloop run -k FT-P-09 --fc-adapter inav --vio-strategy okvis2
  tierloop run -k LOOP-01 --vary world.wind=0..16:4
  tierloop run --require-real --full --shard 1/4
  tierloop run --tier 2 --set bench.host=jetson --duration 5min`,
	}, runAndCompare)
}

func (a *app) upCommand() *cobra.Command {
	return a.coordinate(&cobra.Command{
		Use:   "up",
		Short: "Keep a stack, for a quick loop of editing and running",
		Long: `Starts the stack and leaves it running. Later runs in this folder use it, and
still give every scenario a fresh SUT, firmware and FDR.`,
		Example: "  tierloop up\n  tierloop run -k SMOKE-01 --fc-adapter inav --vio-strategy okvis2\n  tierloop down",
	}, func(cmd *cobra.Command, o run.Options) error { return run.Up(cmd.Context(), o) })
}

func downCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "down",
		Short:   "Remove the stack that up kept for this folder",
		Example: "  tierloop down",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return run.Down(cmd.Context(), cmd.OutOrStdout()) },
	}
}

// coordinate gives a command the flags of a run.
func (a *app) coordinate(cmd *cobra.Command, do func(*cobra.Command, run.Options) error) *cobra.Command {
	flags := config.AddFlags(cmd.Flags())
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// A closed output, as after "| head", must not end the run.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		cfg, _ := flags.Load() // the coordinator reports its problems with all the others
		return do(cmd, run.Options{Config: cfg, Scenarios: a.scenarios, Out: cmd.OutOrStdout()})
	}
	return cmd
}
