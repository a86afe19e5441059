// Package api is the conversation between a scenario's process and the
// coordinator. The scenario reports as it goes, so that its row keeps what it
// had measured when it hangs or crashes.
package api

import (
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/sat"
	"tierloop/internal/api/sut"
	"tierloop/internal/evidence/results"
	"tierloop/internal/service/site"
	"tierloop/internal/wire"
)

// Env is what a scenario is told about its run.
type Env struct {
	RunID     string
	Adapter   string
	Strategy  string
	BuildKind string
	Tier      results.Tier
	Seed      uint64

	// Addresses inside e2e-net. Those of things that the scenario does not
	// need are empty.
	Tap           string // the control port of the tap
	Observer      string // the flight controller's link for observers
	GroundStation string // the control port of the listener
	SatelliteURL  string

	SatelliteAuth sat.Auth
	SatelliteMock bool // false when the user has bound a real service
	Passkey       mavlink.Key
	Records       sut.Records
	FDRCapBytes   int64
	ReferenceDate time.Time // the day on which fresh tiles are fresh
}

// Brief starts a scenario.
type Brief struct {
	Env
	Length time.Duration
	Limits map[string]results.Limit // the user's ends of limits, by measurement
}

// Event is one thing that a scenario reports. One field is set.
type Event struct {
	Measurement *results.Measurement `json:",omitempty"` // replaces one of the same name
	Step        *results.Step        `json:",omitempty"` // replaces one of the same name and start
	Plot        *results.Plot        `json:",omitempty"`
	Held        bool                 `json:",omitempty"` // a check without a number held
	Failure     string               `json:",omitempty"` // the SUT's fault
	Error       string               `json:",omitempty"` // the environment's or the scenario's fault
	Note        string               `json:",omitempty"` // for the row's message
	Done        bool                 `json:",omitempty"` // the scenario and its cleanups have ended
}

// Action is something that a scenario does to the SUT.
type Action string

// The actions.
const (
	Start      Action = "start"       // and wait until it is ready
	Launch     Action = "launch"      // Start, without waiting
	Stop       Action = "stop"        // SIGTERM, its grace, SIGKILL
	Kill       Action = "kill"        // SIGKILL
	ExpectExit Action = "expect-exit" // its ending by itself is no failure, until it next starts
)

// The calls that the coordinator answers.
const (
	// Begin returns once everything that the scenario needs is ready.
	Begin  wire.Call[wire.None, Brief] = "begin"
	Report wire.Call[Event, wire.None] = "report"
	// Attach stores the stream as an attachment of that name.
	Attach wire.Stream[string] = "attach"
	// AppendReplay adds the stream to the row's replay.csv.
	AppendReplay wire.Stream[wire.None] = "replay-log"

	Control wire.Call[Action, wire.None]       = "sut.control"
	Health  wire.Call[wire.None, sut.Health]   = "sut.health"
	Samples wire.Call[wire.None, []sut.Sample] = "sut.samples"
	ListFDR wire.Call[wire.None, []site.File]  = "fdr.list"
	ReadFDR wire.Stream[string]                = "fdr.read"

	// Flight returns a flight of the given length.
	Flight wire.Call[time.Duration, flight.Flight] = "data.flight"
	Stills wire.Call[wire.None, []flight.Still]    = "data.stills"
	// Tiles mounts the tile cache, aged by the given months, and lists it.
	// Change the age only while the SUT is stopped.
	Tiles wire.Call[int, []flight.Tile] = "data.tiles"
	// Stage sends frames to where the SUT is, and returns a name for each.
	Stage wire.Call[[]flight.Frame, []string] = "frames.stage"
	// Play gives the time at which each frame appeared.
	Play wire.Feed[[]site.Cue, time.Time] = "frames.play"
)
