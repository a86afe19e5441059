package flight

import (
	"time"

	"tierloop/e2e/geo"
)

// State is the aircraft's true state at one time. The SUT is never told it.
type State struct {
	At       time.Duration `json:"at"`
	Position geo.Point     `json:"position"`
	AltM     float64       `json:"alt_m"`    // above sea level
	Velocity [3]float64    `json:"velocity"` // north, east, down in m/s

	// The attitude, applied in the order heading, pitch, roll. Positive is
	// clockwise from north, nose up and right wing down.
	RollDeg    float64 `json:"roll_deg"`
	PitchDeg   float64 `json:"pitch_deg"`
	HeadingDeg float64 `json:"heading_deg"`

	Rates    [3]float64 `json:"rates"`    // about forward, right and down, in rad/s
	Airspeed float64    `json:"airspeed"` // m/s
}

// Waypoint is a point of a route.
type Waypoint struct {
	geo.Point
	HeightM float64 `json:"height_m"` // above the ground
}

// Route is where the aircraft is to fly. It starts in the air at the first
// waypoint, heading for the second. After the last it flies the route again.
type Route struct {
	Waypoints []Waypoint `json:"waypoints"`
	Airspeed  float64    `json:"airspeed"` // m/s
}

// Wind is the air's motion.
type Wind struct {
	Speed   float64 `json:"speed"`    // m/s
	FromDeg float64 `json:"from_deg"` // where it comes from, clockwise from north
	Gusts   float64 `json:"gusts"`    // standard deviation in m/s
}

// Conditions are all that a simulated flight depends on.
type Conditions struct {
	Route      Route   `json:"route"`
	Wind       Wind    `json:"wind"`
	GroundAltM float64 `json:"ground_alt_m"` // the ground is flat, at this height above sea level
	Seed       uint64  `json:"seed"`         // of gusts and sensor errors
}

// Flaws are what a camera does to its pictures. The zero value has none.
type Flaws struct {
	Blur       float64       `json:"blur,omitempty"`        // standard deviation of a Gaussian, in pixels
	MotionBlur time.Duration `json:"motion_blur,omitempty"` // the exposure time; only rendered frames have it
	Noise      float64       `json:"noise,omitempty"`       // standard deviation in grey levels
	Exposure   float64       `json:"exposure,omitempty"`    // stops too bright, or too dark when negative
	Haze       float64       `json:"haze,omitempty"`        // the share of contrast that is lost, 0 to 1
	Cloud      float64       `json:"cloud,omitempty"`       // the share of the picture that is covered, 0 to 1
	Dropped    float64       `json:"dropped,omitempty"`     // the share of frames that never appear, 0 to 1
	Frozen     float64       `json:"frozen,omitempty"`      // the share that repeat the picture before, 0 to 1
	Late       time.Duration `json:"late,omitempty"`        // from a frame's capture until it appears
}

// Autopilot is what the flight controller believes at one time of a closed loop.
type Autopilot struct {
	At       time.Duration `json:"at"` // of the estimate, on the clock of State.At
	Position geo.Point     `json:"position"`
	AltM     float64       `json:"alt_m"` // above sea level

	// Navigating says that it flies its mission with an estimator that is healthy
	// and has an absolute position. Status says the same in the firmware's own
	// terms, such as "EKF flags 831".
	Navigating bool   `json:"navigating"`
	Status     string `json:"status"`

	// Innovations over their gates, for firmware that reports them. The
	// estimator rejects a fix above 1.
	PositionInnovation float64 `json:"position_innovation"`
	VelocityInnovation float64 `json:"velocity_innovation"`

	Reached int      `json:"reached"`         // waypoints that it counts as reached so far
	Texts   []string `json:"texts,omitempty"` // what it has said since the state before
}
