// Package api is the scenario contract: the HTTP routes that a scenario calls on
// the scenario server, and the session in which that server calls the coordinator.
// A scenario reports as it goes, so its row keeps what it had measured when it
// hangs or crashes.
package api

import (
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/sat"
	"tierloop/internal/api/sut"
	"tierloop/internal/docker/egress"
	"tierloop/internal/evidence/results"
	"tierloop/internal/service/site"
	"tierloop/internal/sim"
	"tierloop/internal/wire"
)

// Env is what a scenario is told about its run.
type Env struct {
	RunID     string       `json:"run_id"`
	Adapter   string       `json:"fc_adapter"`
	Strategy  string       `json:"vio_strategy"`
	BuildKind string       `json:"build_kind"`
	Tier      results.Tier `json:"tier"`
	Seed      uint64       `json:"seed"`
	Stepped   bool         `json:"stepped"` // the scenario is on the stepped clock

	// Addresses inside e2e-net. Those of things that the scenario does not need are empty.
	Observer     string `json:"observer"` // the flight controller's link for observers
	SatelliteURL string `json:"satellite_url"`

	SatelliteAuth sat.Auth    `json:"-"`
	SatelliteMock bool        `json:"satellite_mock"` // false when the user has bound a real service
	Passkey       mavlink.Key `json:"-"`
	Unsigned      bool        `json:"unsigned"` // the configuration declares signing off

	Records       sut.Records   `json:"fdr_names"`
	Texts         sut.Texts     `json:"texts"`
	FDRCapBytes   int64         `json:"fdr_cap_bytes"`
	ReferenceDate time.Time     `json:"reference_date"` // the day on which fresh tiles are fresh
	FramePeriod   time.Duration `json:"frame_period"`
	FrameWidth    int           `json:"frame_width"`
	FrameHeight   int           `json:"frame_height"`
}

// Setup is what the scenario server is told when its scenario may begin.
type Setup struct {
	Env    Env
	Needs  []string      // as manifests spell them
	Length time.Duration // the scenario's own
	Budget time.Duration
	Limits map[string]results.Limit // the user's ends of limits, for what is measured in every flight

	// Credentials, which Env keeps out of JSON.
	SatelliteAuth sat.Auth
	Passkey       [32]byte

	Tap, GroundStation string    // control ports; empty when not needed
	MAVLink            bool      // the SUT's link speaks MAVLink, not MSP
	Booted             time.Time // when the autopilot's clock read zero
	Epoch              time.Time // where the stepped clock starts; zero on the wall clock
	ReplayCeilingM     float64   // as in fc.Controller
	SecondReceiver     bool
	SUTTimeout         time.Duration // for a stepped SUT to connect, and to answer a step

	World       sim.World
	DataKey     string // equal for two scenarios only if their map and recording are
	SecretTexts bool   // the SUT's texts may hold a secret, so they stay out of the flight's events
	Pictures    bool   // keep frames in the evidence
}

// Event is one thing that a scenario, or the server on its behalf, reports. One field is set.
type Event struct {
	Step    *results.Step `json:"step,omitempty"` // replaces one of the same name and start
	Plot    *results.Plot `json:"plot,omitempty"`
	Held    bool          `json:"held,omitzero"`     // a check without a number held
	Failure string        `json:"failure,omitempty"` // the SUT's fault
	Error   string        `json:"error,omitempty"`   // the environment's or the scenario's fault
	Note    string        `json:"note,omitempty"`    // for the row's message
}

// Finding is an Event as the coordinator gets it, with what only the server can say.
type Finding struct {
	Event
	At          time.Time            // on the run's clock
	Measurement *results.Measurement // replaces one of the same name that was only declared
	// Harness marks what the server found itself. It counts for every scenario that shares the flight.
	Harness bool
	Late    string // the SUT did not get its input on time
	Flew    bool   // a flight has begun
	Done    bool   // the scenario has ended, and its flights have been judged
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

// Picture names an image that the coordinator has: a file that it handed out or, without one, a tile of the ground.
type Picture struct {
	Path   string
	Ground flight.TileID
}

// Session lists the calls that the coordinator answers for the scenario server.
var Session = struct {
	// Begin returns once everything that the scenario needs is ready.
	Begin  wire.Call[wire.None, Setup]
	Report wire.Call[Finding, wire.None]
	// Measure records a measurement of the scenario's, and gives it with the user's limit in force.
	Measure wire.Call[results.Measurement, results.Measurement]
	// Progress says that the stepped clock is moving, so the scenario has not hung.
	Progress wire.Call[wire.None, wire.None]
	// Attach stores the stream as an attachment of that name.
	Attach wire.Stream[string]
	// Evidence stores the stream in the row's folder, under that path.
	Evidence wire.Stream[string]

	Control wire.Call[Action, wire.None]
	// EndSUT stops the SUT for good, as after any scenario.
	EndSUT  wire.Call[wire.None, wire.None]
	Health  wire.Call[wire.None, sut.Health]
	Samples wire.Call[wire.None, []sut.Sample]
	Egress  wire.Call[wire.None, egress.Report]
	ListFDR wire.Call[wire.None, []site.File]
	ReadFDR wire.Stream[string]

	// Recording returns the user's whole recorded flight.
	Recording wire.Call[wire.None, flight.Flight]
	Stills    wire.Call[wire.None, []flight.Still]
	// Tiles mounts the tile cache, aged by the given months, and lists it.
	Tiles    wire.Call[int, []flight.Tile]
	Pictures wire.Exchange[Picture, []byte]
	// Skew measures the clock of a SUT's site that is not the worker's own.
	Skew wire.Call[wire.None, site.Clock]
	// Frames leads to that site's frame stream.
	Frames wire.Stream[time.Duration]

	// Close goes the other way. It returns when the server has sent all its evidence.
	Close wire.Call[wire.None, wire.None]
}{
	"begin", "report", "measure", "progress", "attach", "evidence",
	"sut.control", "sut.end", "sut.health", "sut.samples", "sut.egress", "fdr.list", "fdr.read",
	"data.recording", "data.stills", "data.tiles", "data.pictures", "site.skew", "site.frames", "close",
}
