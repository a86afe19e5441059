package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tierloop/e2e/mavlink"
	"tierloop/internal/base/exit"
	"tierloop/internal/bench/jtop"
	"tierloop/internal/bench/tegrastats"
	"tierloop/internal/evidence/fdrcsv"
	"tierloop/internal/evidence/sheet"
	"tierloop/internal/evidence/tlogcsv"
)

func convertCommand() *cobra.Command {
	return group("convert", "Print a log as CSV",
		convertTlogCommand(),
		convertFDRCommand(),
		convertSamples("tegrastats", "Print a tegrastats log as CSV, one row a sample", tegrastats.Columns, tegrastats.Read),
		convertSamples("jtop", "Print jtop stats (JSON lines, printed dictionaries or logger CSV) as CSV, one row a sample", jtop.Columns, jtop.Read),
	)
}

func convertTlogCommand() *cobra.Command {
	var options tlogcsv.Options
	cmd := &cobra.Command{
		Use:   "tlog PATH",
		Short: "Print a MAVLink telemetry log as CSV",
		Long: "Print a MAVLink telemetry log as CSV, one row a record.\n" +
			"A PATH of - reads standard input. Damage is passed over, and counted on standard error.",
		Example: "  tierloop convert tlog --counts flight.tlog\n  tierloop convert tlog --message GPS_INPUT --source 1/191 flight.tlog",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			log, err := openLog(cmd, args[0])
			if err != nil {
				return err
			}
			defer log.Close()
			damage, err := tlogcsv.Convert(cmd.OutOrStdout(), log, options)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			if damage.Bytes > 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", args[0], damage)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&options.Counts, "counts", false, "print message,count")
	cmd.Flags().Func("message", "only messages with this `NAME`, and a column for each field", func(name string) error {
		if options.Message != nil {
			return errors.New("give one name, since each message has its own columns")
		}
		var ok bool
		if options.Message, ok = mavlink.Lookup(strings.ToUpper(name)); !ok {
			return errors.New("no such MAVLink message; --counts lists those in the log")
		}
		return nil
	})
	cmd.Flags().Func("source", "only messages from this `SYSTEM[/COMPONENT]`", func(source string) error {
		ids := []*uint8{&options.Source.System, &options.Source.Component}
		for i, part := range strings.SplitN(source, "/", len(ids)) {
			id, err := strconv.ParseUint(part, 10, 8)
			if err != nil {
				return errors.New("want ids up to 255, such as 1 or 1/191")
			}
			*ids[i] = uint8(id)
		}
		return nil
	})
	return cmd
}

func convertFDRCommand() *cobra.Command {
	var kind string
	cmd := &cobra.Command{
		Use:   "fdr PATH",
		Short: "Print an FDR folder, or one of its segments, as CSV",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			warn := func(err error) { fmt.Fprintln(cmd.ErrOrStderr(), "tierloop: left out:", err) }
			return fdrcsv.Convert(cmd.Context(), cmd.OutOrStdout(), args[0], kind, warn)
		},
	}
	cmd.Flags().StringVar(&kind, "kind", "", "Print only records of this `kind`, with a column for each payload field")
	return cmd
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

// openLog opens what a convert command reads. A path of - is standard input.
func openLog(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "-" {
		return interruptible{cmd.Context(), io.NopCloser(cmd.InOrStdin())}, nil
	}
	file, err := os.Open(path)
	return interruptible{cmd.Context(), file}, exit.With(exit.Usage, err)
}

// interruptible fails once a signal has come. Ctrl-C also ends whatever feeds a
// pipe, and that must not read as the end of the log.
type interruptible struct {
	ctx context.Context
	io.ReadCloser
}

func (r interruptible) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	return n, cmp.Or(r.ctx.Err(), err)
}
