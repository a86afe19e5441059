package mavlink

import (
	"io"
	"sync"
	"sync/atomic"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
)

// Conn speaks MAVLink over a stream or a datagram socket. Any number of
// goroutines may send while one calls Next. Next checks no signatures: use
// Frame.SignedWith or a Verifier.
type Conn struct {
	*Scanner
	clock atomic.Uint64

	mu      sync.Mutex
	w       io.Writer
	encoder Encoder
}

// NewConn sends as the given encoder. Closing rw is left to the caller.
func NewConn(rw io.ReadWriter, as Encoder) *Conn {
	return &Conn{Scanner: NewScanner(rw), w: rw, encoder: as}
}

// Send writes one frame, in one write.
func (c *Conn) Send(m Message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.encoder.Advance(c.clock.Load())
	_, err := c.w.Write(c.encoder.Encode(m))
	return err
}

// Advance is Encoder.Advance. It does not wait for a Send that has stalled.
func (c *Conn) Advance(timestamp uint64) {
	c.clock.Store(timestamp)
}

// Heartbeat is the heartbeat of a party that is not an autopilot.
func Heartbeat(kind ardupilotmega.MAV_TYPE) Message {
	return &ardupilotmega.MessageHeartbeat{
		Type:           kind,
		Autopilot:      ardupilotmega.MAV_AUTOPILOT_INVALID,
		SystemStatus:   ardupilotmega.MAV_STATE_ACTIVE,
		MavlinkVersion: 3,
	}
}
