// Package mavlink owns MAVLink framing and signing. A frame is kept as the
// bytes that were on the wire, so recording or forwarding it changes nothing;
// its message is decoded only on request, with gomavlib's ardupilotmega dialect.
package mavlink

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// MaxFrameSize is the size of a signed MAVLink 2 frame with a full payload.
const MaxFrameSize = headerV2 + 255 + checksumSize + signatureSize

const (
	magicV1       = 0xFE
	magicV2       = 0xFD
	headerV1      = 6
	headerV2      = 10
	checksumSize  = 2
	signatureSize = 13
	flagSigned    = 0x01
)

// Why Parse found no frame.
var (
	ErrNotFrame = errors.New("not a MAVLink frame")
	ErrShort    = errors.New("the frame is cut short")
	ErrChecksum = errors.New("bad checksum")
)

// Address names a sender or a target. In a target, zero means all.
type Address struct {
	System, Component uint8
}

func (a Address) String() string { return fmt.Sprintf("%d/%d", a.System, a.Component) }

// The usual addresses. An autopilot drops frames that carry its own.
var (
	Autopilot     = Address{1, 1}
	Companion     = Address{1, 191}
	GroundStation = Address{255, 190}
)

// Frame is one whole MAVLink 1 or 2 frame. Its methods expect bytes that came
// from Parse, Split, a Scanner or an Encoder.
type Frame []byte

// Parse returns the frame at the start of b, sharing b's memory. With
// ErrChecksum it still returns the bytes that the header claims.
func Parse(b []byte) (Frame, error) {
	var size int
	switch {
	case len(b) > 0 && b[0] != magicV1 && b[0] != magicV2:
		return nil, ErrNotFrame
	case len(b) < 3:
		return nil, ErrShort
	case b[0] == magicV1:
		size = headerV1
	case b[2] == 0:
		size = headerV2
	case b[2] == flagSigned:
		size = headerV2 + signatureSize
	default:
		return nil, ErrNotFrame
	}
	size += int(b[1]) + checksumSize
	if len(b) < size {
		return nil, ErrShort
	}
	f := Frame(b[:size:size])
	if !f.checksumFits() {
		return f, ErrChecksum
	}
	return f, nil
}

// Version is 1 or 2.
func (f Frame) Version() int {
	if f[0] == magicV1 {
		return 1
	}
	return 2
}

// ID is the message id.
func (f Frame) ID() uint32 {
	if f[0] == magicV1 {
		return uint32(f[5])
	}
	return binary.LittleEndian.Uint32(f[6:]) >> 8
}

// Source is the sender.
func (f Frame) Source() Address {
	if f[0] == magicV1 {
		return Address{f[3], f[4]}
	}
	return Address{f[5], f[6]}
}

// Sequence is the sender's frame counter.
func (f Frame) Sequence() uint8 {
	if f[0] == magicV1 {
		return f[2]
	}
	return f[4]
}

// Payload is the encoded message, whose trailing zeros MAVLink 2 leaves off.
func (f Frame) Payload() []byte {
	end := f.payloadEnd()
	return f[end-int(f[1]) : end : end]
}

func (f Frame) payloadEnd() int {
	if f[0] == magicV1 {
		return headerV1 + int(f[1])
	}
	return headerV2 + int(f[1])
}

// String gives the sender and the message, such as `1/191 GPS_INPUT {...}`.
func (f Frame) String() string {
	if _, err := Parse(f); err != nil {
		return fmt.Sprintf("%d bytes (%v)", len(f), err)
	}
	return fmt.Sprintf("%s %s %s", f.Source(), f.Name(), describe(f.Redacted().Message()))
}
