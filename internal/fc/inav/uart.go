package inav

import (
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"tierloop/e2e/msp"
	"tierloop/internal/base/poll"
	"tierloop/internal/wire"
)

const stallAfter = time.Second

// uart is one of the firmware's serial ports. Like a wire it is always drained,
// stays in place when the firmware reboots, and loses what nobody listens to.
type uart struct {
	connected chan struct{} // closed by the first connection

	mu      sync.Mutex
	conn    net.Conn
	receive func([]byte)
	asked   time.Time     // of the oldest question since the last answer
	slowest time.Duration // answer since the last call of lag
}

// hold keeps the port connected to the firmware, which serves one client at a time and so nobody else.
func (u *uart) hold(ctx context.Context, address string) {
	announce := sync.OnceFunc(func() { close(u.connected) })
	for buffer := make([]byte, 64<<10); ; {
		var conn net.Conn
		if poll.Until(ctx, func(ctx context.Context) (err error) {
			conn, err = wire.Direct(ctx, "tcp", address)
			return err
		}) != nil {
			return
		}
		unwatch := context.AfterFunc(ctx, func() { _ = conn.Close() })
		u.mu.Lock()
		u.conn, u.asked = conn, time.Time{}
		u.mu.Unlock()
		announce()
		for {
			n, err := conn.Read(buffer)
			if err != nil {
				break
			}
			u.received(buffer[:n])
		}
		unwatch()
		_ = conn.Close()
	}
}

// Write never fails: a lost connection shows when reading.
func (u *uart) Write(b []byte) (int, error) {
	f, _, whole := msp.Cut(b)
	u.mu.Lock()
	conn := u.conn
	if whole && f.Kind == msp.Request && !f.Command.IsSensor() && f.Flags&msp.NoReply == 0 && u.asked.IsZero() {
		u.asked = time.Now()
	}
	u.mu.Unlock()
	if conn != nil {
		_ = conn.SetWriteDeadline(time.Now().Add(stallAfter))
		_, _ = conn.Write(b)
	}
	return len(b), nil
}

func (u *uart) received(b []byte) {
	u.mu.Lock()
	receive := u.receive
	u.slowest, u.asked = u.waited(), time.Time{}
	u.mu.Unlock()
	if receive != nil {
		receive(b)
	}
}

func (u *uart) waited() time.Duration {
	if u.asked.IsZero() {
		return u.slowest
	}
	return max(u.slowest, time.Since(u.asked))
}

// lag is the longest that a question has waited since the last call.
func (u *uart) lag() time.Duration {
	u.mu.Lock()
	defer u.mu.Unlock()
	lag := u.waited()
	u.slowest = 0
	return lag
}

// onReceive has the firmware's bytes passed to f, which must not keep them.
func (u *uart) onReceive(f func([]byte)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.receive = f
}

// onFrame is onReceive for whole frames.
func (u *uart) onFrame(each func(msp.Frame)) {
	var pending []byte
	u.onReceive(func(b []byte) {
		for pending = append(pending, b...); len(pending) > 0; {
			f, n, whole := msp.Cut(pending)
			if n == 0 {
				return
			}
			if pending = pending[n:]; whole {
				each(f)
			}
		}
	})
}

// borrow lends the port until the connection is closed, or ctx ends.
func (u *uart) borrow(ctx context.Context) io.ReadWriteCloser {
	ours, theirs := net.Pipe()
	u.onReceive(func(b []byte) { _, _ = ours.Write(b) })
	context.AfterFunc(ctx, func() { _ = theirs.Close() })
	return struct {
		io.ReadCloser
		io.Writer
	}{theirs, u}
}

// AdjacentPorts listens on n loopback ports in a row, as iNav's UARTs need.
func AdjacentPorts(n int) (ports []net.Listener, err error) {
	for range 100 {
		for next := 0; len(ports) < n; {
			var l net.Listener
			if l, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(next)); err != nil {
				break
			}
			ports, next = append(ports, l), l.Addr().(*net.TCPAddr).Port+1
		}
		if err == nil {
			return ports, nil
		}
		for _, l := range ports {
			_ = l.Close()
		}
		ports = nil
	}
	return nil, fmt.Errorf("no %d free ports in a row: %w", n, err)
}
