// Package resume keeps one byte stream whole across a series of connections.
// Each side holds what it sent until the other confirms it, so that after a
// lost link nothing is missing and nothing is delivered twice.
package resume

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

// A frame is the count of bytes received so far, a length, and that much data.
// An empty one opens each carrier, and is the keepalive.
const (
	headerSize = 12
	maxData    = 32 << 10
	confirmAt  = 256 << 10 // unconfirmed bytes that earn a frame of their own
)

// Conn is one end of the stream. Writes never block, so the protocol above
// must bound what it has in flight, as wire's windows do.
type Conn struct {
	keepalive time.Duration
	carrying  sync.Mutex // held by Carry

	mu       sync.Mutex
	changed  *sync.Cond
	out      bytes.Buffer // from byte number confirmed on
	in       bytes.Buffer
	heard    time.Time
	closed   bool
	carrier  io.Closer
	received int64
	// confirmed is how much of our data the other side has.
	confirmed int64
}

// New returns an end that sends a frame at least once every keepalive.
func New(keepalive time.Duration) *Conn {
	c := &Conn{keepalive: keepalive, heard: time.Now()}
	c.changed = sync.NewCond(&c.mu)
	return c
}

func (c *Conn) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.in.Len() == 0 && !c.closed {
		c.changed.Wait()
	}
	return c.in.Read(p)
}

func (c *Conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return 0, net.ErrClosed
	}
	c.changed.Broadcast()
	return c.out.Write(p)
}

// Close ends the stream for good.
func (c *Conn) Close() error {
	c.update(func() { c.closed = true })
	return nil
}

// Heard is when the other side last showed that it is there.
func (c *Conn) Heard() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.heard
}

func (c *Conn) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.changed.Broadcast()
}

// trip is the state of one carrier, guarded by the Conn's lock.
type trip struct {
	sent  int64 // -1 until the other side has said where it stands
	due   bool  // a frame is owed even without data
	ended error
}

// Carry moves the stream over carrier until that fails, stays silent for too
// long, or is replaced by another call; or until the Conn is closed, for which
// it returns net.ErrClosed. It closes the carrier, whose Close must interrupt
// its reads and writes and may be called twice.
func (c *Conn) Carry(carrier io.ReadWriteCloser, silence time.Duration) error {
	var previous io.Closer
	c.update(func() { previous, c.carrier = c.carrier, carrier })
	if previous != nil {
		_ = previous.Close()
	}
	c.carrying.Lock()
	defer c.carrying.Unlock()

	t := &trip{sent: -1, due: true}
	done := make(chan struct{})
	end := func(err error) {
		c.update(func() {
			if t.ended == nil {
				t.ended = err
				close(done)
			}
		})
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	defer carrier.Close()
	workers.Go(func() { end(c.send(carrier, t)) })
	workers.Go(func() { end(c.receive(carrier, t)) })

	began := time.Now()
	ticks := time.NewTicker(c.keepalive)
	defer ticks.Stop()
	for {
		select {
		case <-done:
			return t.ended
		case <-ticks.C:
			c.update(func() {
				t.due = true
				shrink(&c.in)
				shrink(&c.out)
			})
			if min(time.Since(c.Heard()), time.Since(began)) > silence {
				end(fmt.Errorf("silent for %v", silence))
			}
		}
	}
}

// shrink lets go of the room that a large transfer needed.
func shrink(b *bytes.Buffer) {
	if b.Len() == 0 && b.Cap() > confirmAt {
		*b = bytes.Buffer{}
	}
}

func (c *Conn) send(w io.Writer, t *trip) error {
	frame := make([]byte, 0, headerSize+maxData)
	told := int64(-1)
	for {
		c.mu.Lock()
		unsent := func() []byte {
			if t.sent < 0 || told < 0 {
				return nil
			}
			return c.out.Bytes()[t.sent-c.confirmed:]
		}
		for !c.closed && t.ended == nil && !t.due && c.received-told < confirmAt && len(unsent()) == 0 {
			c.changed.Wait()
		}
		if c.closed || t.ended != nil {
			c.mu.Unlock()
			return net.ErrClosed
		}
		data := unsent()
		data = data[:min(len(data), maxData)]
		frame = binary.BigEndian.AppendUint64(frame[:0], uint64(c.received))
		frame = append(binary.BigEndian.AppendUint32(frame, uint32(len(data))), data...)
		told, t.due, t.sent = c.received, false, t.sent+int64(len(data))
		c.mu.Unlock()
		if _, err := w.Write(frame); err != nil {
			return fmt.Errorf("send: %v", err) //nolint:errorlint // net.ErrClosed is for our own Close alone
		}
	}
}

var errGarbled = errors.New("the other side is not continuing this stream")

func (c *Conn) receive(r io.Reader, t *trip) error {
	in := bufio.NewReaderSize(r, 2*maxData)
	buffer := make([]byte, maxData)
	for {
		if _, err := io.ReadFull(in, buffer[:headerSize]); err != nil {
			return io.ErrUnexpectedEOF
		}
		confirmed, size := int64(binary.BigEndian.Uint64(buffer)), binary.BigEndian.Uint32(buffer[8:])
		if size > maxData {
			return errGarbled
		}
		if _, err := io.ReadFull(in, buffer[:size]); err != nil {
			return io.ErrUnexpectedEOF
		}
		valid := false
		c.update(func() {
			if t.sent < 0 {
				t.sent = min(max(confirmed, c.confirmed), c.confirmed+int64(c.out.Len()))
			}
			if valid = c.confirmed <= confirmed && confirmed <= t.sent; valid {
				c.out.Next(int(confirmed - c.confirmed))
				c.in.Write(buffer[:size])
				c.confirmed, c.received, c.heard = confirmed, c.received+int64(size), time.Now()
			}
		})
		if !valid {
			return errGarbled
		}
	}
}
