// Package e2e is what scenario authors import. A Scenario is data plus one
// function, which drives the SUT through its public boundaries with a T.
package e2e

import (
	"time"

	"tierloop/e2e/flight"
)

// Scenario is one line of the test plan.
type Scenario struct {
	ID       string   // test_id in the report
	Name     string   // test_name in the report
	TracesTo []string // requirement ids
	Needs    Need     // nothing else is started for it
	Adapter  Adapter  // the only adapter it is planned for; default all

	// Length is how long the scenario replays or watches; see T.Length.
	Length Length
	// Budget is the time allowed on top of that length. Default: 1 minute.
	Budget time.Duration

	// Stepped allows the stepped clock. The scenario must then take its time from
	// T alone, and use no observer of the flight controller.
	Stepped bool
	// Watches says that the scenario only calls Watch, and then looks at what was
	// observed. Such scenarios may share one flight.
	Watches bool
	// World changes the configured route or wind.
	World flight.World
	// Settings are configuration keys, such as "sut.fdr.smoothed". Until they are
	// set the scenario is skipped, and its row says so. "sut.fdr.small_cap" also starts the SUT with that cap.
	Settings []string
	// Defines has one sentence for each measurement, which the report shows.
	Defines map[string]string

	Run func(*T)
}

// Length is a scenario's duration by default, and as specified (--full).
type Length struct {
	Quick, Full time.Duration
}

// Adapter is a kind of flight controller.
type Adapter string

// The adapters.
const (
	ArduPilot Adapter = "ardupilot"
	INav      Adapter = "inav"
)

// Need is a set of things that a scenario depends on; join them with |.
type Need uint

// What a scenario can need.
const (
	SUT              Need = 1 << iota // freshly started, with an empty FDR
	FlightController                  // the cell's, freshly booted, behind the tap
	GroundStation                     // the listener, with a new tlog window
	Satellite                         // the satellite service; the mock is reset
	FlightData                        // the flight, the stills and their ground truth
	TileCache                         // mounted into the SUT
	Bench                             // a Jetson: skipped on Tier-1
	Chamber                           // a thermal chamber: skipped without --enable-chamber
	QuietMachine                      // no other scenario of the run at the same time
	FreshStack                        // a whole stack that no other scenario has used
	ClosedLoop                        // the aircraft flies on the SUT's positions; it implies Flying
	Signing                           // MAVLink signing: skipped where the configuration declares it off
)

var needNames = []string{
	"sut", "flight_controller", "ground_station", "satellite", "flight_data",
	"tile_cache", "bench", "chamber", "quiet_machine", "fresh_stack", "closed_loop", "signing",
}

// Has reports whether n includes all of other.
func (n Need) Has(other Need) bool { return n&other == other }

// Names lists the set as manifests spell it. Names of ^Need(0) lists them all.
func (n Need) Names() []string {
	var names []string
	for i, name := range needNames {
		if n.Has(1 << i) {
			names = append(names, name)
		}
	}
	return names
}

// NeedNamed is the inverse of Names for one name.
func NeedNamed(name string) (Need, bool) {
	for i, known := range needNames {
		if name == known {
			return 1 << i, true
		}
	}
	return 0, false
}
