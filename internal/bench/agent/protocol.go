// Package agent is the part of tierloop that runs on a bench, as root.
//
// Each ssh session runs Door, which starts or finds the holder and hands the
// session to it. Hold runs as the transient unit tierloop-agent.service, so it
// outlives a lost link. That unit is the lease: systemd allows one of that
// name, ends its children with it, and runs Restore however it ends.
package agent

import (
	"fmt"
	"time"

	"github.com/docker/go-units"

	"tierloop/internal/api/sut"
	"tierloop/internal/bench/sandbox"
	"tierloop/internal/docker/egress"
	"tierloop/internal/wire"
)

// Where we keep things on the board.
const (
	// DataDir holds the agent's builds and the test folders. Only root can
	// enter it; the SUT sees its parts through bind mounts.
	DataDir = "/var/lib/tierloop"
	BinDir  = DataDir + "/bin"

	fdrDir     = DataDir + "/fdr"
	tilesDir   = DataDir + "/tiles"
	framesDir  = DataDir + "/frames"
	scratchDir = DataDir + "/scratch"

	// rootDir is not in runDir, which is removed with all that is in it.
	rootDir = "/run/tierloop-root"
	unitDir = "/run/systemd/system" // so that no unit of ours outlives a reboot

	runDir      = "/run/tierloop"
	envFile     = runDir + "/env"
	passkeyFile = runDir + "/passkey"
	foundFile   = runDir + "/found.json"

	leaseUnit = "tierloop-agent.service"
)

// Keepalive is how often each side shows that it is there, which also renews
// the lease.
const Keepalive = 500 * time.Millisecond

// Purpose is why a session was opened.
type Purpose string

// The purposes.
const (
	Inspect Purpose = "inspect" // changes nothing and takes no lease
	Lease   Purpose = "lease"
	Resume  Purpose = "resume"
)

// Hello is the line that opens a session.
type Hello struct {
	Purpose Purpose
	Token   string // tells this lease from any other
	Holder  string
	Lease   time.Duration
	Units   []string
	StandIn bool
	Python  string
}

// Welcome answers it. Unless the session was refused, found the bench held or
// only inspects, a resume stream follows.
type Welcome struct {
	Refused string
	HeldBy  string
	Facts   Facts
	Survey  Survey
}

// Survey is what an inspection finds. The text is a problem, or empty.
type Survey struct {
	Units            map[string]string
	Tegrastats, Jtop string
	FreeBytes        int64
}

// Borrowing says how the units are set up for the whole lease.
type Borrowing struct {
	FDR, Tiles, Frames, PasskeyPath string // as the SUT sees them

	Passkey                                  []byte
	AllowDevices, AllowPaths, AllowAddresses []string
	FCSerial                                 string // the SUT's device that a pseudo-terminal stands in for
	StopGrace                                time.Duration
	MinFreeBytes                             int64
	VersionCommand                           []string
	ExpectVersion                            string
}

// Borrowed describes the SUT that is installed.
type Borrowed struct {
	Versions map[string]string // by unit
	Secrets  map[string]string // in the units' own environment, by label
}

// Scenario says how to run the SUT next.
type Scenario struct {
	sut.Launch
	SerialTo string // the TCP address, on the runner's side, that FCSerial leads to
}

// Started describes a start of the SUT.
type Started struct {
	ID string // of the invocation
	// Seen is nil when the SUT had ended before it could be looked at.
	Seen *sandbox.Seen
}

// Sampling says how to run the samplers.
type Sampling struct {
	Interval time.Duration
	Python   string
}

// The samplers.
const (
	Tegrastats = "tegrastats"
	Jtop       = "jtop"
)

// Event is a sampler's line, or why there will be none for a while.
type Event struct {
	At        time.Duration // on the board's monotonic clock, from any origin
	Tool      string
	Line      string `json:",omitempty"`
	Problem   string `json:",omitempty"`
	Throttled *bool  `json:",omitempty"` // with each tegrastats line, when the board can tell
}

// Target is an address on the runner's side.
type Target struct{ Network, Address string }

// Finished closes a scenario.
type Finished struct {
	Events      int      // sent so far
	Fault       string   // what the bench, not the SUT, did wrong in the scenario
	Uncollected []string // why, for each evidence path or file that will not be sent
}

// What the holder serves, besides a site and tunnels to the SUT's loopback.
const (
	CallBorrow  wire.Call[Borrowing, Borrowed]     = "bench.borrow"
	CallRelease wire.Call[wire.None, wire.None]    = "bench.release"
	CallForward wire.Call[Target, string]          = "bench.forward" // answers a loopback address that leads there
	CallReset   wire.Call[Scenario, wire.None]     = "bench.reset"
	CallStart   wire.Call[wire.None, Started]      = "bench.start"
	CallStop    wire.Call[bool, wire.None]         = "bench.stop" // true: by SIGKILL at once
	CallWait    wire.Call[string, wire.None]       = "bench.wait" // until that invocation has ended
	CallHealth  wire.Call[wire.None, sut.Health]   = "bench.health"
	CallFinish  wire.Call[wire.None, Finished]     = "bench.finish"
	CallPing    wire.Call[wire.None, wire.None]    = "bench.ping"
	CallEgress  wire.Call[[]string, egress.Report] = "bench.egress" // also tries these TCP addresses

	StreamEvents   wire.Stream[Sampling]  = "bench.events"   // JSON
	StreamJournal  wire.Stream[string]    = "bench.journal"  // follows an invocation; without one, all since Reset
	StreamEvidence wire.Stream[wire.None] = "bench.evidence" // tar
)

// CheckDisk refuses a disk so full that the SUT could fail for that reason.
func CheckDisk(free, least int64) error {
	if free >= least {
		return nil
	}
	return fmt.Errorf("the board's disk is full: %s free under %s, want %s (bench.min_free)",
		units.BytesSize(float64(free)), DataDir, units.BytesSize(float64(least)))
}
