package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// A stream is cut into chunks so that an error can follow data, a clean end
// differs from a lost connection, and datagrams keep their boundaries.
const (
	chunkData  = 'd'
	chunkEnd   = 'e'
	chunkError = 'x'

	headerSize = 5
	maxChunk   = 256 << 10
)

// Conn is one stream. A Read never spans two Writes, and returns a whole one
// of up to 256 KiB when its buffer is large enough.
type Conn struct {
	net.Conn
	in      *bufio.Reader
	left    int   // unread bytes of the current chunk
	readErr error // how the other side ended

	writing sync.Mutex
	out     []byte
	unwatch func() bool
}

func newConn(stream net.Conn) *Conn {
	return &Conn{Conn: stream, in: bufio.NewReader(stream), unwatch: func() bool { return false }}
}

// Read returns io.EOF only when the other side ended the stream on purpose,
// and the handler's error when it failed.
func (c *Conn) Read(p []byte) (int, error) {
	for c.left == 0 {
		if c.readErr != nil {
			return 0, c.readErr
		}
		if err := c.nextChunk(); err != nil {
			return 0, lost(err)
		}
	}
	n, err := io.ReadFull(c.in, p[:min(len(p), c.left)])
	c.left -= n
	return n, lost(err)
}

func (c *Conn) nextChunk() error {
	header, err := c.in.Peek(headerSize)
	if err != nil {
		return err
	}
	kind, size := header[0], int(binary.BigEndian.Uint32(header[1:]))
	_, _ = c.in.Discard(headerSize) // peeked above
	switch {
	case size > maxChunk:
		c.readErr = errors.New("the other side does not speak our protocol")
	case kind == chunkData:
		c.left = size
	case kind == chunkEnd:
		c.readErr = io.EOF
	default:
		message := make([]byte, size)
		if _, err := io.ReadFull(c.in, message); err != nil {
			return err
		}
		c.readErr = errors.New(string(message))
	}
	return nil
}

func lost(err error) error {
	if err == nil {
		return nil
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return os.ErrDeadlineExceeded
	}
	return ErrClosed
}

func (c *Conn) Write(p []byte) (int, error) {
	for sent := 0; sent < len(p); sent += maxChunk {
		if err := c.send(chunkData, p[sent:min(sent+maxChunk, len(p))]); err != nil {
			return sent, err
		}
	}
	return len(p), nil
}

func (c *Conn) send(kind byte, payload []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.out = binary.BigEndian.AppendUint32(append(c.out[:0], kind), uint32(len(payload)))
	c.out = append(c.out, payload...)
	_, err := c.Conn.Write(c.out)
	return lost(err)
}

// CloseWrite tells the other side that all data has been sent.
func (c *Conn) CloseWrite() error { return c.send(chunkEnd, nil) }

// Close abandons the stream, which cancels its handler.
func (c *Conn) Close() error {
	c.unwatch()
	return c.abort()
}

func (c *Conn) abort() error {
	_ = c.SetDeadline(time.Now()) // yamux's Close alone leaves readers waiting
	return c.Conn.Close()
}
