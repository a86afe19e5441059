package flight

import (
	"math"
	"time"
)

// ColdBoot is the pose that a flight controller holds when the SUT starts with
// no history: the first row's position, height and attitude, at rest.
func (f Flight) ColdBoot() Row { return f.Rows[0].AtRest() }

// AtRest is the row of an aircraft that holds this pose.
func (r Row) AtRest() Row {
	const radians = math.Pi / 180
	sinRoll, cosRoll := math.Sincos(r.RollDeg * radians)
	sinPitch, cosPitch := math.Sincos(r.PitchDeg * radians)
	r.At, r.BootMS, r.Spoof, r.Airspeed, r.Gyro, r.Velocity = 0, 0, nil, 0, [3]float64{}, [3]float64{}
	r.Acc = [3]float64{1000 * sinPitch, 0 - 1000*sinRoll*cosPitch, -1000 * cosRoll * cosPitch}
	return r
}

// Hover is a flight that stays at one pose, and shows one picture at 3 Hz.
func Hover(pose Row, picture Frame, length time.Duration) Flight {
	f := Flight{Length: length}
	for pose.At = 0; pose.At < length; pose.At += time.Second / 10 {
		f.Rows = append(f.Rows, pose)
	}
	for n := time.Duration(0); n*time.Second/3 < length; n++ {
		picture.At = n * time.Second / 3
		f.Frames = append(f.Frames, picture)
	}
	return f
}
