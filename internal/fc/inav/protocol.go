package inav

import (
	"fmt"

	"tierloop/e2e/msp"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/fc/telemetry"
)

// protocol lets the firmware answer every poll, and swaps the payload on its
// way back. Replies so keep their order and timing, and stop when it dies.
type protocol struct {
	answers map[msp.Command][]byte
	// grounded says that the SUT's last height is the 0 of no flight. With a
	// flight's first fix in the same round of polls, it would misplace the ground.
	grounded bool
}

func (*protocol) Cut(b []byte) (n int, frame bool) {
	_, n, frame = msp.Cut(b)
	return n, frame
}

// parsed decodes bytes that Cut has found to be a frame, so it cannot fail.
func parsed(frame []byte) msp.Frame {
	f, _ := msp.Parse(frame)
	return f
}

func (*protocol) Classify(frame []byte) (uint32, firmware.Role) {
	switch f := parsed(frame); {
	case f.Command == msp.CmdSensorGPS:
		return uint32(f.Command), firmware.Fix
	case f.Command == msp.CmdSetting || len(f.Payload) == 0 && f.Command != msp.CmdReboot && f.Command != msp.CmdSave:
		return uint32(f.Command), firmware.Question
	default:
		return uint32(f.Command), firmware.Command
	}
}

func (*protocol) Describe(frame []byte) string {
	return fmt.Sprintf("%s, bytes %x", parsed(frame), frame)
}

// Shared is false, since a reply does not say whose request it answers.
func (*protocol) Shared() bool { return false }

func (p *protocol) Screen(frame []byte) ([]byte, bool) {
	f := parsed(frame)
	answer, ok := p.answers[f.Command]
	if f.Command == msp.CmdAltitude {
		p.grounded = !ok
	} else if f.Command == msp.CmdRawGPS && p.grounded {
		ok, p.grounded = false, false
	}
	if ok {
		return f.Answer(msp.Reply, answer).Bytes(), true
	}
	switch f.Command {
	case msp.CmdAPIVersion, msp.CmdVariant, msp.CmdVersion, msp.CmdBoardInfo, msp.CmdBuildInfo, msp.CmdFeatures,
		msp.CmdSetting, msp.CmdStatus, msp.CmdLegacyStatus, msp.CmdSensorStatus, msp.CmdBoxNames, msp.CmdBoxIDs,
		msp.CmdAnalog, msp.CmdINavAnalog:
		return nil, false
	case msp.CmdRawGPS, msp.CmdGPSStatistics, msp.CmdHomeVector, msp.CmdRawIMU, msp.CmdAttitude, msp.CmdAltitude, msp.CmdAirSpeed:
		return f.Answer(f.Kind, make([]byte, len(f.Payload))).Bytes(), true // no fix and no motion
	}
	if len(f.Payload) == 0 {
		return nil, false
	}
	return f.Answer(msp.Refusal, nil).Bytes(), true // it might hold a position
}

func (p *protocol) Replay(m telemetry.Moment) [][]byte {
	if m.Over { // or a SUT that starts before the next flight would take the last position for its own
		delete(p.answers, msp.CmdRawGPS)
		return nil
	}
	for _, reply := range m.Replies() {
		p.answers[reply.Command()] = msp.Marshal(reply)
	}
	return nil
}
