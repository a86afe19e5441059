package benchtest

import (
	"net"
	"sync"
)

// Cable is a loopback port that leads to a board's sshd, and can be cut.
type Cable struct {
	net.Listener
	mu    sync.Mutex
	cut   bool
	cuts  int
	conns []net.Conn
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
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		c.mu.Lock()
		dead := c.cuts != cuts
		c.mu.Unlock()
		if dead {
			return
		}
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			_ = to.Close()
			return
		}
	}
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
