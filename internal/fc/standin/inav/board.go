package inav

import (
	"errors"
	"fmt"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/msp"
	"tierloop/internal/fc/aircraft"
	"tierloop/internal/fc/telemetry"
)

// Board is the stand-in with no sockets and no clock of its own.
type Board struct {
	saved      Settings
	controller *controller
	ports      [2]port
	now        time.Duration
	started    time.Duration // of this boot
	flight     *navigator    // nil while it stands still
}

// NewBoard returns a board that has just ended its boot.
func NewBoard(s Settings) *Board {
	b := &Board{saved: s, now: gpsStart}
	b.controller = boot(&b.saved)
	return b
}

// Now is the time since it was first powered on.
func (b *Board) Now() time.Duration { return b.now }

// Advance moves its clock.
func (b *Board) Advance(to time.Duration) {
	if b.now = max(b.now, to); b.flight != nil {
		b.flight.advance(b.now)
	}
}

// Handle returns the answer to a frame on port 0 or 1, if there is one, and an error where the firmware would crash.
func (b *Board) Handle(port int, f msp.Frame) ([]byte, error) {
	uptime := b.now - b.started
	if uptime < firstAnswer {
		return nil, nil
	}
	reply, err := b.controller.handle(&b.ports[port], f, uptime)
	if errors.Is(err, errReboot) {
		b.controller, b.started = boot(&b.saved), b.now+rebootDelay
		return reply, nil
	}
	return reply, err
}

// Fly puts the board in the air, armed and on its mission, from now on.
func (b *Board) Fly(s *aircraft.Simple) {
	b.flight = &navigator{Simple: s, now: b.now, fixAt: b.now}
	b.controller.flight = b.flight
}

// Estimates returns the autopilot's states since the last call, five for each second of flight.
func (b *Board) Estimates() (states []flight.Autopilot) {
	states, b.flight.states = b.flight.states, nil
	return states
}

// iNav's defaults.
const (
	positionWeight = 1.0 // inav_w_xy_gps_p
	velocityWeight = 2.0 // inav_w_xy_gps_v
	fixTimeout     = 1500 * time.Millisecond
	// landAfter is how long it flies without a fix before it gives up its mission.
	landAfter = 6500 * time.Millisecond
)

// navigator is iNav's complementary filter, which has no gate: it follows any fix.
type navigator struct {
	*aircraft.Simple
	now, fixAt               time.Duration
	fixPosition, fixVelocity [2]float64
	hasFix, gaveUp           bool
	states                   []flight.Autopilot
}

func (n *navigator) take(m msp.SensorGPS) {
	n.fixPosition, n.fixVelocity = n.Local(geo.FromE7(m.Lat, m.Lon)), [2]float64{float64(m.VelNorth) / 100, float64(m.VelEast) / 100}
	n.fixAt, n.hasFix = n.now, true
}

func (n *navigator) advance(to time.Duration) {
	for dt := gpsPeriod.Seconds(); n.now+gpsPeriod <= to; {
		n.now += gpsPeriod
		n.Coast(n.now)
		for i := range n.Position {
			if n.hasFix && n.now-n.fixAt < fixTimeout {
				n.fixPosition[i] += n.fixVelocity[i] * dt
				miss := n.fixPosition[i] - n.Position[i]
				n.Position[i] += miss * positionWeight * dt
				n.Velocity[i] += (miss*positionWeight*positionWeight + (n.fixVelocity[i]-n.Velocity[i])*velocityWeight) * dt
			}
		}
		n.Steer(n.Position, n.Velocity)
		if n.gaveUp = n.gaveUp || n.now-n.fixAt > landAfter; n.now%aircraft.FixPeriod == 0 {
			n.states = append(n.states, n.state())
		}
	}
}

func (n *navigator) state() flight.Autopilot {
	row, status := n.Believed(n.Position, n.Velocity), "on its mission"
	if n.gaveUp {
		status = fmt.Sprintf("it gave up its mission after %s without a fix", landAfter)
	}
	return flight.Autopilot{At: n.now, Position: row.Position, AltM: row.AltM, Navigating: !n.gaveUp, Status: status, Reached: n.Reached()}
}

// answer returns the reply to a poll that depends on the flight, or nil for any other.
func (n *navigator) answer(command msp.Command) msp.Message {
	switch command {
	case msp.CmdRawIMU, msp.CmdAttitude, msp.CmdAltitude, msp.CmdAirSpeed:
		for _, reply := range (telemetry.Moment{Row: n.Believed(n.Position, n.Velocity), Reveal: true}).Replies() {
			if reply.Command() == command {
				return reply
			}
		}
	}
	return nil
}
