package cli

import "github.com/spf13/cobra"

func (a *app) addStackCommands() {
	a.internal.AddCommand(&cobra.Command{
		Use:   "hold",
		Short: "Do nothing until stopped, to keep a container's namespaces alive",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { <-cmd.Context().Done() },
	})
}
