package cli

func (a *app) addBenchCommands() {}
