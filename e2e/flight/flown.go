package flight

import (
	"time"

	"tierloop/e2e/geo"
)

// Shown is a frame as the SUT was given it. Its times are on the run's clock.
type Shown struct {
	Number   int       `json:"number"` // in its file's name
	Kind     Kind      `json:"kind,omitempty"`
	Captured time.Time `json:"captured"`
	Due      time.Time `json:"due"`
	Appeared time.Time `json:"appeared"`

	// The truth when it was captured.
	Position geo.Point `json:"position"`
	ReachM   float64   `json:"reach_m"` // how far from there the ground in the picture can be
}

// Sample is one moment of a closed loop: the truth, and what the autopilot made of it.
type Sample struct {
	At        time.Time `json:"at"`
	Truth     State     `json:"truth"`
	Autopilot Autopilot `json:"autopilot"`

	EstimateErrorM float64 `json:"estimate_error_m"` // of the autopilot's position
	OffRouteM      float64 `json:"off_route_m"`      // the truth's distance from the route
	NearWaypoint   bool    `json:"near_waypoint"`    // where any aircraft cuts the corner
	HeightErrorM   float64 `json:"height_error_m"`   // the true height less the route's
	// Disturbed says that a fault excuses the SUT here, or that it is recovering from one.
	Disturbed bool `json:"disturbed"`
}

// Time is when the frame was due.
func (s Shown) Time() time.Time { return s.Due }

// Time is that of the sample.
func (s Sample) Time() time.Time { return s.At }
