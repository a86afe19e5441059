// Package cli owns the command line: flags, help and printing. The work is
// done by the packages that it calls.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"tierloop/e2e"
	"tierloop/internal/exit"
	"tierloop/internal/version"
)

// app is the program: each area of the product adds its commands to it.
type app struct {
	scenarios []e2e.Scenario

	root     *cobra.Command
	convert  *cobra.Command // tierloop convert ...
	serve    *cobra.Command // tierloop serve ...
	internal *cobra.Command // what only our own processes call
}

// Main runs one command line and returns its exit code.
func Main(args []string, scenarios []e2e.Scenario) exit.Code {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	a := newApp(scenarios)
	parsed := false
	a.root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		parsed = true
		return nil
	}
	a.root.SetArgs(args)
	cmd, err := a.root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exit.Verified
	case !parsed:
		err = exit.Errorf(exit.Usage, "%w\n  see: %s --help", err, cmd.CommandPath())
	case ctx.Err() != nil:
		return exit.Interrupted
	}
	if err.Error() != "" {
		fmt.Fprintln(os.Stderr, "tierloop:", err)
	}
	return exit.Of(err)
}

func newApp(scenarios []e2e.Scenario) *app {
	a := &app{
		scenarios: scenarios,
		root:      group("tierloop", "Blackbox test runner for a GPS-denied navigation computer"),
		convert:   group("convert", "Print a log as CSV"),
		serve:     group("serve", "Run one of the stack's services by itself"),
		internal:  group("internal", "Entry points of tierloop's own processes"),
	}
	a.root.SilenceErrors, a.root.SilenceUsage = true, true
	a.root.Version = version.String()
	a.internal.Hidden = true
	a.root.AddCommand(a.convert, a.serve, a.internal)

	a.addRunCommands()
	a.addConfigCommands()
	a.addReportCommands()
	a.addStackCommands()
	a.addMAVLinkCommands()
	a.addSimulatorCommands()
	a.addDataCommands()
	a.addSuiteCommands()
	a.addBenchCommands()
	return a
}

// group is a command that only holds others. Cobra would answer a mistyped
// subcommand with help and exit 0, which a pipeline reads as success.
func group(name, short string) *cobra.Command {
	return &cobra.Command{
		Use:                        name,
		Short:                      short,
		SuggestionsMinimumDistance: 2,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q: did you mean %q?", args[0], near[0])
			}
			return fmt.Errorf("unknown command %q", args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			fmt.Fprint(cmd.ErrOrStderr(), cmd.UsageString())
			return exit.Silently(exit.Usage)
		},
	}
}
