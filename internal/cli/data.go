package cli

func (a *app) addDataCommands() {}
