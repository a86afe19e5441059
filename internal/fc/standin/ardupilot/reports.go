package ardupilot

import (
	"math"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
)

const firstEKFReport = 2860 * time.Millisecond

// reports are all that the stand-in can send, in the firmware's order.
var reports = []report{
	reportOf(always, firstHeartbeat, (*autopilot).heartbeat),
	reportOf(onRequest, 0, (*autopilot).version),
	reportOf(apm.MAV_DATA_STREAM_EXTRA1, firstStreams, (*autopilot).attitude),
	reportOf(apm.MAV_DATA_STREAM_POSITION, firstStreams, (*autopilot).globalPosition),
	reportOf(apm.MAV_DATA_STREAM_EXTENDED_STATUS, firstStreams, (*autopilot).systemStatus),
	reportOf(apm.MAV_DATA_STREAM_RAW_SENSORS, firstStreams, (*autopilot).rawIMU),
	reportOf(apm.MAV_DATA_STREAM_RAW_SENSORS, firstStreams, (*autopilot).scaledIMU2),
	reportOf(apm.MAV_DATA_STREAM_EXTENDED_STATUS, firstStreams, (*autopilot).gpsRaw),
	reportOf(apm.MAV_DATA_STREAM_EXTRA3, firstEKFReport, (*autopilot).ekfStatus),
}

func (a *autopilot) bootMs() uint32 { return uint32(a.now.Milliseconds()) }

func (a *autopilot) heartbeat() *apm.MessageHeartbeat {
	m := &apm.MessageHeartbeat{Type: apm.MAV_TYPE_FIXED_WING, Autopilot: apm.MAV_AUTOPILOT_ARDUPILOTMEGA, MavlinkVersion: 3}
	m.BaseMode, m.CustomMode, m.SystemStatus = 81, uint32(apm.PLANE_MODE_MANUAL), apm.MAV_STATE_STANDBY
	if !a.booted() {
		m.BaseMode, m.CustomMode, m.SystemStatus = 17, uint32(apm.PLANE_MODE_INITIALIZING), apm.MAV_STATE_CALIBRATING
	}
	return m
}

// version names the stand-in where the firmware gives its commit, so that no
// record of a run can mistake one for the other.
func (*autopilot) version() *apm.MessageAutopilotVersion {
	return &apm.MessageAutopilotVersion{Capabilities: 62319, FlightSwVersion: 0x040700FF, FlightCustomVersion: [8]uint8([]byte("stand-in"))}
}

// The aircraft is level and faces east.

func (a *autopilot) attitude() *apm.MessageAttitude {
	return &apm.MessageAttitude{TimeBootMs: a.bootMs(), Yaw: math.Pi / 2}
}

func (a *autopilot) rawIMU() *apm.MessageRawImu {
	return &apm.MessageRawImu{TimeUsec: uint64(a.now.Microseconds()), Zacc: -1000, Xmag: 30, Ymag: -193, Zmag: 475, Temperature: 2800}
}

func (a *autopilot) scaledIMU2() *apm.MessageScaledImu2 {
	return &apm.MessageScaledImu2{TimeBootMs: a.bootMs(), Zacc: -1000, Xmag: 30, Ymag: -193, Zmag: 475, Temperature: 2800}
}

func (a *autopilot) globalPosition() *apm.MessageGlobalPositionInt {
	m := &apm.MessageGlobalPositionInt{TimeBootMs: a.bootMs(), Lat: 298, Lon: 2172, Hdg: 9000} // near 0,0, but not zero
	if a.ekf.firstFix != 0 {
		m.Lat, m.Lon = a.ekf.position.E7()
	}
	if a.ekf.origin != 0 {
		m.Alt = a.ekf.altitude
	}
	return m
}

func (a *autopilot) systemStatus() *apm.MessageSysStatus {
	const gps = apm.MAV_SYS_STATUS_SENSOR_GPS
	m := &apm.MessageSysStatus{
		OnboardControlSensorsPresent: 325188671, OnboardControlSensorsEnabled: 308379711, OnboardControlSensorsHealth: 322011199,
		VoltageBattery: 12600, BatteryRemaining: 99,
	}
	if a.gps.raw.FixType == apm.GPS_FIX_TYPE_NO_GPS {
		m.OnboardControlSensorsPresent &^= gps
		m.OnboardControlSensorsEnabled &^= gps
	}
	if !a.gps.healthy() {
		m.OnboardControlSensorsHealth &^= gps
	}
	return m
}

func (a *autopilot) gpsRaw() *apm.MessageGpsRawInt { return &a.gps.raw }

func (a *autopilot) ekfStatus() *apm.MessageEkfStatusReport {
	return &apm.MessageEkfStatusReport{Flags: a.ekf.flags(a.now)}
}
