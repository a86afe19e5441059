package api

import (
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/link"
	"tierloop/e2e/output"
	"tierloop/e2e/sat"
	"tierloop/e2e/stats"
	"tierloop/internal/api/sut"
	"tierloop/internal/docker/egress"
	"tierloop/internal/evidence/results"
	"tierloop/internal/service/site"
)

// Where a scenario finds the server. A SUT has neither variable.
const (
	URLVariable   = "SCENARIO_URL"
	TokenVariable = "SCENARIO_TOKEN"
)

// The ports of e2e-runner.
const (
	Port      = 5791 // the routes below
	ClockPort = 5792 // CLOCK_ADDRESS
)

// Route is one call: a POST of a JSON request to Path, with a JSON answer.
type Route[Request, Answer any] struct {
	Path string
	Need string // what the scenario must have declared, if anything
	Doc  string
}

// None is the request or the answer of a route that has none.
type None struct{}

// The needs that routes depend on, as manifests spell them.
const (
	NeedSUT              = "sut"
	NeedFlightController = "flight_controller"
	NeedGroundStation    = "ground_station"
	NeedFlightData       = "flight_data"
	NeedTileCache        = "tile_cache"
	NeedClosedLoop       = "closed_loop"
)

// The routes.
var (
	Begin   = Route[None, Brief]{"/v1/begin", "", "Waits until all that the scenario needs is ready. Call it first."}
	End     = Route[None, None]{"/v1/end", "", "Says that the scenario ran to its end, and has its flights judged."}
	Report  = Route[Event, None]{"/v1/report", "", "Reports a check, a failure, an error, a note, a step or a plot."}
	Measure = Route[Measuring, results.Measurement]{"/v1/measure", "", "Declares or sets a measurement, and gives it with the limit in force."}
	Attach  = Route[Attachment, None]{"/v1/attach", "", "Adds a file to the row's evidence. Send a long one in parts."}

	Now   = Route[None, time.Time]{"/v1/clock/now", "", "Reads the run's clock."}
	Sleep = Route[time.Duration, time.Time]{"/v1/clock/sleep", "", "Lets so much time pass on the run's clock, and reads it."}

	Control = Route[Action, None]{"/v1/sut/control", NeedSUT, "Does one of start, launch, stop, kill and expect-exit."}
	Health  = Route[None, sut.Health]{"/v1/sut/health", NeedSUT, "Says whether the SUT is running, and how it ended if not."}
	Samples = Route[None, []sut.Sample]{"/v1/sut/samples", NeedSUT, "Gives the readings of its resource use so far."}
	Egress  = Route[None, egress.Report]{"/v1/sut/egress", NeedSUT, "Tries to get out of the SUT's network."}
	ListFDR = Route[None, []site.File]{"/v1/fdr/list", NeedSUT, "Lists the FDR's files. GET " + FDRPath + "NAME reads one."}

	Flight = Route[time.Duration, flight.Flight]{"/v1/data/flight", NeedFlightData, "Gives so much of the flight as rows and frames."}
	Stills = Route[None, []flight.Still]{"/v1/data/stills", NeedFlightData, "Lists the photographs whose positions are known."}
	Tiles  = Route[int, []flight.Tile]{"/v1/data/tiles", NeedTileCache, "Mounts the tile cache, aged by so many months, and lists it."}

	Fly    = Route[flight.Plan, Flown]{"/v1/flight/fly", NeedFlightData, "Starts a flight, and returns at its hand-over."}
	Watch  = Route[None, Flown]{"/v1/flight/watch", NeedFlightData, "Flies the undisturbed flight that scenarios may share, and stops the SUT."}
	Play   = Route[Given, Flown]{"/v1/flight/play", NeedFlightData, "Starts to feed the given rows and frames to the SUT."}
	Wait   = Route[int, Flown]{"/v1/flight/wait", NeedFlightData, "Waits for the end of the flight with that number."}
	Land   = Route[int, Flown]{"/v1/flight/stop", NeedFlightData, "Ends the flight with that number where it is."}
	Frames = Route[stats.Span, []flight.Shown]{"/v1/flight/frames", NeedFlightData, "Lists the frames that were due in a span."}
	Track  = Route[stats.Span, []flight.Sample]{"/v1/flight/track", NeedClosedLoop, "Gives the truth and the autopilot's state in a span."}

	Fixes      = Route[stats.Span, output.Fixes]{"/v1/link/fixes", NeedFlightController, "Lists the fixes that the SUT sent in a span."}
	AwaitFixes = Route[Awaited, output.Fixes]{"/v1/link/await", NeedFlightController, "Waits for more fixes. It gives none when the span is over."}
	Labels     = Route[None, output.Labels]{"/v1/link/labels", NeedFlightController, "Lists the source labels that the SUT has named."}
	Records    = Route[None, []link.Record]{"/v1/link/records", NeedFlightController, "Lists every frame of the SUT's link."}
	Impair     = Route[link.Impairment, None]{"/v1/link/impair", NeedFlightController, "Cuts, delays or thins out the link from now on."}
	Inject     = Route[[][]byte, None]{"/v1/link/inject", NeedFlightController, "Sends frames to the firmware in the SUT's place."}

	Positions  = Route[stats.Span, output.Fixes]{"/v1/gcs/positions", NeedGroundStation, "Lists the positions that the ground station got."}
	Texts      = Route[stats.Span, []output.Text]{"/v1/gcs/texts", NeedGroundStation, "Lists the SUT's texts that the ground station got."}
	GCSRecords = Route[None, []link.Record]{"/v1/gcs/records", NeedGroundStation, "Lists every frame of the ground station's link."}
	Say        = Route[string, None]{"/v1/gcs/say", NeedGroundStation, "Has the ground station send the SUT a STATUSTEXT."}
)

