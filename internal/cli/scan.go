package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/canary"
	"tierloop/internal/evidence/scan"
)

func scanCommand() *cobra.Command {
	var files []string
	var private string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "scan DIR --secret-file FILE",
		Short: "Look for secrets in files",
		Long: `Looks for secrets in every file and name below DIR: as text, bytes, hex and base64, also inside
gzip, bzip2, tar and zip. It never prints a secret.

Exits 0 when none is there, 1 when one is, and 3 when something could not be scanned.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var secrets []scan.Secret
			for _, file := range files {
				more, err := canary.ReadSecrets(file)
				if err != nil {
					return err
				}
				secrets = append(secrets, more...)
			}
			if info, err := os.Stat(args[0]); err != nil {
				return exit.With(exit.Usage, err)
			} else if !info.IsDir() {
				return exit.Errorf(exit.Usage, "%s is not a folder", args[0])
			}
			if private != "" && disk.Inside(private, args[0]) {
				return exit.Errorf(exit.Usage, "--quarantine %s is inside %s, and would be published with it", private, args[0])
			}
			report, err := canary.Scan(cmd.Context(), args[0], secrets)
			if err != nil {
				return err
			}
			if asJSON {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
			} else {
				printScan(cmd.OutOrStdout(), report, len(secrets))
			}
			if private != "" {
				err = errors.Join(err, report.Quarantine(args[0], private))
			}
			switch {
			case len(report.Leaks) > 0 && err != nil:
				return exit.With(exit.Failed, err)
			case len(report.Leaks) > 0:
				return exit.Silently(exit.Failed)
			case len(report.Unscanned) > 0 && err == nil:
				return exit.Silently(exit.NoVerdict)
			case report.Files == 0:
				return exit.Errorf(exit.NoVerdict, "%s holds no file, so nothing was scanned", args[0])
			}
			return err
		},
	}
	cmd.Flags().StringArrayVar(&files, "secret-file", nil, "A `file` with a secret on each line, PEM keys, or a passkey (repeatable)")
	cmd.Flags().StringVar(&private, "quarantine", "", "Move what leaks or cannot be scanned to this private `folder`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print JSON")
	_ = cmd.MarkFlagRequired("secret-file") // the flag exists
	return cmd
}

func printScan(w io.Writer, report canary.Report, secrets int) {
	for _, leak := range report.Leaks {
		fmt.Fprintln(w, leak)
	}
	for _, unscanned := range report.Unscanned {
		fmt.Fprintln(w, unscanned)
	}
	fmt.Fprintf(w, "findings: %d, not scanned: %d (secrets: %d, files: %d, %s)\n",
		len(report.Leaks), len(report.Unscanned), secrets, report.Files, units.HumanSize(float64(report.Bytes)))
}
