package tap

import (
	"errors"
	"fmt"

	"tierloop/e2e/mavlink"
)

// linkID marks the tap's signatures. ArduPilot's own link ids are below 10.
const linkID = 200

// placeless are the autopilot's messages that say nothing of where it is or how
// it moves. It is a list of what may pass, so that a new message cannot leak.
var placeless = map[string]bool{
	"HEARTBEAT": true, "STATUSTEXT": true, "SYS_STATUS": true, "SYSTEM_TIME": true, "TIMESYNC": true, "PING": true,
	"AUTOPILOT_VERSION": true, "PROTOCOL_VERSION": true, "COMMAND_ACK": true, "MESSAGE_INTERVAL": true,
	"PARAM_VALUE": true, "PARAM_ERROR": true, "EKF_STATUS_REPORT": true, "EXTENDED_SYS_STATE": true,
	"BATTERY_STATUS": true, "POWER_STATUS": true, "MEMINFO": true, "MISSION_ACK": true, "MISSION_CURRENT": true,
}

type mavlinkProtocol struct{ encoder mavlink.Encoder }

func (*mavlinkProtocol) cut(b []byte) (n int, frame bool) {
	for i := range b {
		f, err := mavlink.Parse(b[i:])
		if err == nil && i == 0 {
			return len(f), true
		}
		if err == nil || errors.Is(err, mavlink.ErrShort) {
			return i, false
		}
	}
	return len(b), false
}

func (*mavlinkProtocol) messageType(frame []byte) uint32 { return mavlink.Frame(frame).ID() }

func (*mavlinkProtocol) describe(frame []byte) string { return mavlink.Frame(frame).String() }

func (*mavlinkProtocol) shared() bool { return true }

func (m *mavlinkProtocol) screen(p piece) ([]byte, bool) {
	if p.noise {
		return nil, true
	}
	f := mavlink.Frame(p.bytes)
	if f.Source() != mavlink.Autopilot {
		return nil, false // forwarded, from the ground station for one
	}
	// The autopilot's signing clock may run ahead, and the SUT's follows it.
	_, timestamp := f.Signature()
	m.encoder.Advance(timestamp)
	return nil, !placeless[f.Name()]
}

func (*mavlinkProtocol) checkTelemetry(frame []byte) error {
	f, err := mavlink.Parse(frame)
	switch {
	case err != nil:
		return err
	case len(f) != len(frame):
		return fmt.Errorf("%d bytes follow the %s frame", len(frame)-len(f), f.Name())
	case !f.Known():
		return fmt.Errorf("message %d is not in the ardupilotmega dialect", f.ID())
	}
	return nil
}

func (m *mavlinkProtocol) release(frame []byte) []byte {
	return m.encoder.Encode(mavlink.Frame(frame).Message())
}
