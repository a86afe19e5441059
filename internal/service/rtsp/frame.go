package rtsp

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// Frame is a JPEG that RTP can carry.
type Frame []byte

// Prepare encodes a picture again, unless it is in colour with the standard
// tables: RTP leaves a JPEG's header out, and the reader makes up that one.
// What is no picture is sent as a frame's scan, so that it reaches the reader's decoder.
func (s *Server) Prepare(picture []byte) Frame {
	header, scan := split(picture)
	if !bytes.Equal(header, s.header) {
		scan = picture
		if encoded, err := s.model.Encode(picture); err == nil {
			_, scan = split(encoded)
		}
	}
	return slices.Concat(s.header, scan)
}

// split returns a JPEG's header, without comments, and its scan.
func split(picture []byte) (header, scan []byte) {
	const comment, startOfScan = 0xfe, 0xda
	header, scan = slices.Clone(picture[:min(2, len(picture))]), picture[min(2, len(picture)):]
	for marker := byte(0); marker != startOfScan && len(scan) >= 4; {
		size := min(2+int(binary.BigEndian.Uint16(scan[2:])), len(scan))
		if marker = scan[1]; marker != comment {
			header = append(header, scan[:size]...)
		}
		scan = scan[size:]
	}
	return header, scan
}
