// Package tlog reads and writes telemetry logs as MAVProxy and pymavlink know
// them: each record is 8 bytes of big-endian Unix microseconds and one MAVLink
// frame, and there is no header.
package tlog

import (
	"encoding/binary"
	"io"
	"time"

	"tierloop/e2e/mavlink"
)

const (
	stampSize = 8
	linkMask  = 3       // the lowest two bits of the time are a link number
	maxStamp  = 1 << 52 // the year 2112
)

// Record is one frame and when it was logged.
type Record struct {
	Time  time.Time // to 4 µs
	Link  uint8     // 0 to 3; MAVProxy logs what it sent itself as 3
	Frame mavlink.Frame
}

// Writer writes a log. It is not safe for concurrent use.
type Writer struct {
	w      io.Writer
	buffer []byte
}

// NewWriter writes each record to w in one call.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

// Write logs the frame byte for byte, except that the key in a SETUP_SIGNING
// is set to zeros: logs get shared.
func (w *Writer) Write(r Record) error {
	stamp := uint64(max(r.Time.UnixMicro(), 0))&^linkMask | uint64(r.Link&linkMask)
	w.buffer = append(binary.BigEndian.AppendUint64(w.buffer[:0], stamp), r.Frame.Redacted()...)
	_, err := w.w.Write(w.buffer)
	return err
}
