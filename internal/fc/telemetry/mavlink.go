package telemetry

import (
	"math"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
)

// Messages returns what ArduPilot would push.
func (m Moment) Messages() []mavlink.Message {
	return []mavlink.Message{m.ScaledIMU2(), m.Attitude(), m.gpsRaw(), m.GlobalPosition(), m.HUD()}
}

func (m Moment) bootMs() uint32 { return uint32(m.Uptime.Milliseconds()) }

// ScaledIMU2 returns the accelerometer's, gyro's and compass's readings.
func (m Moment) ScaledIMU2() *apm.MessageScaledImu2 {
	acc, gyro, mag := scaled(m.Acc, 1), scaled(m.Gyro, 1), scaled(m.Mag, 1)
	return &apm.MessageScaledImu2{
		TimeBootMs: m.bootMs(),
		Xacc:       acc[0], Yacc: acc[1], Zacc: acc[2],
		Xgyro: gyro[0], Ygyro: gyro[1], Zgyro: gyro[2],
		Xmag: mag[0], Ymag: mag[1], Zmag: mag[2],
	}
}

// Attitude returns the angles and their rates.
func (m Moment) Attitude() *apm.MessageAttitude {
	radians := func(degrees float64) float32 { return float32(math.Remainder(degrees, 360) * math.Pi / 180) }
	return &apm.MessageAttitude{
		TimeBootMs: m.bootMs(), Roll: radians(m.RollDeg), Pitch: radians(m.PitchDeg), Yaw: radians(m.HeadingDeg),
		Rollspeed: float32(m.Gyro[0] / 1000), Pitchspeed: float32(m.Gyro[1] / 1000), Yawspeed: float32(m.Gyro[2] / 1000),
	}
}

func (m Moment) gpsRaw() *apm.MessageGpsRawInt {
	fix, velocity := m.gps()
	lat, lon := fix.Position.E7()
	speed, course := groundTrack(velocity)
	return &apm.MessageGpsRawInt{
		TimeUsec: uint64(m.Uptime.Microseconds()), FixType: apm.GPS_FIX_TYPE(fix.Type),
		Lat: lat, Lon: lon, Alt: round(fix.AltM * 1000),
		Eph: uint16(round(fix.HDOP * 100)), Epv: math.MaxUint16, SatellitesVisible: uint8(fix.Satellites),
		Vel: speed, Cog: angle(course, 100),
	}
}

// GlobalPosition returns the heights and the heading, with the receiver's position and velocity.
func (m Moment) GlobalPosition() *apm.MessageGlobalPositionInt {
	fix, velocity := m.gps()
	lat, lon := fix.Position.E7()
	cms := scaled(velocity, 100)
	return &apm.MessageGlobalPositionInt{
		TimeBootMs: m.bootMs(), Lat: lat, Lon: lon, Alt: round(m.AltM * 1000), RelativeAlt: round(m.RelativeAltM * 1000),
		Vx: cms[0], Vy: cms[1], Vz: cms[2], Hdg: angle(m.HeadingDeg, 100),
	}
}

// HUD returns the speeds, the heading and the altitude.
func (m Moment) HUD() *apm.MessageVfrHud {
	_, velocity := m.gps()
	return &apm.MessageVfrHud{
		Airspeed: float32(m.Airspeed), Groundspeed: float32(math.Hypot(velocity[0], velocity[1])),
		Heading: int16(angle(m.HeadingDeg, 1)), Alt: float32(m.AltM), Climb: float32(0 - velocity[2]),
	}
}