// FDRPath is where a GET reads the FDR, with a file's name after it.
const FDRPath = "/v1/fdr/files/"

// Brief starts a scenario.
type Brief struct {
	Env    Env           `json:"env"`
	Length time.Duration `json:"length"`
	Now    time.Time     `json:"now"`

	SatelliteAuth sat.Auth `json:"satellite_auth"`
	Passkey       [32]byte `json:"passkey"`
}

// Measuring sets a measurement or, without a value, promises one.
type Measuring struct {
	Name  string          `json:"name"`
	Unit  string          `json:"unit,omitempty"`
	Doc   string          `json:"doc,omitempty"`
	Value *results.Number `json:"value,omitempty"`
	results.Limit
}

// Attachment is a file, or a part of one.
type Attachment struct {
	Name    string `json:"name"`
	Content []byte `json:"content"`
	More    bool   `json:"more,omitzero"` // another part follows
}

// Given is a flight that the scenario made itself.
type Given struct {
	Flight flight.Flight `json:"flight"`
	// LeadIn first flies the seconds before the flight's start, or hovers there, with the
	// GPS working, until the SUT sees. The flight's fixes are then judged.
	LeadIn bool `json:"lead_in,omitzero"`
	// GPS gives every row the true position and velocity, and marks the flight as a lead-in in replay.csv.
	GPS bool `json:"gps,omitzero"`
}

// Flown is a flight that has begun.
type Flown struct {
	Number int `json:"number"` // in its scenario, from 1
	// Span is from the hand-over until the end, which is as planned while the flight goes on.
	Span       stats.Span   `json:"span"`
	FirstFrame int          `json:"first_frame"` // the number of the first one after the hand-over
	Faults     []stats.Span `json:"faults"`      // when each was in force
	// FirstFix is the first usable fix of the lead-in, if the flight had one.
	FirstFix *output.Fix `json:"first_fix,omitempty"`
	// Route is that of a generated flight or a closed loop.
	Route *flight.Route `json:"route,omitempty"`
}

// Awaited asks for the fixes of a span, but for the first so many.
type Awaited struct {
	Span stats.Span `json:"span"`
	Seen int        `json:"seen"`
}
