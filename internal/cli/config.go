package cli

func (a *app) addConfigCommands() {}
