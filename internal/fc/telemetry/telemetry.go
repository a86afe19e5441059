// Package telemetry turns a flight's row into what a flight controller would
// tell the SUT. A row's position and velocity are the ground truth, so they go
// out only when the caller reveals them.
package telemetry

import (
	"math"
	"time"

	"tierloop/e2e/flight"
)

// Moment is one row, as the flight controller is to tell it.
type Moment struct {
	flight.Row
	Uptime time.Duration // the controller's clock
	Reveal bool          // its GPS works
	Over   bool          // the flight has ended, and this has no row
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
