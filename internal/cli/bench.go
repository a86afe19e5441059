package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tierloop/internal/agent"
	"tierloop/internal/bench"
	"tierloop/internal/config"
	"tierloop/internal/exit"
	"tierloop/internal/jtop"
	"tierloop/internal/sheet"
	"tierloop/internal/tegrastats"
)

func (a *app) addBenchCommands() {
	a.convert.AddCommand(
		convertSamples("tegrastats", "Print a tegrastats log as CSV, one row a sample", tegrastats.Columns, tegrastats.Read),
		convertSamples("jtop", "Print jtop stats (JSON lines, printed dictionaries or logger CSV) as CSV, one row a sample", jtop.Columns, jtop.Read),
	)
	benches := group("bench", "Manage Tier-2 boards")
	benches.AddCommand(enrollCommand())
	a.root.AddCommand(benches)
	a.internal.AddCommand(agentCommand())
}

func enrollCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "enroll HOST",
		Short: "Mark a board as a test bench, once",
		Long: "Mark a board as a test bench, once. Runs feed its SUT false positions, so never enroll a board in an aircraft.\n" +
			"HOST is the board as ssh names it, or localhost. To undo this, remove " + bench.Enrolment + " there.",
		Args: cobra.ExactArgs(1),
	}
	flags := config.AddFileFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := flags.Load()
		if err != nil {
			return err
		}
		if err := bench.Enroll(cmd.Context(), args[0], c.Bench.SSHConfig); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s is enrolled. Check it with: TIER2_HOST=%[1]s tierloop doctor --tier 2\n", args[0])
		return nil
	}
	return cmd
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

func convertSamples(tool, short string, columns []string, read func(io.Reader, *sheet.Sheet, func(int, error)) error) *cobra.Command {
	const maxNotes = 10
	return &cobra.Command{
		Use:   tool + " PATH",
		Short: short,
		Long:  short + ".\nA PATH of - reads standard input. Lines that are not samples are named on standard error.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			log, err := openLog(cmd, args[0])
			if err != nil {
				return err
			}
			defer log.Close()
			out, err := sheet.New(columns...)
			if err != nil {
				return err
			}
			defer out.Close()

			skipped := 0
			err = read(transform.NewReader(log, unicode.BOMOverride(transform.Nop)), out, func(line int, why error) {
				if skipped++; skipped <= maxNotes {
					fmt.Fprintf(cmd.ErrOrStderr(), "%s:%d: skipped: %v\n", args[0], line, why)
				}
			})
			if skipped > maxNotes {
				fmt.Fprintf(cmd.ErrOrStderr(), "%s: skipped %d lines in all\n", args[0], skipped)
			}
			switch {
			case err != nil:
				return exit.Errorf(exit.Usage, "%s: %w", args[0], err)
			case out.Rows() == 0:
				return exit.Errorf(exit.Usage, "%s holds no %s sample", args[0], tool)
			}
			if err = out.WriteCSV(cmd.OutOrStdout()); errors.Is(err, sheet.ErrTooWide) {
				return exit.Errorf(exit.Usage, "%s has %w", args[0], err)
			}
			return err
		},
	}
}
