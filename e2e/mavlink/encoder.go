package mavlink

import (
	"fmt"
	"time"
)

// Encoder makes the MAVLink 2 frames of one sender on one link. It is not safe
// for concurrent use.
type Encoder struct {
	Source Address
	Key    *Key  // nil sends unsigned frames
	LinkID uint8 // keep it fixed: ArduPilot remembers only 16 senders and links
	// Clock gives the time for signatures. The default is the machine's.
	Clock func() time.Time

	sequence  uint8
	timestamp uint64
}

// Encode returns the next frame. It panics on a message outside the dialect.
func (e *Encoder) Encode(m Message) Frame {
	id := m.GetID()
	d := definitionOf(id)
	if d == nil {
		panic(fmt.Sprintf("mavlink: message %d is not in the ardupilotmega dialect", id))
	}
	payload := d.codec().Write(m, true).Payload
	f := make(Frame, 0, headerV2+len(payload)+checksumSize+signatureSize)
	f = append(f, magicV2, byte(len(payload)), 0, 0, e.sequence, e.Source.System, e.Source.Component, byte(id), byte(id>>8), byte(id>>16))
	f = append(append(f, payload...), 0, 0)
	e.sequence++
	if e.Key != nil {
		f[2] = flagSigned
	}
	f.setChecksum(d.codec().CRCExtra())
	if e.Key == nil {
		return f
	}
	now := time.Now
	if e.Clock != nil {
		now = e.Clock
	}
	e.timestamp = max(e.timestamp+1, Timestamp(now()))
	return f.sign(*e.Key, e.LinkID, e.timestamp)
}

// Advance keeps later signatures from being older than timestamp. It lets a
// sender follow a receiver whose signing clock runs ahead of real time.
func (e *Encoder) Advance(timestamp uint64) { e.timestamp = max(e.timestamp, timestamp) }
