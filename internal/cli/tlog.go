package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"tierloop/e2e/mavlink"
	"tierloop/internal/exit"
	"tierloop/internal/tlogcsv"
)

// openLog opens what a convert command reads. A path of - is standard input.
func openLog(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	file, err := os.Open(path)
	return file, exit.With(exit.Usage, err)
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
