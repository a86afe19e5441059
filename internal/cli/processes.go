package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"tierloop/e2e"
	"tierloop/internal/coordinator"
	"tierloop/internal/wire"
	"tierloop/internal/worker"
)

// addProcessCommands adds the entry points of the processes that a run starts.
func (a *app) addProcessCommands() {
	a.internal.AddCommand(&cobra.Command{
		Use:   "worker",
		Short: "Serve the coordinator on standard input and output",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return worker.Serve(cmd.Context(), wire.Pipes(os.Stdin, os.Stdout))
		},
	}, &cobra.Command{
		Use:   "scenario ID",
		Short: "Run one scenario for the worker",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			i := slices.IndexFunc(a.scenarios, func(s e2e.Scenario) bool { return s.ID == args[0] })
			if i < 0 {
				return fmt.Errorf("the Linux build in e2e-runner has no scenario %s: build it from the same source", args[0])
			}
			conn, err := worker.Coordinator(cmd.Context())
			if err != nil {
				return err
			}
			return a.scenarios[i].Execute(cmd.Context(), conn)
		},
	}, &cobra.Command{
		Use:   "reap OWNER RUN_DIR",
		Short: "Clean up after the run on standard input, if it is killed",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return coordinator.Reap(cmd.Context(), os.Stdin, args[0], args[1])
		},
	}, a.coordinate(&cobra.Command{
		Use:   "attached",
		Short: "Run from inside e2e-runner, on the stack that plain Compose started",
	}, func(cmd *cobra.Command, o coordinator.Options) error {
		o.Attached = true
		return coordinator.Run(cmd.Context(), o)
	}))
}
