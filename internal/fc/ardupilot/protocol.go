package ardupilot

import (
	"errors"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"tierloop/e2e/mavlink"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/fc/telemetry"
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

type protocol struct{ encoder mavlink.Encoder }

func (*protocol) Cut(b []byte) (n int, frame bool) {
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

func (*protocol) Classify(frame []byte) (uint32, firmware.Role) {
	f := mavlink.Frame(frame)
	switch f.Name() {
	case "GPS_INPUT":
		return f.ID(), firmware.Fix
	case "HEARTBEAT", "PARAM_REQUEST_READ", "PARAM_REQUEST_LIST", "TIMESYNC":
		return f.ID(), firmware.Question
	}
	if command, ok := mavlink.As[*apm.MessageCommandLong](f); ok && command.Command == common.MAV_CMD_REQUEST_MESSAGE {
		return f.ID(), firmware.Question
	}
	return f.ID(), firmware.Command
}

func (*protocol) Describe(frame []byte) string { return mavlink.Frame(frame).String() }

func (*protocol) Shared() bool { return true }

func (p *protocol) Screen(frame []byte) ([]byte, bool) {
	f := mavlink.Frame(frame)
	if f.Source() != mavlink.Autopilot {
		return nil, false // forwarded, from the ground station for one
	}
	// The autopilot's signing clock may run ahead, and the SUT's follows it.
	_, timestamp := f.Signature()
	p.encoder.Advance(timestamp)
	return nil, !placeless[f.Name()]
}

func (p *protocol) Replay(m telemetry.Moment) (frames [][]byte) {
	if m.Over {
		return nil
	}
	for _, message := range m.Messages() {
		frames = append(frames, p.encoder.Encode(message))
	}
	return frames
}
