package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/bench"
	"tierloop/internal/run"
)

func (a *app) doctorCommand() *cobra.Command {
	return a.coordinate(&cobra.Command{
		Use:   "doctor",
		Short: "Check the engine, images, firmware, data, disk and bench",
		Long: `Checks all that "tierloop run" with the same flags would need, and says how to fix what is
missing. It pulls nothing and starts no container.

Exits 0 when such a run can start, 2 when the configuration or an input is wrong, and 3 when the
environment is not ready.`,
	}, func(cmd *cobra.Command, o run.Options) error {
		code := exit.Verified
		run.Examine(cmd.Context(), o, func(f bench.Finding) {
			state, said := "ok", f.Detail
			if f.Err != nil {
				state, said = "warn", f.Err.Error()
			}
			if f.Err != nil && !f.Warning {
				if state = "FAIL"; code != exit.Usage {
					code = exit.Of(f.Err)
				}
			}
			fmt.Fprintf(o.Out, "%-5s %s: %s\n", state, text.Line(f.Name), strings.ReplaceAll(text.Clean(said), "\n", "\n      "))
		})
		return exit.Silently(code)
	})
}
