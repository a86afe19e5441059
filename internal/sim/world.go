// Package sim describes the simulated world of a run. The packages below it
// are its parts: the airframe, the camera and the ground.
package sim

import (
	"tierloop/e2e/flight"
	"tierloop/internal/sim/camera"
)

// Origin says where a run's pictures come from.
type Origin string

// The origins.
const (
	Synthetic Origin = "synthetic" // made up from the seed
	Rendered  Origin = "rendered"  // from the user's own map
	Recorded  Origin = "recorded"  // the user's data folder; only for World.Flight
	None      Origin = "none"      // only for World.Ground: the user has a recording and no map
)

// The names in World.Routes. Only the synthetic ground has these routes.
const (
	Featureless = "featureless" // crosses a lake, where no picture can be matched
	Repeating   = "repeating"   // crosses an orchard that looks the same every few metres
)

// World is all that a worker needs to simulate flights, but for the ground's tiles.
type World struct {
	Camera     camera.Model            `json:"camera"`
	RTSP       bool                    `json:"rtsp"` // its frames are streamed too
	Flaws      flight.Flaws            `json:"flaws"`
	Conditions flight.Conditions       `json:"conditions"` // with the default route
	Routes     map[string]flight.Route `json:"routes"`     // others that a scenario can ask for
	Zoom       int                     `json:"zoom"`       // of the ground's tiles
	Ground     Origin                  `json:"ground"`     // what rendered frames show
	Flight     Origin                  `json:"flight"`     // what replays show

	// Recording is what the frames in the data folder are, when Flight is Recorded.
	// Those that "fixture build" wrote stay Synthetic or Rendered.
	Recording Origin `json:"recording,omitempty"`
}

// Synthetic reports whether replays show made-up ground.
func (w World) Synthetic() bool {
	return w.Flight == Synthetic || w.Flight == Recorded && w.Recording == Synthetic
}
