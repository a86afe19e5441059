// Package cli owns the command line: flags, help and printing. The work is
// done by the packages that it calls.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/base/version"
)

// app holds what the commands that plan or run scenarios have in common.
type app struct{ scenarios []e2e.Scenario }

func (a *app) rootCommand() *cobra.Command {
	root := group("tierloop", "Blackbox test runner for a GPS-denied navigation computer",
		a.runCommand(), a.listCommand(), a.upCommand(), downCommand(), cleanCommand(),
		initCommand(), a.configCommand(), a.doctorCommand(),
		verifyCommand(), mergeCommand(), compareCommand(), regressCommand(), scanCommand(), auditCommand(),
		probeCommand(), importCommand(), convertCommand(), serveCommand(),
		group("sitl", "Make images of real flight controller firmware", sitlAddCommand(), sitlPullCommand()),
		group("fixture", "Build test data", fixtureBuildCommand()),
		group("bench", "Manage Tier-2 boards", enrollCommand()),
		a.internalCommand(),
	)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version = version.String()
	return root
}

// Main runs one command line and returns its exit code.
func Main(args []string, scenarios []e2e.Scenario) exit.Code {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	root := (&app{scenarios}).rootCommand()
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// Cobra would check these only after this hook.
		if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
			return err
		}
		parsed = true
		return nil
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exit.Verified
	case !parsed:
		err = exit.Errorf(exit.Usage, "%w\n  see: %s --help", err, cmd.CommandPath())
	case ctx.Err() != nil:
		return exit.Interrupted
	}
	if message := strings.Trim(err.Error(), "\n"); message != "" { // joined with others, exit.Silently is an empty line
		fmt.Fprintln(os.Stderr, "tierloop:", text.Clean(message)) // it may quote a log or a file name
	}
	return exit.Of(err)
}

// group is a command that only holds others. Cobra would answer a mistyped
// subcommand with help and exit 0, which a pipeline reads as success.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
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
	parent.AddCommand(commands...)
	return parent
}
