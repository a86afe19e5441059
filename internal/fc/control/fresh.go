// Package control is the protocol of a tap's and the ground station's control port.
package control

import (
	"time"

	"tierloop/e2e/flight"
)

// Options say which firmware a scenario needs. One that was booted ahead serves
// any options with the same Loop, SecondReceiver, Params and Unsigned.
type Options struct {
	// Epoch is when the stepped clock starts. Zero means the wall clock.
	Epoch time.Time
	// Loop, when set, has the firmware fly the flight model: the scenario begins
	// in the air, on its route. Without it the aircraft stands still, disarmed.
	Loop *flight.Conditions
	// SecondReceiver makes the SUT the firmware's second GPS, beside the aircraft's own.
	SecondReceiver bool
	// Replay withholds the firmware's own telemetry from the SUT, which gets Step.Telemetry instead.
	Replay bool
	// Params are the user's own firmware parameters.
	Params map[string]string
	// Unsigned leaves MAVLink signing off.
	Unsigned bool
	// GroundStation is the UDP "host:port" of the listener. The default is none.
	// On the stepped clock any value turns on Stepped.Relayed instead.
	GroundStation string
	// SUTHosts are the SUT's IP addresses or host names, which the observers' port
	// refuses. A name is looked up at each connection.
	SUTHosts []string
}

// Firmware describes a booted flight controller.
type Firmware struct {
	Version  string // as read from the wire
	StandIn  bool
	BootTime time.Duration // from its start until it was configured and ready
	// Booted is the time on the run's clock at which the autopilot's clock read zero.
	Booted time.Time
}
