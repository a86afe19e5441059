package cli

func (a *app) addMAVLinkCommands() {}
