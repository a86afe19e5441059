package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"tierloop/e2e"
	"tierloop/internal/api"
	"tierloop/internal/base/exit"
	"tierloop/internal/bench/agent"
	"tierloop/internal/docker/egress"
	"tierloop/internal/fc/drivers"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/run"
	"tierloop/internal/service/worker"
	"tierloop/internal/wire"
)

// internalCommand holds the entry points of the processes that tierloop starts.
func (a *app) internalCommand() *cobra.Command {
	internal := group("internal", "Entry points of tierloop's own processes", agentCommand(), bootCommand())
	internal.Hidden = true
	internal.AddCommand(&cobra.Command{
		Use:   "hold",
		Short: "Do nothing until stopped, to keep a container's namespaces alive",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { <-cmd.Context().Done() },
	}, &cobra.Command{
		Use:   "egress",
		Short: "Be a listener or the probe of the egress check",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { egress.Serve(cmd.Context(), wire.Pipes(os.Stdin, os.Stdout)) },
	}, &cobra.Command{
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
			return a.scenarios[i].Execute(untilQuit(cmd.Context()), os.Getenv(api.URLVariable), os.Getenv(api.TokenVariable))
		},
	}, &cobra.Command{
		Use:   "reap OWNER RUN_DIR",
		Short: "Clean up after the run on standard input, if it is killed",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return run.Reap(cmd.Context(), os.Stdin, args[0], args[1])
		},
	}, a.coordinate(&cobra.Command{
		Use:   "attached",
		Short: "Run from inside e2e-runner, on the stack that plain Compose started",
	}, func(cmd *cobra.Command, o run.Options) error {
		o.Attached = true
		return runAndCompare(cmd, o)
	}))
	return internal
}

func agentCommand() *cobra.Command {
	door := &cobra.Command{
		Use:  "agent",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return agent.Door(cmd.Context()) },
	}
	door.AddCommand(&cobra.Command{
		Use:  "hold TOKEN LEASE UNIT...",
		Args: cobra.MinimumNArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			lease, err := time.ParseDuration(args[1])
			if err != nil {
				return exit.With(exit.Usage, err)
			}
			return agent.Hold(cmd.Context(), args[0], lease, args[2:])
		},
	}, &cobra.Command{
		Use:  "restore",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return agent.Restore(cmd.Context(), false) },
	})
	return door
}

// bootCommand lets "sitl add" try a new image.
func bootCommand() *cobra.Command {
	var binary string
	cmd := &cobra.Command{
		Use:   "boot FC",
		Short: "Boot a firmware once and print its version",
		Args:  cobra.MatchAll(cobra.ExactArgs(1), adapterArgument),
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := drivers.Named(args[0])
			if err != nil {
				return err
			}
			source.Binary = binary
			instance, err := source.Boot(cmd.Context(), firmware.Spec{})
			if err != nil {
				return err
			}
			defer instance.Close()
			fmt.Fprintln(cmd.OutOrStdout(), instance.Info.Version)
			return nil
		},
	}
	cmd.Flags().StringVar(&binary, "firmware", "", "the makers' simulator")
	return cmd
}

// untilQuit ends a scenario that has outrun its budget. It prints where the scenario was, and lets its cleanups run.
func untilQuit(outer context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(outer)
	quit := make(chan os.Signal, 1)
	signal.Notify(quit, syscall.SIGQUIT)
	go func() {
		<-quit
		_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 2) // nothing else would take the error
		cancel(errors.New("the scenario's budget is spent"))
	}()
	return ctx
}
