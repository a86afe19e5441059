// Package msp speaks the MultiWii Serial Protocol, versions 1 and 2, as iNav
// does: frames, the payloads that a navigation computer needs, and a client.
package msp

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// Framing is how a frame is laid out on the wire.
type Framing uint8

// The framings. iNav answers in the framing of the request.
const (
	V2     Framing = iota // "$X"
	V1                    // "$M": no flags, and commands below 255
	V2InV1                // a V2 frame as the payload of V1's command 255
)

// Kind is the third byte of a frame.
type Kind byte

// The kinds of frame.
const (
	Request Kind = '<'
	Reply   Kind = '>'
	Refusal Kind = '!'
)

func (k Kind) String() string {
	switch k {
	case Request:
		return "request"
	case Reply:
		return "reply"
	}
	return "refusal"
}

// NoReply is the flag that asks the controller not to answer.
const NoReply = 1

// The largest payloads that iNav takes and sends.
const (
	MaxRequest = 192
	MaxReply   = 4096 + 16
)

// escape is V1's command for a wrapped V2 frame, and its size for a long one.
const escape = 255

// Frame is one message.
type Frame struct {
	Framing Framing
	Kind    Kind
	Flags   uint8
	Command Command
	Payload []byte
}

// Answer returns a frame of the given kind in f's framing, for f's command.
func (f Frame) Answer(kind Kind, payload []byte) Frame {
	f.Kind, f.Payload = kind, payload
	return f
}

// Bytes encodes f. A V1 frame whose command does not fit is wrapped as V2InV1.
func (f Frame) Bytes() []byte {
	if f.Framing == V2 {
		return f.appendV2(append(make([]byte, 0, 9+len(f.Payload)), '$', 'X', byte(f.Kind)))
	}
	command, payload := byte(f.Command), f.Payload
	if f.Framing == V2InV1 || f.Command >= escape {
		command, payload = escape, f.appendV2(nil)
	}
	b := []byte{'$', 'M', byte(f.Kind), byte(min(len(payload), escape)), command}
	if len(payload) >= escape {
		b = binary.LittleEndian.AppendUint16(b, uint16(len(payload)))
	}
	b = append(b, payload...)
	return append(b, xor(b[3:]))
}

func (f Frame) appendV2(b []byte) []byte {
	start := len(b)
	b = binary.LittleEndian.AppendUint16(append(b, f.Flags), uint16(f.Command))
	b = binary.LittleEndian.AppendUint16(b, uint16(len(f.Payload)))
	b = append(b, f.Payload...)
	return append(b, crc(b[start:]))
}

// String names the frame and gives its fields when the payload is a known one.
func (f Frame) String() string {
	head := fmt.Sprintf("%s %s", f.Command, f.Kind)
	if m := f.Message(); m != nil {
		return fmt.Sprintf("%s %+v", head, m)
	}
	if len(f.Payload) == 0 {
		return head
	}
	return fmt.Sprintf("%s %x", head, f.Payload)
}

// Parse decodes b, which must be exactly one frame. The payload aliases b.
func Parse(b []byte) (Frame, error) {
	f, n, ok := Cut(b)
	if !ok || n != len(b) {
		return Frame{}, fmt.Errorf("not one whole MSP frame: %.64x", b)
	}
	return f, nil
}

// Cut looks at the start of a stream. It returns a frame and its length; or,
// without ok, how many bytes are no frame, which is 0 when more must be read to
// tell. A header that announces more than MaxRequest or MaxReply starts no
// frame, as in iNav, so noise cannot hold up the stream for long.
// The payload aliases b.
func Cut(b []byte) (f Frame, n int, ok bool) {
	f, n = cut(b)
	if n >= 0 {
		return f, n, n > 0
	}
	if next := bytes.IndexByte(b[1:], '$'); next >= 0 {
		return Frame{}, next + 1, false
	}
	return Frame{}, len(b), false
}

// What cut gives in place of a length.
const (
	incomplete = 0
	noise      = -1
)

func cut(b []byte) (f Frame, n int) {
	for i, allowed := range [...]string{"$", "MX", "<>!"} {
		if i == len(b) {
			return f, incomplete
		}
		if bytes.IndexByte([]byte(allowed), b[i]) < 0 {
			return f, noise
		}
	}
	body, maxPayload := cutV2, MaxReply
	if Kind(b[2]) == Request {
		maxPayload = MaxRequest
	}
	if b[1] == 'M' {
		body = cutV1
	}
	if f, n = body(b[3:], maxPayload); n <= 0 {
		return Frame{}, n
	}
	f.Kind = Kind(b[2])
	return f, 3 + n
}

func cutV2(b []byte, maxPayload int) (Frame, int) {
	const header = 5
	if len(b) < header {
		return Frame{}, incomplete
	}
	payload, n := checked(b, header, int(binary.LittleEndian.Uint16(b[3:])), maxPayload, crc)
	return Frame{Flags: b[0], Command: Command(binary.LittleEndian.Uint16(b[1:])), Payload: payload}, n
}

func cutV1(b []byte, maxPayload int) (Frame, int) {
	if len(b) < 2 || b[0] == escape && len(b) < 4 {
		return Frame{}, incomplete
	}
	header, size := 2, int(b[0])
	if size == escape {
		header, size = 4, int(binary.LittleEndian.Uint16(b[2:]))
	}
	payload, n := checked(b, header, size, maxPayload, xor)
	if n <= 0 || b[1] != escape {
		return Frame{Framing: V1, Command: Command(b[1]), Payload: payload}, n
	}
	inner, innerSize := cutV2(payload, maxPayload)
	if innerSize <= 0 || innerSize != size {
		return Frame{}, noise
	}
	inner.Framing = V2InV1
	return inner, n
}

// checked returns the payload after a header, and the length up to its checksum.
func checked(b []byte, header, size, maxPayload int, sum func([]byte) byte) ([]byte, int) {
	end := header + size
	switch {
	case size > maxPayload:
		return nil, noise
	case len(b) <= end:
		return nil, incomplete
	case sum(b[:end]) != b[end]:
		return nil, noise
	}
	return b[header:end:end], end + 1
}

func xor(b []byte) (sum byte) {
	for _, c := range b {
		sum ^= c
	}
	return sum
}

// crc is CRC-8/DVB-S2.
func crc(b []byte) (sum byte) {
	for _, c := range b {
		sum ^= c
		for range 8 {
			sum = sum<<1 ^ sum>>7*0xD5
		}
	}
	return sum
}
