package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"tierloop/e2e/mavlink"
	"tierloop/e2e/sat"
	"tierloop/internal/base/exit"
	"tierloop/internal/fc"
	"tierloop/internal/fc/control"
	"tierloop/internal/fc/drivers"
	"tierloop/internal/fc/tap"
	"tierloop/internal/service/gcs"
	"tierloop/internal/service/placeholder"
	"tierloop/internal/service/satmock"
)

func serveCommand() *cobra.Command {
	serve := group("serve", "Run one of the stack's services by itself", serveGCSCommand(), serveSatCommand(), servePlaceholderCommand())
	for _, c := range fc.All() {
		serve.AddCommand(serveTapCommand(c))
	}
	for _, service := range serve.Commands() {
		// It does one small thing at a time, and waking a second thread for that costs more than it saves.
		service.PreRun = func(*cobra.Command, []string) { runtime.GOMAXPROCS(1) }
	}
	return serve
}

func addTokenFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "token-file", "", "give control only to the token in `FILE`, which may appear later")
}

// addListenFlag keeps a service on loopback unless it is told otherwise.
func addListenFlag(cmd *cobra.Command, host *string) {
	cmd.Flags().StringVar(host, "listen", "127.0.0.1", "address to listen on")
}

func hostPort(host string, port uint16) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// runFile is where a service keeps this run's log.
func runFile(dir, extension string) string {
	return filepath.Join(dir, filepath.Base(cmp.Or(os.Getenv("RUN_ID"), "local"))+extension)
}

func serveTapCommand(c fc.Controller) *cobra.Command {
	var (
		binary  string
		readKey = func() (*mavlink.Key, error) { return nil, nil }
		config  tap.Config
	)
	cmd := &cobra.Command{
		Use:   c.Name,
		Short: "Run " + c.Title + ", or its stand-in, behind the link tap",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if config.Source, err = drivers.Named(c.Name); err != nil {
				return err
			}
			if config.Source.Log = cmd.OutOrStdout(); binary != "" {
				if config.Source.Binary, err = findFirmware(binary); err != nil {
					return exit.Errorf(exit.Usage, "--firmware: %w", err)
				}
			}
			if config.Key, err = readKey(); err != nil {
				return err
			}
			t, err := tap.Listen(config)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s: SUT %s://%s, observer tcp://%s, control tcp://%s\n", c.Name, t.SUT.Network(), t.SUT, t.Observer, t.Control)
			if address, _ := t.Control.(*net.TCPAddr); binary != "" && address.IP.IsLoopback() {
				fmt.Fprintln(cmd.ErrOrStderr(), "note: real firmware opens ports of its own on every address; in a container, nobody else can reach them")
			}
			return t.Serve(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&binary, "firmware", "", "the makers' simulator at `PATH`; the default is the stand-in")
	addListenFlag(cmd, &config.Host)
	addTokenFlag(cmd, &config.TokenFile)
	flags.Uint16Var(&config.Ports.SUT, "port", c.SUTPort, "the SUT's port; 0 picks a free one")
	flags.Uint16Var(&config.Ports.Observer, "observer-port", c.ObserverPort, "the observers' port; 0 picks a free one")
	flags.Uint16Var(&config.Ports.Control, "control-port", control.Port, "the port that scenarios control the tap on; 0 picks a free one")
	if c.Signs {
		readKey = addPasskeyFlag(cmd, "demand MAVLink signatures")
	}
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

func serveGCSCommand() *cobra.Command {
	var (
		listen, tlogDir   string
		port, controlPort uint16
		options           = gcs.Options{Log: io.Discard}
	)
	cmd := &cobra.Command{Use: "gcs", Short: "Run the ground station, which logs the MAVLink that reaches it", Args: cobra.NoArgs}
	addListenFlag(cmd, &listen)
	addTokenFlag(cmd, &options.TokenFile)
	cmd.Flags().Uint16Var(&port, "port", gcs.Port, "UDP port for MAVLink; 0 picks a free one")
	cmd.Flags().Uint16Var(&controlPort, "control-port", control.Port, "the port that scenarios subscribe on; 0 picks a free one")
	cmd.Flags().StringVar(&tlogDir, "tlog-dir", "", "append every frame to `DIR`/<RUN_ID>.tlog")
	readKey := addPasskeyFlag(cmd, "sign heartbeats")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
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
		if options.MAVLink, err = net.ListenPacket("udp", hostPort(listen, port)); err != nil {
			return err
		}
		if options.Control, err = net.Listen("tcp", hostPort(listen, controlPort)); err != nil {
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
	return os.OpenFile(runFile(dir, ".tlog"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
}

func serveSatCommand() *cobra.Command {
	var (
		listen, auditDir, tokenFile string
		port                        uint16
	)
	cmd := &cobra.Command{
		Use:   "sat",
		Short: "Run the mock of the satellite service",
		Long: "Run the mock of the satellite service.\n\n" +
			"It demands the authentication that " + sat.EnvAuth + " names: none (the\n" +
			"default), api_key or oauth2_client_credentials. Without --token-file, its /mock routes are open.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := satmock.Options{Auth: sat.Auth{Type: sat.None}, TokenFile: tokenFile}
			var err error
			// Credentials without a type are a mistake, not a wish for an open service.
			if cmp.Or(os.Getenv(sat.EnvAuth), os.Getenv(sat.EnvAPIKey), os.Getenv(sat.EnvClientSecret)) != "" {
				if options.Auth, err = sat.AuthFromEnv(os.Getenv); err != nil {
					return exit.With(exit.Usage, err)
				}
			}
			if auditDir != "" {
				options.AuditFile = runFile(auditDir, ".jsonl")
			}
			mock, err := satmock.New(options)
			if err != nil {
				return exit.Errorf(exit.Usage, "audit log: %w", err)
			}
			defer mock.Close()
			l, err := net.Listen("tcp", hostPort(listen, port))
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "mock satellite service on http://%s, authentication %s\n", l.Addr(), options.Auth)
			return mock.Serve(cmd.Context(), l)
		},
	}
	addListenFlag(cmd, &listen)
	addTokenFlag(cmd, &tokenFile)
	cmd.Flags().Uint16Var(&port, "port", 8080, "port to listen on; 0 picks a free one")
	cmd.Flags().StringVar(&auditDir, "audit-dir", "", "also write the audit log to `DIR`/<RUN_ID>.jsonl")
	return cmd
}

func servePlaceholderCommand() *cobra.Command {
	help := "Run the placeholder SUT, a small navigator that matches frames to the tile cache.\n\n" +
		"It is configured by the variables that every SUT is given. PLACEHOLDER_DEFECTS\n" +
		"switches on any of these, joined with commas."
	for i, changes := range []map[string]string{placeholder.Defects(), placeholder.Variations()} {
		help += []string{"\n\nDefects, which the suite must fail:", "\n\nVariations, which it must pass:"}[i]
		for _, name := range slices.Sorted(maps.Keys(changes)) {
			help += fmt.Sprintf("\n  %-23s%s", name, changes[name])
		}
	}
	return &cobra.Command{
		Use:   "placeholder",
		Short: "Run the placeholder SUT",
		Long:  help,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := placeholder.FromEnv(os.Getenv)
			if err != nil {
				return exit.With(exit.Usage, err)
			}
			return exit.With(exit.Failed, placeholder.Run(cmd.Context(), config))
		},
	}
}
