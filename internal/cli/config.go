package cli

func (a *app) addConfigCommands() {
	a.root.AddCommand(scanCommand())
}
