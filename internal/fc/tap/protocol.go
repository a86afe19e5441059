package tap

import (
	"bytes"

	"tierloop/e2e"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/internal/fc/firmware"
)

// protocol is what differs between MAVLink and MSP, for one session.
type protocol interface {
	// cut returns the length of the frame or the noise at the start of b, or 0
	// when it takes more bytes to tell.
	cut(b []byte) (n int, frame bool)
	messageType(frame []byte) uint32
	describe(frame []byte) string
	// shared reports whether several observers can use one link at once.
	shared() bool

	// screen decides on the firmware's output while telemetry is substituted.
	screen(p piece) (instead []byte, withheld bool)
	checkTelemetry(frame []byte) error
	// release takes replayed telemetry, and returns what to push to the SUT, if anything.
	release(frame []byte) []byte
}

func newProtocol(l *firmware.Launcher) protocol {
	if l.Adapter == e2e.INav {
		return &mspProtocol{answers: map[msp.Command][]byte{}}
	}
	return &mavlinkProtocol{encoder: mavlink.Encoder{Source: mavlink.Autopilot, Key: l.Key, LinkID: linkID}}
}

// piece is a frame, or a run of bytes that are none. Nobody changes its bytes.
type piece struct {
	bytes []byte
	noise bool
}

// cutter finds the pieces of one sender's bytes, however they were split.
type cutter struct {
	protocol protocol
	pending  []byte
}

func (c *cutter) feed(b []byte, each func(piece)) {
	rest := append(c.pending, b...)
	for len(rest) > 0 {
		n, frame := c.protocol.cut(rest)
		if n == 0 {
			break
		}
		each(piece{bytes.Clone(rest[:n]), !frame})
		rest = rest[n:]
	}
	c.pending = append(c.pending[:0], rest...)
}
