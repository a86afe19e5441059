package tap

import (
	"net"
	"net/netip"
	"time"
)

const (
	maxRead   = 64 << 10
	maxPeers  = 4
	maxQueued = 4096 // frames for a client that does not read
	flushFor  = time.Second
)

// client is a TCP connection that never makes the firmware wait: a simulator
// whose output backs up stops simulating. A nil client takes nothing.
type client struct {
	conn    net.Conn
	queue   chan []byte
	flushed chan struct{}
}

func newClient(conn net.Conn) *client {
	c := &client{conn, make(chan []byte, maxQueued), make(chan struct{})}
	go func() {
		defer close(c.flushed)
		for b := range c.queue {
			_, _ = conn.Write(b) // a lost connection shows when reading
		}
	}()
	return c
}

func (c *client) hasRoom() bool { return c != nil && len(c.queue) < maxQueued }

func (c *client) send(b []byte) {
	if c.hasRoom() {
		c.queue <- b
	}
}

func (c *client) close() {
	_ = c.conn.SetWriteDeadline(time.Now().Add(flushFor))
	close(c.queue)
	<-c.flushed
}

// peer is one UDP socket of the SUT's.
type peer struct {
	conn    *net.UDPConn
	address netip.AddrPort
	cutter
}

func (p *peer) send(b []byte) { _, _ = p.conn.WriteToUDPAddrPort(b, p.address) } // UDP may lose it
