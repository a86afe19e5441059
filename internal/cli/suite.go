package cli

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"tierloop/e2e/sat"
	"tierloop/internal/exit"
	"tierloop/internal/placeholder"
	"tierloop/internal/satmock"
)

func (a *app) addSuiteCommands() {
	a.serve.AddCommand(serveSatCommand(), servePlaceholderCommand())
}

func serveSatCommand() *cobra.Command {
	var (
		listen, auditDir string
		port             uint16
	)
	cmd := &cobra.Command{
		Use:   "sat",
		Short: "Run the mock of the satellite service",
		Long: "Run the mock of the satellite service.\n\n" +
			"It demands the authentication that " + sat.EnvAuth + " names: none (the\n" +
			"default), api_key or oauth2_client_credentials. Its /mock routes authenticate nobody.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := satmock.Options{Auth: sat.Auth{Type: sat.None}}
			var err error
			// Credentials without a type are a mistake, not a wish for an open service.
			if cmp.Or(os.Getenv(sat.EnvAuth), os.Getenv(sat.EnvAPIKey), os.Getenv(sat.EnvClientSecret)) != "" {
				if options.Auth, err = sat.AuthFromEnv(os.Getenv); err != nil {
					return exit.With(exit.Usage, err)
				}
			}
			if auditDir != "" {
				options.AuditFile = filepath.Join(auditDir, filepath.Base(cmp.Or(os.Getenv("RUN_ID"), "local"))+".jsonl")
			}
			mock, err := satmock.New(options)
			if err != nil {
				return exit.Errorf(exit.Usage, "audit log: %w", err)
			}
			defer mock.Close()
			l, err := net.Listen("tcp", net.JoinHostPort(listen, strconv.Itoa(int(port))))
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "mock satellite service on http://%s, authentication %s\n", l.Addr(), options.Auth)
			return mock.Serve(cmd.Context(), l)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1", "address to listen on")
	cmd.Flags().Uint16Var(&port, "port", 8080, "port to listen on; 0 picks a free one")
	cmd.Flags().StringVar(&auditDir, "audit-dir", "", "also write the audit log to `DIR`/<RUN_ID>.jsonl")
	return cmd
}

func servePlaceholderCommand() *cobra.Command {
	help := "Run the placeholder SUT, which reads its position from marks in synthetic frames.\n\n" +
		"It is configured by the variables that every SUT is given. PLACEHOLDER_DEFECTS\n" +
		"switches on any of these, joined with commas:\n"
	defects := placeholder.Defects()
	for _, name := range slices.Sorted(maps.Keys(defects)) {
		help += fmt.Sprintf("\n  %-20s%s", name, defects[name])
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
