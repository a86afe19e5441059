package cli

import "github.com/spf13/cobra"

func importCommand() *cobra.Command {
	return group("import", "Make a data folder or a tile cache from what a team has")
}
