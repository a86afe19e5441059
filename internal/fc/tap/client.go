package tap

import (
	"net"
	"sync"
	"time"
)

const (
	maxRead   = 64 << 10
	maxQueued = 1 << 20 // bytes for a client that does not read
	flushFor  = time.Second
)

// client is a TCP connection that never makes the firmware wait.
type client struct {
	conn   net.Conn
	writer sync.WaitGroup

	mu      sync.Mutex
	queued  []byte
	writing bool
	closed  bool
}

func newClient(conn net.Conn) *client { return &client{conn: conn} }

func (c *client) hasRoom() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.queued) < maxQueued
}

func (c *client) send(b []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || len(c.queued) >= maxQueued {
		return
	}
	if c.queued = append(c.queued, b...); !c.writing {
		c.writing = true
		c.writer.Go(c.write)
	}
}

func (c *client) write() {
	for {
		c.mu.Lock()
		b := c.queued
		c.queued, c.writing = nil, len(b) > 0
		c.mu.Unlock()
		if len(b) == 0 {
			return
		}
		_, _ = c.conn.Write(b) // a lost connection shows when reading
	}
}

func (c *client) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	_ = c.conn.SetWriteDeadline(time.Now().Add(flushFor))
	c.writer.Wait()
}
