package wire

import (
	"encoding/binary"
	"io"
)

// joined sends a small yamux frame in one write. yamux writes its header and
// its body apart, which costs two packets and can wake the other side twice.
type joined struct {
	io.ReadWriteCloser
	header []byte // of the body that comes next
}

func (j *joined) Write(p []byte) (int, error) {
	const headerSize, typeData, small = 12, 0, 16 << 10 // the first two are from yamux's specification
	if len(j.header) > 0 {
		frame := append(j.header, p...) //nolint:gocritic // its room is used again
		j.header = frame[:0]
		n, err := j.ReadWriteCloser.Write(frame)
		return max(n-headerSize, 0), err
	}
	if len(p) == headerSize && p[1] == typeData {
		if size := binary.BigEndian.Uint32(p[8:]); size > 0 && size <= small {
			j.header = append(j.header, p...)
			return len(p), nil
		}
	}
	return j.ReadWriteCloser.Write(p)
}
