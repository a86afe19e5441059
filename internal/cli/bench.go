package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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
}

func convertSamples(tool, short string, columns []string, read func(io.Reader, *sheet.Sheet, func(int, error)) error) *cobra.Command {
	const maxNotes = 10
	return &cobra.Command{
		Use:   tool + " PATH",
		Short: short,
		Long:  short + ".\nA PATH of - reads standard input. Lines that are not samples are named on standard error.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			log := cmd.InOrStdin()
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return exit.With(exit.Usage, err)
				}
				defer file.Close()
				log = file
			}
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
			return out.WriteCSV(cmd.OutOrStdout())
		},
	}
}
