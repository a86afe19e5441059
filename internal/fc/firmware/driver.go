// Package firmware is what a tap needs of a flight controller, real or stand-in:
// the interface that each controller's package fills, and a running instance.
package firmware

import (
	"context"
	"io"
	"time"

	"tierloop/e2e/fc"
	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	"tierloop/internal/fc/control"
	"tierloop/internal/fc/telemetry"
)

// Driver is one flight controller's behaviour.
type Driver interface {
	// Boot starts the firmware that i.Spec asks for, configures it, and sets
	// i.Info.Version. The machine then waits for Begin at no cost.
	Boot(ctx context.Context, i *Instance) (Machine, error)
	// Protocol serves one session. Key may be nil, and now is the run's clock.
	Protocol(key *mavlink.Key, now func() time.Time) Protocol
	// Observe watches a controller, simulated or not, over a link that it then owns.
	Observe(link io.ReadWriteCloser, key *mavlink.Key) Observer
}

// Port names one of the firmware's serial ports.
type Port int

// The ports. A firmware may lack the ground station's.
const (
	GroundStationPort Port = iota
	SUTPort
	ObserverPort
)

// Output gets what the firmware sends, with the time on its own clock. It may
// be called from any goroutine, and does not keep b.
type Output func(port Port, b []byte, at time.Duration)

// Machine is a booted firmware and, in a closed loop, the aircraft that it
// flies. Its clock moves only in Advance, unless it is real firmware that cannot
// step. It is for one goroutine at a time. A crash is reported to its Instance.
type Machine interface {
	// Begin starts the scenario, and returns the time on the run's clock at which the firmware's read zero.
	Begin(ctx context.Context, now func() time.Time, out Output) (booted time.Time, err error)
	// Send writes to a port at the time of the last Advance.
	Send(port Port, b []byte)
	// SetGPS changes the aircraft's own receiver.
	SetGPS(control.GPS)
	// Advance runs the firmware up to a time on its clock. An earlier time does nothing.
	Advance(ctx context.Context, to time.Duration) error
	// Report fills all but the link's own fields, as of the last Advance. It gives each estimate once.
	Report() Report
}

// Report is the firmware's part of control.Stepped.
type Report struct {
	SigningClock uint64
	Lag          time.Duration // only for firmware that keeps its own time: how long a question has waited
	Truth        flight.State
	Autopilot    []flight.Autopilot
	Crashed      bool
}

// Role is what a frame does to the firmware.
type Role int

// The roles.
const (
	Command  Role = iota // anything that may change it
	Question             // it only reads
	Fix                  // a position for its GPS driver
)

// Protocol is how a tap reads the SUT's link.
type Protocol interface {
	// Cut returns the length of the frame or the noise at the start of b, or 0
	// when it takes more bytes to tell.
	Cut(b []byte) (n int, frame bool)
	Classify(frame []byte) (messageType uint32, role Role)
	Describe(frame []byte) string
	// Shared reports whether several observers can use one link at once.
	Shared() bool

	// Screen decides on a frame of the firmware's during a replay.
	Screen(frame []byte) (instead []byte, withheld bool)
	// Replay takes a row that is due, and returns the frames to push to the SUT, if any.
	Replay(telemetry.Moment) [][]byte
}

// Observer is what "tierloop probe" needs of a controller.
type Observer interface {
	fc.Observer
	Simulated(ctx context.Context) (bool, error)
	// Describe shows the settings and the state that decide whether it takes a position.
	Describe(ctx context.Context, show func(label, format string, args ...any)) error
	// Alone makes sure that a fix would reach this controller and no other.
	Alone(ctx context.Context) error
	// SendFix sends one good 3D fix at rest.
	SendFix(ctx context.Context, at geo.Point, altM float64) error
}
