// Package link lets a scenario watch and disturb the SUT's links. The tap in
// front of each flight controller, and the ground station, record every frame;
// a Client subscribes to those records and controls the tap.
package link

import (
	"bufio"
	"encoding/binary"
	"io"
	"time"
)

// Direction says which way a frame was going.
type Direction uint8

// The directions.
const (
	FromSUT Direction = iota // towards the flight controller or ground station
	ToSUT
)

func (d Direction) String() string { return [...]string{"from_sut", "to_sut"}[d] }

// Origin says what the tap had to do with a frame.
type Origin uint8

// The origins.
const (
	Forwarded   Origin = iota // passed on untouched
	Substituted               // replayed telemetry, sent in the firmware's place
	Injected                  // sent to the firmware by a scenario, in the SUT's place
	Dropped                   // not passed on: lost, cut off, or kept from the SUT in a replay
	Withheld                  // a fix of the SUT's, kept from the firmware during a closed loop's lead-in
)

func (o Origin) String() string {
	return [...]string{"forwarded", "substituted", "injected", "dropped", "withheld"}[o]
}

// Record is one frame on a link.
type Record struct {
	// Time is taken at the SUT's end of the link: when its frame arrived, or
	// when a frame was sent to it.
	Time      time.Time
	Direction Direction
	Origin    Origin
	Noise     bool   // Bytes is no valid frame
	Bytes     []byte // one whole frame, unless Noise
}

// SentBySUT reports whether r is a frame that the SUT itself sent, whether or
// not it reached the other end.
func (r Record) SentBySUT() bool { return r.Direction == FromSUT && r.Origin != Injected && !r.Noise }

// ReachedSUT reports whether r is a frame that was sent to the SUT.
func (r Record) ReachedSUT() bool { return r.Direction == ToSUT && r.Origin != Dropped && !r.Noise }

// On a subscription, a record is its time, a byte of flags, a length and its bytes.
const recordHeader = 8 + 1 + 4

func (r Record) append(b []byte) []byte {
	flags := byte(r.Direction) | byte(r.Origin)<<1
	if r.Noise {
		flags |= 1 << 3
	}
	b = append(binary.BigEndian.AppendUint64(b, uint64(r.Time.UnixNano())), flags)
	return append(binary.BigEndian.AppendUint32(b, uint32(len(r.Bytes))), r.Bytes...)
}

func readRecord(in *bufio.Reader) (Record, error) {
	var head [recordHeader]byte
	if _, err := io.ReadFull(in, head[:]); err != nil {
		return Record{}, err
	}
	r := Record{
		Time:      time.Unix(0, int64(binary.BigEndian.Uint64(head[:]))),
		Direction: Direction(head[8] & 1),
		Origin:    Origin(head[8] >> 1 & 3),
		Noise:     head[8]&(1<<3) != 0,
		Bytes:     make([]byte, binary.BigEndian.Uint32(head[9:])),
	}
	_, err := io.ReadFull(in, r.Bytes)
	return r, err
}
