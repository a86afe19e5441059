package cli

func (a *app) addSimulatorCommands() {}
