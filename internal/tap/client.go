package tap

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"tierloop/internal/firmware"
	"tierloop/internal/wire"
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

// dialGroundStation resolves the name for a firmware that takes only numbers.
func dialGroundStation(ctx context.Context, instance *firmware.Instance, address string) (net.Conn, error) {
	if address == "" || instance.GroundStation == nil {
		return nil, nil
	}
	conn, err := wire.Direct(ctx, "udp", address)
	if err != nil {
		return nil, fmt.Errorf("ground station: %w", err)
	}
	return conn, nil
}

func (s *session) relayGroundStation(conn net.Conn) {
	context.AfterFunc(s.life, func() { _ = conn.Close() })
	s.firmware.GroundStation.OnReceive(func(b []byte) { s.locked(func() { _, _ = conn.Write(b) }) })
	go func() {
		for buffer := make([]byte, maxRead); ; {
			n, err := conn.Read(buffer)
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err == nil { // else the ground station is not listening just now
				s.firmware.GroundStation.Send(buffer[:n])
			}
		}
	}()
}
