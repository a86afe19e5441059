package telemetry

import (
	"math"

	"tierloop/e2e/msp"
)

// Replies returns what iNav would answer to polls.
func (m Moment) Replies() []msp.Message {
	fix, velocity := m.gps()
	gps := msp.RawGPS{Satellites: uint8(fix.Satellites), Alt: saturated(fix.AltM), HDOP: uint16(round(fix.HDOP * 100))}
	if fix.Type >= 2 {
		gps.Fix = uint8(min(fix.Type-1, msp.Fix3D))
	}
	gps.Lat, gps.Lon = fix.Position.E7()
	speed, course := groundTrack(velocity)
	gps.Speed, gps.Course = speed, angle(course, 10)

	height := round(m.RelativeAltM * 100)
	return []msp.Message{
		msp.RawIMU{Acc: Upright(m.Acc, 512.0/1000), Gyro: Upright(m.Gyro, 180/math.Pi/1000), Mag: Upright(m.Mag, 1)},
		msp.Attitude{Roll: saturated(m.RollDeg * 10), Pitch: saturated(-m.PitchDeg * 10), Yaw: int16(angle(m.HeadingDeg, 1))},
		msp.Altitude{Estimate: height, Baro: height, Climb: saturated(-velocity[2] * 100)},
		gps,
		msp.AirSpeed(round(m.Airspeed * 100)),
	}
}

// Upright scales a vector, and turns it from forward, right and down into iNav's forward, left and up.
func Upright(v [3]float64, factor float64) [3]int16 {
	return scaled([3]float64{v[0], -v[1], -v[2]}, factor)
}
