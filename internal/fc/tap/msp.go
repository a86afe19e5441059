package tap

import (
	"fmt"

	"tierloop/e2e/msp"
)

// mspProtocol lets the firmware answer every poll, and swaps the payload on its
// way back. Replies so keep their order and timing, and stop when it dies.
type mspProtocol struct{ answers map[msp.Command][]byte }

func (*mspProtocol) cut(b []byte) (n int, frame bool) {
	_, n, frame = msp.Cut(b)
	return n, frame
}

// parsed is for bytes that cut has found to be a frame.
func parsed(frame []byte) msp.Frame {
	f, _ := msp.Parse(frame)
	return f
}

func (*mspProtocol) messageType(frame []byte) uint32 { return uint32(parsed(frame).Command) }

func (*mspProtocol) describe(frame []byte) string {
	return fmt.Sprintf("%s, bytes %x", parsed(frame), frame)
}

// shared is false, since a reply does not say whose request it answers.
func (*mspProtocol) shared() bool { return false }

func (m *mspProtocol) screen(p piece) ([]byte, bool) {
	if p.noise {
		return nil, true
	}
	f := parsed(p.bytes)
	if answer, ok := m.answers[f.Command]; ok {
		return f.Answer(msp.Reply, answer).Bytes(), true
	}
	switch f.Command {
	case msp.CmdAPIVersion, msp.CmdVariant, msp.CmdVersion, msp.CmdBoardInfo, msp.CmdBuildInfo, msp.CmdFeatures,
		msp.CmdSetting, msp.CmdStatus, msp.CmdLegacyStatus, msp.CmdSensorStatus, msp.CmdBoxNames, msp.CmdBoxIDs,
		msp.CmdAnalog, msp.CmdINavAnalog:
		return nil, false
	case msp.CmdRawGPS, msp.CmdGPSStatistics, msp.CmdHomeVector, msp.CmdRawIMU, msp.CmdAttitude, msp.CmdAltitude:
		return f.Answer(f.Kind, make([]byte, len(f.Payload))).Bytes(), true // no fix and no motion
	}
	if len(f.Payload) == 0 {
		return nil, false
	}
	return f.Answer(msp.Refusal, nil).Bytes(), true // it might hold a position
}

func (*mspProtocol) checkTelemetry(frame []byte) error {
	f, err := msp.Parse(frame)
	if err == nil && f.Kind != msp.Reply {
		err = fmt.Errorf("%s is a %s, want a reply", f.Command, f.Kind)
	}
	return err
}

func (m *mspProtocol) release(frame []byte) []byte {
	f := parsed(frame)
	m.answers[f.Command] = f.Payload
	return nil
}
