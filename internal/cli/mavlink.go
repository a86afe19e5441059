package cli

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/internal/exit"
	"tierloop/internal/gcs"
)

func (a *app) addMAVLinkCommands() {
	a.root.AddCommand(probeCommand())
	a.convert.AddCommand(convertTlogCommand())
	a.serve.AddCommand(serveGCSCommand())
}

// addPasskeyFlag adds --passkey-file. The function that it returns reads the
// key, which is nil when no file is named.
func addPasskeyFlag(cmd *cobra.Command, purpose string) func() (*mavlink.Key, error) {
	const variable = "MAVLINK_SIGNING_PASSKEY_FILE"
	path := cmd.Flags().String("passkey-file", "", purpose+" with the key in `FILE` (default $"+variable+")")
	return func() (*mavlink.Key, error) {
		file := cmp.Or(*path, os.Getenv(variable))
		if file == "" {
			return nil, nil
		}
		key, err := mavlink.ReadKey(file)
		return &key, exit.With(exit.Usage, err)
	}
}

func serveGCSCommand() *cobra.Command {
	var (
		listen, tlogDir   string
		port, controlPort uint16
	)
	cmd := &cobra.Command{Use: "gcs", Short: "Run the ground station, which logs the MAVLink that reaches it", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1", "address to listen on")
	cmd.Flags().Uint16Var(&port, "port", gcs.Port, "UDP port for MAVLink; 0 picks a free one")
	cmd.Flags().Uint16Var(&controlPort, "control-port", link.ControlPort, "the port that scenarios subscribe on; 0 picks a free one")
	cmd.Flags().StringVar(&tlogDir, "tlog-dir", "", "append every frame to `DIR`/<RUN_ID>.tlog")
	readKey := addPasskeyFlag(cmd, "sign heartbeats")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		options := gcs.Options{Log: io.Discard}
		if options.Key, err = readKey(); err != nil {
			return err
		}
		if tlogDir != "" {
			file, err := openTlog(tlogDir)
			if err != nil {
				return exit.Errorf(exit.Usage, "--tlog-dir: %w", err)
			}
			defer file.Close()
			options.Log = file
		}
		if options.MAVLink, err = net.ListenPacket("udp", net.JoinHostPort(listen, strconv.Itoa(int(port)))); err != nil {
			return err
		}
		if options.Control, err = net.Listen("tcp", net.JoinHostPort(listen, strconv.Itoa(int(controlPort)))); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "ground station on udp://%s, control tcp://%s\n", options.MAVLink.LocalAddr(), options.Control.Addr())
		return gcs.Run(cmd.Context(), options)
	}
	return cmd
}

func openTlog(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	name := filepath.Base(cmp.Or(os.Getenv("RUN_ID"), "local")) + ".tlog"
	return os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
}
