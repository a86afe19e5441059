package control

import (
	"encoding/binary"
	"io"
	"time"

	"tierloop/e2e/link"
)

// In the journal and on a subscription, a record is its time, a byte of flags, a length and its bytes.
const (
	recordHeader = 8 + 1 + 4
	noiseFlag    = 1 << 7
)

func appendRecord(b []byte, r link.Record) []byte {
	flags := byte(r.Direction) | byte(r.Origin)<<1
	if r.Noise {
		flags |= noiseFlag
	}
	b = append(binary.BigEndian.AppendUint64(b, uint64(r.Time.UnixNano())), flags)
	return append(binary.BigEndian.AppendUint32(b, uint32(len(r.Bytes))), r.Bytes...)
}

func parseHeader(head []byte) (r link.Record, size int) {
	return link.Record{
		Time:      time.Unix(0, int64(binary.BigEndian.Uint64(head))),
		Direction: link.Direction(head[8] & 1),
		Origin:    link.Origin(head[8] &^ noiseFlag >> 1),
		Noise:     head[8]&noiseFlag != 0,
	}, int(binary.BigEndian.Uint32(head[9:]))
}

func readRecord(in io.Reader) (link.Record, error) {
	var head [recordHeader]byte
	if _, err := io.ReadFull(in, head[:]); err != nil {
		return link.Record{}, err
	}
	r, size := parseHeader(head[:])
	r.Bytes = make([]byte, size)
	_, err := io.ReadFull(in, r.Bytes)
	return r, err
}
