package aircraft

import (
	"math"
	"time"
)

// hoistAcceleration is about the most that a hoist adds to gravity or takes from it, in m/s².
const hoistAcceleration = 7

// Hoist lifts a held aircraft from the ground to the first waypoint. A firmware
// that arms on the ground counts its heights from there, as in a real flight.
// The zero value has the aircraft up already.
type Hoist struct {
	HeightM float64
	From    time.Duration // on the firmware's clock; zero while it stands on the ground
}

// Length is how long the hoist takes.
func (h Hoist) Length() time.Duration {
	return time.Duration(math.Sqrt(2*math.Pi*h.HeightM/hoistAcceleration) * float64(time.Second)).Round(time.Second)
}

// At returns how far below the flight model the aircraft is, and its upward speed and acceleration.
func (h Hoist) At(now time.Duration) (below, speed, acceleration float64) {
	if h.From == 0 {
		return h.HeightM, 0, 0
	}
	seconds := h.Length().Seconds()
	done := (now - h.From).Seconds() / seconds
	if done >= 1 {
		return 0, 0, 0
	}
	sin, cos := math.Sincos(2 * math.Pi * done)
	return h.HeightM * (1 - done + sin/(2*math.Pi)), h.HeightM / seconds * (1 - cos), 2 * math.Pi * h.HeightM / (seconds * seconds) * sin
}
