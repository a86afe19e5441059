package cli

import (
	"time"

	"github.com/spf13/cobra"

	"tierloop/internal/base/exit"
	"tierloop/internal/fc/drivers"
	"tierloop/internal/fc/probe"
)

func probeCommand() *cobra.Command {
	var options probe.Options
	cmd := &cobra.Command{
		Use:   "probe " + adapterChoice() + " ADDRESS",
		Short: "Show a flight controller's state, and test that it takes a position",
		Long: "Show a flight controller's state. With --inject, exit 0 only when it really\n" +
			"takes that position. ADDRESS is one of\n\n" + probe.AddressForms,
		Example: "  tierloop probe inav /dev/ttyACM0\n  tierloop probe ardupilot tcp://127.0.0.1:5760 --inject 50.0812,36.1123",
		Args:    cobra.ExactArgs(2),
	}
	flags := cmd.Flags()
	flags.Func("inject", "stream the position `LAT,LON[,ALT]` until it is taken", func(s string) error {
		fix, err := probe.ParseFix(s)
		options.Inject = &fix
		return err
	})
	flags.DurationVar(&options.InjectFor, "inject-for", 30*time.Second, "how long the controller has to take the position")
	flags.BoolVar(&options.AllowHardware, "allow-hardware", false, "inject into a disarmed controller that is not known to be a simulator")
	flags.DurationVar(&options.Timeout, "timeout", 10*time.Second, "how long the controller has to answer and be ready")
	flags.IntVar(&options.Baud, "baud", 115200, "speed of a serial port")
	readKey := addPasskeyFlag(cmd, "sign MAVLink")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		source, err := drivers.Named(args[0])
		if err != nil {
			return exit.With(exit.Usage, err)
		}
		options.Driver, options.Address = source.Driver, args[1]
		if options.Timeout <= 0 || options.InjectFor <= 0 || options.Baud <= 0 {
			return exit.Errorf(exit.Usage, "--timeout, --inject-for and --baud must be above zero")
		}
		if options.Key, err = readKey(); err != nil {
			return err
		}
		return probe.Run(cmd.Context(), cmd.OutOrStdout(), options)
	}
	return cmd
}
