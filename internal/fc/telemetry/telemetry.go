// Package telemetry turns a row of data_imu.csv into what a flight controller
// would tell the SUT. A row's position and velocity are the ground truth, so
// they go out only when the caller reveals them.
package telemetry

import (
	"math"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/flight"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
)

// Moment is one row, as the flight controller is to tell it.
type Moment struct {
	flight.Row
	Uptime time.Duration // the controller's clock
	Reveal bool          // its GPS works
}

// gps is what the controller's receiver reports: the truth, a spoof or no fix.
func (m Moment) gps() (fix flight.Fix, velocity [3]float64) {
	switch {
	case m.Spoof != nil:
		return *m.Spoof, velocity
	case m.Reveal:
		return flight.Fix{Position: m.Position, AltM: m.AltM, Type: 3, HDOP: 1, Satellites: 12}, m.Velocity
	}
	return flight.Fix{Type: 1, HDOP: 99.99}, velocity
}

// MAVLink returns the messages that ArduPilot would push. The file has no roll
// or pitch, so ATTITUDE is level.
func (m Moment) MAVLink() [][]byte {
	ms := uint32(m.Uptime.Milliseconds())
	fix, velocity := m.gps()
	lat, lon := fix.Position.E7()
	speed, course := groundTrack(velocity)
	acc, gyro, mag, cms := scaled(m.Acc, 1), scaled(m.Gyro, 1), scaled(m.Mag, 1), scaled(velocity, 100)

	encoder := mavlink.Encoder{Source: mavlink.Autopilot}
	return [][]byte{
		encoder.Encode(&apm.MessageScaledImu2{
			TimeBootMs: ms,
			Xacc:       acc[0], Yacc: acc[1], Zacc: acc[2],
			Xgyro: gyro[0], Ygyro: gyro[1], Zgyro: gyro[2],
			Xmag: mag[0], Ymag: mag[1], Zmag: mag[2],
		}),
		encoder.Encode(&apm.MessageAttitude{
			TimeBootMs: ms, Yaw: float32(math.Remainder(m.HeadingDeg, 360) * math.Pi / 180),
			Rollspeed: float32(m.Gyro[0] / 1000), Pitchspeed: float32(m.Gyro[1] / 1000), Yawspeed: float32(m.Gyro[2] / 1000),
		}),
		encoder.Encode(&apm.MessageGpsRawInt{
			TimeUsec: uint64(m.Uptime.Microseconds()), FixType: apm.GPS_FIX_TYPE(fix.Type),
			Lat: lat, Lon: lon, Alt: round(fix.AltM * 1000),
			Eph: uint16(round(fix.HDOP * 100)), Epv: math.MaxUint16, SatellitesVisible: uint8(fix.Satellites),
			Vel: speed, Cog: angle(course, 100),
		}),
		encoder.Encode(&apm.MessageGlobalPositionInt{
			TimeBootMs: ms, Lat: lat, Lon: lon, Alt: round(m.AltM * 1000), RelativeAlt: round(m.RelativeAltM * 1000),
			Vx: cms[0], Vy: cms[1], Vz: cms[2], Hdg: angle(m.HeadingDeg, 100),
		}),
	}
}

// MSP returns the replies that iNav would give to polls.
func (m Moment) MSP() [][]byte {
	fix, velocity := m.gps()
	gps := msp.RawGPS{Satellites: uint8(fix.Satellites), Alt: saturated(fix.AltM), HDOP: uint16(round(fix.HDOP * 100))}
	if fix.Type >= 2 {
		gps.Fix = uint8(min(fix.Type-1, msp.Fix3D))
	}
	gps.Lat, gps.Lon = fix.Position.E7()
	speed, course := groundTrack(velocity)
	gps.Speed, gps.Course = speed, angle(course, 10)

	// The file's axes are forward, right and down; iNav's are forward, left and up.
	upright := func(v [3]float64) [3]float64 { return [3]float64{v[0], -v[1], -v[2]} }
	height := round(m.RelativeAltM * 100)
	return [][]byte{
		msp.Encode(msp.Reply, msp.RawIMU{
			Acc:  scaled(upright(m.Acc), 512.0/1000),
			Gyro: scaled(upright(m.Gyro), 180/math.Pi/1000),
			Mag:  scaled(upright(m.Mag), 1),
		}),
		msp.Encode(msp.Reply, msp.Attitude{Yaw: int16(angle(m.HeadingDeg, 1))}),
		msp.Encode(msp.Reply, msp.Altitude{Estimate: height, Baro: height, Climb: saturated(-velocity[2] * 100)}),
		msp.Encode(msp.Reply, gps),
	}
}

// groundTrack gives cm/s and degrees.
func groundTrack(velocity [3]float64) (speed uint16, course float64) {
	return uint16(saturated(100 * math.Hypot(velocity[0], velocity[1]))), math.Atan2(velocity[1], velocity[0]) * 180 / math.Pi
}

// angle gives at least 0 and under a full turn, in parts of a degree.
func angle(degrees float64, parts int32) uint16 {
	turn := 360 * parts
	return uint16((round(degrees*float64(parts))%turn + turn) % turn)
}

func round(v float64) int32 { return int32(math.Round(v)) }

func saturated(v float64) int16 { return int16(round(min(max(v, math.MinInt16), math.MaxInt16))) }

func scaled(v [3]float64, factor float64) [3]int16 {
	return [3]int16{saturated(v[0] * factor), saturated(v[1] * factor), saturated(v[2] * factor)}
}
