// Package track owns the files that one flight leaves in a row's evidence: a
// Writer streams them as the flight goes, and a Reader reads them for the report.
// They hold flight time, in seconds from the start of the lead-in. Only wall.csv
// and the zero_utc line of flight.json differ between two flights that went the same.
package track

import (
	"strconv"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

// What a flight's folder holds.
const (
	InfoFile      = "flight.json"
	FixesFile     = "fixes.csv"
	TruthFile     = "truth.csv"
	AutopilotFile = "autopilot.csv" // closed loops only
	FramesFile    = "frames.csv"
	EventsFile    = "events.csv"
	WallFile      = "wall.csv" // the host's clock at each second of the flight
	GeoJSONFile   = "track.geojson"
	TruthTUM      = "truth.tum"
	EstimateTUM   = "estimate.tum"
	PicturesDir   = "pictures" // 00000012.jpg as the SUT got it, or 00000012-small.jpg
)

const dirPrefix = "flight-"

// Dir is the folder of a scenario's nth flight, within the row's folder.
func Dir(n int) string { return dirPrefix + strconv.Itoa(n) }

// Options describe a flight before it starts.
type Options struct {
	Number   int           // in its scenario, from 1
	Zero     time.Time     // flight time zero, on the run's clock
	Route    *flight.Route // nil when there is none
	Pictures bool          // keep frames and thumbnails
}

// Info is flight.json.
type Info struct {
	Number   int           `json:"flight"`
	Zero     time.Time     `json:"zero_utc"`
	Pictures bool          `json:"pictures"`
	Route    *flight.Route `json:"route,omitempty"`
}

// Fix is a position that the SUT sent, and how it was judged. A number that
// the SUT left out, or that could not be computed, is NaN.
type Fix struct {
	At time.Duration // when it was sent

	Position   geo.Point
	AltM       float64    // above sea level
	Velocity   [3]float64 // north, east, down in m/s
	YawDeg     float64    // clockwise from north
	Type       int        // MAVLink's GPS_FIX_TYPE: 2 is 2D, 3 is 3D
	Satellites int
	AccuracyM  float64 // horizontal, as claimed

	Delivered bool         // whether it reached the autopilot
	Truth     flight.State // at At

	ErrorM        float64 // horizontal distance from the truth
	AltErrorM     float64 // the estimate less the truth
	VelocityError float64 // in m/s, from the nearest true velocity within the age that a fix may have

	Age    time.Duration // of what it rests on; negative when unknown
	Frame  int           // the newest frame that the SUT had; negative before the first
	Label  string        // such as satellite_anchored
	Fault  string        // the injected fault that was active, if any
	Breach string        // the name of a limit that this fix is outside, if any
	Spoof  geo.Point     // where a spoofed GPS put the aircraft at At; zero without one
}

// EventKind says who or what an event comes from.
type EventKind string

// The kinds of event.
const (
	HandOver      EventKind = "hand-over"
	FaultBegins   EventKind = "fault begins" // the text names the fault
	FaultEnds     EventKind = "fault ends"   // with the same text
	SUTText       EventKind = "sut"
	AutopilotText EventKind = "autopilot"
	Note          EventKind = "note" // anything else that the scenario did or saw
	// Breach is the first fix outside a limit, which the text names. The Writer
	// adds it. Add one for a limit that no single fix breaks, to keep its frames.
	Breach EventKind = "breach"
)
