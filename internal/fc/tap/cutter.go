package tap

import (
	"bytes"

	"tierloop/internal/fc/firmware"
)

// piece is a frame, or a run of bytes that are none. Nobody changes its bytes.
type piece struct {
	bytes []byte
	noise bool
}

// cutter finds the pieces of one sender's bytes, however they were split.
type cutter struct {
	protocol firmware.Protocol
	pending  []byte
}

func (c *cutter) feed(b []byte, each func(piece)) {
	rest := append(c.pending, b...)
	for len(rest) > 0 {
		n, frame := c.protocol.Cut(rest)
		if n == 0 {
			break
		}
		each(piece{bytes.Clone(rest[:n]), !frame})
		rest = rest[n:]
	}
	c.pending = append(c.pending[:0], rest...)
}
