package ardupilot

import (
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/flight"
	"tierloop/internal/fc/telemetry"
)

const firstEKFReport = 2860 * time.Millisecond

// reports are all that the stand-in can send, in the firmware's order.
var reports = []report{
	reportOf(always, firstHeartbeat, (*Autopilot).heartbeat),
	reportOf(onRequest, 0, (*Autopilot).version),
	reportOf(apm.MAV_DATA_STREAM_EXTRA1, firstStreams, (*Autopilot).attitude),
	reportOf(apm.MAV_DATA_STREAM_POSITION, firstStreams, (*Autopilot).globalPosition),
	reportOf(apm.MAV_DATA_STREAM_EXTENDED_STATUS, firstStreams, (*Autopilot).systemStatus),
	reportOf(apm.MAV_DATA_STREAM_RAW_SENSORS, firstStreams, (*Autopilot).rawIMU),
	reportOf(apm.MAV_DATA_STREAM_RAW_SENSORS, firstStreams, (*Autopilot).scaledIMU2),
	reportOf(apm.MAV_DATA_STREAM_EXTENDED_STATUS, firstStreams, (*Autopilot).gpsRaw),
	reportOf(apm.MAV_DATA_STREAM_EXTRA2, firstStreams, (*Autopilot).hud),
	reportOf(apm.MAV_DATA_STREAM_EXTRA3, firstStreams, (*Autopilot).systemTime),
	reportOf(apm.MAV_DATA_STREAM_EXTRA3, firstEKFReport, (*Autopilot).ekfStatus),
}

func (a *Autopilot) bootMs() uint32 { return uint32(a.now.Milliseconds()) }

func (a *Autopilot) heartbeat() *apm.MessageHeartbeat {
	m := &apm.MessageHeartbeat{Type: apm.MAV_TYPE_FIXED_WING, Autopilot: apm.MAV_AUTOPILOT_ARDUPILOTMEGA, MavlinkVersion: 3}
	m.BaseMode, m.CustomMode, m.SystemStatus = 81, uint32(apm.PLANE_MODE_MANUAL), apm.MAV_STATE_STANDBY
	if !a.booted() {
		m.BaseMode, m.CustomMode, m.SystemStatus = 17, uint32(apm.PLANE_MODE_INITIALIZING), apm.MAV_STATE_CALIBRATING
	}
	if a.flight != nil {
		m.BaseMode, m.CustomMode, m.SystemStatus = 217, uint32(apm.PLANE_MODE_AUTO), apm.MAV_STATE_ACTIVE
	}
	return m
}

// version names the stand-in where the firmware gives its commit, so that no
// record of a run can mistake one for the other.
func (*Autopilot) version() *apm.MessageAutopilotVersion {
	return &apm.MessageAutopilotVersion{Capabilities: 62319, FlightSwVersion: 0x040700FF, FlightCustomVersion: [8]uint8([]byte("stand-in"))}
}

// moment is what it believes. At rest the aircraft is level and faces east.
func (a *Autopilot) moment() telemetry.Moment {
	if a.flight != nil {
		return telemetry.Moment{Row: a.flight.believed(), Uptime: a.loop, Reveal: true}
	}
	return telemetry.Moment{Row: flight.Row{HeadingDeg: 90, Acc: [3]float64{0, 0, -1000}, Mag: [3]float64{30, -193, 475}}, Uptime: a.now}
}

func (a *Autopilot) attitude() *apm.MessageAttitude     { return a.moment().Attitude() }
func (a *Autopilot) scaledIMU2() *apm.MessageScaledImu2 { return a.moment().ScaledIMU2() }
func (a *Autopilot) hud() *apm.MessageVfrHud            { return a.moment().HUD() }

func (a *Autopilot) rawIMU() *apm.MessageRawImu {
	m := a.scaledIMU2()
	return &apm.MessageRawImu{
		TimeUsec: uint64(m.TimeBootMs) * 1000, Xacc: m.Xacc, Yacc: m.Yacc, Zacc: m.Zacc,
		Xgyro: m.Xgyro, Ygyro: m.Ygyro, Zgyro: m.Zgyro, Xmag: m.Xmag, Ymag: m.Ymag, Zmag: m.Zmag,
	}
}

func (a *Autopilot) systemTime() *apm.MessageSystemTime {
	return &apm.MessageSystemTime{TimeUnixUsec: uint64(max(a.wall().UnixMicro(), 0)), TimeBootMs: a.bootMs()}
}

func (a *Autopilot) globalPosition() *apm.MessageGlobalPositionInt {
	if a.flight != nil {
		return a.moment().GlobalPosition()
	}
	m := &apm.MessageGlobalPositionInt{TimeBootMs: a.bootMs(), Lat: 298, Lon: 2172, Hdg: 9000} // near 0,0, but not zero
	if a.ekf.firstFix != 0 {
		m.Lat, m.Lon = a.ekf.position.E7()
	}
	if a.ekf.origin != 0 {
		m.Alt = a.ekf.altitude
	}
	return m
}

func (a *Autopilot) systemStatus() *apm.MessageSysStatus {
	const gps = apm.MAV_SYS_STATUS_SENSOR_GPS
	m := &apm.MessageSysStatus{
		OnboardControlSensorsPresent: 325188671, OnboardControlSensorsEnabled: 308379711, OnboardControlSensorsHealth: 322011199,
		VoltageBattery: 12600, BatteryRemaining: 99,
	}
	if a.gps[0].raw.FixType == apm.GPS_FIX_TYPE_NO_GPS {
		m.OnboardControlSensorsPresent &^= gps
		m.OnboardControlSensorsEnabled &^= gps
	}
	if !a.receiverInUse().healthy() {
		m.OnboardControlSensorsHealth &^= gps
	}
	return m
}

func (a *Autopilot) gpsRaw() *apm.MessageGpsRawInt { return &a.gps[0].raw }

func (a *Autopilot) ekfStatus() *apm.MessageEkfStatusReport {
	if a.flight != nil {
		return a.flight.status(a.now)
	}
	return &apm.MessageEkfStatusReport{Flags: a.ekf.flags(a.now)}
}
