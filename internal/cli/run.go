package cli

func (a *app) addRunCommands() {}
