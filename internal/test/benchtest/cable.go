package benchtest

import (
	"bytes"
	"net"
	"sync"
	"time"
)

// Cable is a loopback port that leads to a board's sshd, and can be slow, stall or be cut.
type Cable struct {
	net.Listener
	mu    sync.Mutex
	cut   bool
	cuts  int
	conns []net.Conn

	delay        time.Duration // each way
	stalledUntil time.Time
	perByte      time.Duration
}

// NewCable connects a cable to the board. Close it.
func (b *Board) NewCable() (*Cable, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c := &Cable{Listener: listener}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			c.connect(near, b.Address)
		}
	}()
	return c, nil
}

func (c *Cable) connect(near net.Conn, address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.cut {
		if far, err := net.Dial("tcp", address); err == nil {
			c.conns = append(c.conns, near, far)
			go c.relay(near, far, c.cuts)
			go c.relay(far, near, c.cuts)
			return
		}
	}
	_ = near.Close()
}

func (c *Cable) relay(to, from net.Conn, cuts int) {
	type packet struct {
		data  []byte
		due   time.Time
		takes time.Duration
		last  bool
	}
	inFlight := make(chan packet, 1024)
	defer close(inFlight)
	go func() {
		for p := range inFlight {
			time.Sleep(max(time.Until(p.due), p.takes))
			if _, err := to.Write(p.data); err != nil || p.last {
				_ = to.Close()
			}
		}
	}()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		c.mu.Lock()
		dead, due := c.cuts != cuts, time.Now().Add(max(c.delay, time.Until(c.stalledUntil)))
		takes := time.Duration(n) * c.perByte
		c.mu.Unlock()
		if dead {
			return
		}
		if inFlight <- (packet{bytes.Clone(buffer[:n]), due, takes, err != nil}); err != nil {
			return
		}
	}
}

// Slow gives the cable a round trip.
func (c *Cable) Slow(roundTrip time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.delay = roundTrip / 2
}

// Narrow limits what the cable carries each way.
func (c *Cable) Narrow(bytesPerSecond int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.perByte = time.Second / time.Duration(bytesPerSecond)
}

// Stall holds everything back for a time, from now on.
func (c *Cable) Stall(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stalledUntil = time.Now().Add(d)
}

// Cut silences the connections for good, without telling either end, and
// refuses new ones until Mend.
func (c *Cable) Cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cut = true
	c.cuts++
}

// Mend lets new connections through.
func (c *Cable) Mend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cut = false
}

// Close ends the cable and its connections.
func (c *Cable) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		_ = conn.Close()
	}
	return c.Listener.Close()
}
