package cli

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"tierloop/e2e"
	"tierloop/e2e/mavlink"
	"tierloop/internal/exit"
	"tierloop/internal/firmware"
	"tierloop/internal/tap"
)

func (a *app) addSimulatorCommands() {
	a.serve.AddCommand(serveTapCommand(e2e.ArduPilot, "ArduPilot"), serveTapCommand(e2e.INav, "iNav"))
	simulators := group("sitl", "Make images of real flight controller firmware")
	simulators.AddCommand(sitlAddCommand(), sitlPullCommand())
	a.root.AddCommand(simulators)
	a.internal.AddCommand(bootCommand())
}

func serveTapCommand(adapter e2e.Adapter, name string) *cobra.Command {
	var (
		listen   string
		readKey  = func() (*mavlink.Key, error) { return nil, nil }
		ports    = tap.DefaultPorts(adapter)
		launcher = &firmware.Launcher{Adapter: adapter}
	)
	cmd := &cobra.Command{
		Use:   string(adapter),
		Short: "Run " + name + ", or its stand-in, behind the link tap",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			launcher.Log = cmd.OutOrStdout()
			if launcher.Binary != "" {
				if launcher.Binary, err = findFirmware(launcher.Binary); err != nil {
					return exit.Errorf(exit.Usage, "--firmware: %w", err)
				}
			}
			if launcher.Key, err = readKey(); err != nil {
				return err
			}
			t, err := tap.Listen(launcher, listen, ports)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s: SUT %s://%s, observer tcp://%s, control tcp://%s\n", adapter, t.SUT.Network(), t.SUT, t.Observer, t.Control)
			if address, _ := t.Control.(*net.TCPAddr); launcher.Binary != "" && address.IP.IsLoopback() {
				fmt.Fprintln(cmd.ErrOrStderr(), "note: real firmware opens ports of its own on every address; in a container, nobody else can reach them")
			}
			return t.Serve(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&launcher.Binary, "firmware", "", "the makers' simulator at `PATH`; the default is the stand-in")
	flags.StringVar(&listen, "listen", "127.0.0.1", "address to listen on")
	flags.Uint16Var(&ports.SUT, "port", ports.SUT, "the SUT's port; 0 picks a free one")
	flags.Uint16Var(&ports.Observer, "observer-port", ports.Observer, "the observers' port; 0 picks a free one")
	flags.Uint16Var(&ports.Control, "control-port", ports.Control, "the port that scenarios control the tap on; 0 picks a free one")
	if adapter == e2e.ArduPilot {
		readKey = addPasskeyFlag(cmd, "demand MAVLink signatures")
	}
	return cmd
}

// bootCommand lets "sitl add" try a new image.
func bootCommand() *cobra.Command {
	launcher := &firmware.Launcher{Log: io.Discard}
	cmd := &cobra.Command{
		Use:   "boot FC",
		Short: "Boot a firmware once and print its version",
		Args:  cobra.MatchAll(cobra.ExactArgs(1), adapterArgument),
		RunE: func(cmd *cobra.Command, args []string) error {
			launcher.Adapter = e2e.Adapter(args[0])
			instance, err := launcher.Boot(cmd.Context())
			if err != nil {
				return err
			}
			defer instance.Close()
			fmt.Fprintln(cmd.OutOrStdout(), instance.Info.Version)
			return nil
		},
	}
	cmd.Flags().StringVar(&launcher.Binary, "firmware", "", "the makers' simulator")
	return cmd
}

// findFirmware gives an absolute path, since each boot has a folder of its own.
func findFirmware(path string) (string, error) {
	if abs, err := filepath.Abs(path); err == nil {
		if _, err := os.Stat(abs); err == nil {
			path = abs
		}
	}
	return exec.LookPath(path)
}
