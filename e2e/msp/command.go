package msp

import "fmt"

// Command says what a frame is about.
type Command uint16

// The commands that this package names. Any other number can be sent too.
const (
	CmdAPIVersion    Command = 1
	CmdVariant       Command = 2
	CmdVersion       Command = 3
	CmdBoardInfo     Command = 4
	CmdBuildInfo     Command = 5
	CmdFeatures      Command = 36
	CmdSetFeatures   Command = 37
	CmdReboot        Command = 68
	CmdLegacyStatus  Command = 101
	CmdRawIMU        Command = 102
	CmdRawGPS        Command = 106
	CmdHomeVector    Command = 107
	CmdAttitude      Command = 108
	CmdAltitude      Command = 109
	CmdAnalog        Command = 110
	CmdBoxNames      Command = 116
	CmdBoxIDs        Command = 119
	CmdSensorStatus  Command = 151
	CmdGPSStatistics Command = 166
	CmdSave          Command = 250
	CmdSetting       Command = 0x1003
	CmdSetSetting    Command = 0x1004
	CmdSensorGPS     Command = 0x1F03
	CmdStatus        Command = 0x2000
	CmdINavAnalog    Command = 0x2002
	CmdAirSpeed      Command = 0x2009
)

var commandNames = map[Command]string{
	CmdAPIVersion:    "MSP_API_VERSION",
	CmdVariant:       "MSP_FC_VARIANT",
	CmdVersion:       "MSP_FC_VERSION",
	CmdBoardInfo:     "MSP_BOARD_INFO",
	CmdBuildInfo:     "MSP_BUILD_INFO",
	CmdFeatures:      "MSP_FEATURE",
	CmdSetFeatures:   "MSP_SET_FEATURE",
	CmdReboot:        "MSP_REBOOT",
	CmdLegacyStatus:  "MSP_STATUS",
	CmdRawIMU:        "MSP_RAW_IMU",
	CmdRawGPS:        "MSP_RAW_GPS",
	CmdHomeVector:    "MSP_COMP_GPS",
	CmdAttitude:      "MSP_ATTITUDE",
	CmdAltitude:      "MSP_ALTITUDE",
	CmdAnalog:        "MSP_ANALOG",
	CmdBoxNames:      "MSP_BOXNAMES",
	CmdBoxIDs:        "MSP_BOXIDS",
	CmdSensorStatus:  "MSP_SENSOR_STATUS",
	CmdGPSStatistics: "MSP_GPSSTATISTICS",
	CmdSave:          "MSP_EEPROM_WRITE",
	CmdSetting:       "MSP2_COMMON_SETTING",
	CmdSetSetting:    "MSP2_COMMON_SET_SETTING",
	CmdSensorGPS:     "MSP2_SENSOR_GPS",
	CmdStatus:        "MSP2_INAV_STATUS",
	CmdINavAnalog:    "MSP2_INAV_ANALOG",
	CmdAirSpeed:      "MSP2_INAV_AIR_SPEED",
}

// String is the firmware's name for the command, or else its number.
func (c Command) String() string {
	if name, ok := commandNames[c]; ok {
		return name
	}
	return fmt.Sprintf("0x%04X", uint16(c))
}

// IsSensor reports whether c carries a sensor reading, which is never answered.
func (c Command) IsSensor() bool { return c>>8 == 0x1F }
