package cli

func (a *app) addReportCommands() {}
