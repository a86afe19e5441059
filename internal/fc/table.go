package fc

import "strings"

const iNavConfigurator = "https://raw.githubusercontent.com/iNavFlight/inav-configurator/9.0.0/resources/public/sitl/linux/"

var table = []Controller{
	{
		Name: "ardupilot", Title: "ArduPilot", Service: "ardupilot-plane-sitl", Protocol: MAVLink,
		Network: "udp", SUTPort: 14550, ObserverPort: 5760,
		LogFile: "fc.tlog", StandIn: "stand-in ArduPilot",
		Program: "arduplane", Marks: []string{"ArduPlane V", "--speedup"}, Version: "ArduPlane 4.7.0",
		Releases: map[string]Release{
			"amd64": {URL: "https://firmware.ardupilot.org/Plane/stable-4.7.0/SITL_x86_64_linux_gnu/arduplane"},
		},
		Spell:            strings.ToUpper,
		NavigationParams: `EK3_\w+|AHRS_(GPS_\w+|OPTIONS|WIND_MAX)|GPS[12]?_DELAY_MS2?|GPS_AUTO_SWITCH|NAVL1_\w+|WP_(MAX_)?RADIUS`,
		ReplayCeilingM:   5000, Steps: true, Signs: true, SecondReceiver: true,
	},
	{
		Name: "inav", Title: "iNav", Service: "inav-sitl", Protocol: MSP,
		Network: "tcp", SUTPort: 5760, ObserverPort: 5761,
		LogFile: "fc.msp.jsonl", StandIn: "stand-in iNav",
		Program: "inav_SITL", Marks: []string{"--tcpbaseport"}, Version: "iNav 9.0.0",
		Releases: map[string]Release{
			"amd64": {iNavConfigurator + "inav_SITL", "6d6a011ba83e9c097a6a19b0989f1d253a687724f42a59953b4cd235d679a562"},
			"arm64": {iNavConfigurator + "arm64/inav_SITL", "c08476e15769668026b5e5fdff1536d3c85eb1118b01e695b0031e5589680d86"},
		},
		Spell: strings.ToLower, NavigationParams: `inav_(w|max|allow)_\w+|gps_min_sats|nav_wp_radius|nav_fw_wp_\w+|nav_position_timeout`,
		Spins: true, RelayedFixes: true,
	},
}
