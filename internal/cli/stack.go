package cli

func (a *app) addStackCommands() {}
