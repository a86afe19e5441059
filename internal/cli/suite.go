package cli

func (a *app) addSuiteCommands() {}
