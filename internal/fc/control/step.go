package control

import (
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/link"
	"tierloop/internal/wire"
)

// Steps is how the scenario server drives a tap or the ground station. It is
// used on both clocks, about 25 times for each second of the run's clock.
const Steps wire.Exchange[Step, Stepped] = "link.step"

// Step moves a link on to a time. Its parts take effect in the order given here.
type Step struct {
	// Restarted says that a new SUT process is about to speak. The old one's
	// sockets are forgotten, and both counts of bytes start again at zero.
	Restarted bool
	// Await is how many bytes the SUT says that it has sent on this link. On the
	// stepped clock the SUT's bytes are held back until a Step asks for them.
	// They are then recorded at the time of the Step before, and passed on.
	Await int64

	// Impair, when set, replaces the link's impairment. gob cannot tell a pointer
	// to a zero value from nil, hence the slice: it has one element or none.
	Impair []link.Impairment
	// Inject goes to the firmware in the SUT's place.
	Inject [][]byte
	// Relayed are frames between the firmware and the ground station, which on the
	// stepped clock travel through the scenario server: the other link's Stepped.Relayed.
	Relayed [][]byte
	// ToSUT are MAVLink frames whose messages the ground station is to send.
	ToSUT [][]byte
	// GPS is the state of the aircraft's own receiver in a closed loop.
	GPS GPS

	// To is the time on the run's clock. A stepped link runs its firmware up to it,
	// and may already be there. A link on the wall clock ignores it.
	To time.Time
	// Telemetry is replayed to the SUT, oldest first.
	Telemetry []Telemetry
}

// Telemetry is one row of a replay, as the flight controller is to tell it.
type Telemetry struct {
	flight.Row
	Due    time.Time // on the run's clock; its messages carry Due minus Firmware.Booted
	Reveal bool      // the GPS works, so position and velocity go out too
	Over   bool      // the flight has ended, and this has no row
}

// GPS is the aircraft's own receiver. The zero value is that of the lead-in: it
// works, and the SUT's fixes are kept from the firmware.
type GPS struct {
	// HandedOver lets the SUT's fixes reach the firmware. Unless the SUT is the
	// second receiver, they take the place of the aircraft's own.
	HandedOver bool
	// Denied stops the receiver's fixes.
	Denied bool
	// NorthM and EastM move its fixes off the truth, as a spoofer does.
	NorthM, EastM float64
}

// Stepped is what a link has seen since the Step before.
type Stepped struct {
	// FromSUT are the records in that direction, dropped and injected ones too.
	FromSUT []link.Record
	// Sent is how many bytes have gone to the SUT on this link.
	Sent int64
	// Relayed are frames for the other link; see Step.Relayed.
	Relayed [][]byte
	// SigningClock is the firmware's, as its last signed frame showed it.
	SigningClock uint64
	// Lag is the most that the firmware's clock has been behind the run's since the
	// Step before. A starved firmware catches up, and gets each frame at the time
	// at which it came, so the two clocks never drift apart.
	Lag time.Duration

	// In a closed loop, Truth is the aircraft's state now: at To on the stepped
	// clock. Its At, like Autopilot's, counts from Firmware.Booted.
	Truth flight.State
	// Autopilot has a state for each new estimate, about five a second.
	Autopilot []flight.Autopilot
	// Crashed says that the aircraft has hit the ground, where Truth then stays.
	Crashed bool
}
