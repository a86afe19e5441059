package firmware

import (
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"tierloop/internal/base/poll"
	"tierloop/internal/wire"
)

const (
	maxRead    = 64 << 10
	stallAfter = time.Second
)

// Port is one of the firmware's serial ports. Like a wire it is always drained,
// stays in place when the firmware reboots, and loses what nobody listens to.
type Port struct {
	mu      sync.Mutex
	send    func([]byte)
	receive func([]byte)
}

// Send writes to the firmware.
func (p *Port) Send(b []byte) {
	p.mu.Lock()
	send := p.send
	p.mu.Unlock()
	if send != nil {
		send(b)
	}
}

// OnReceive has the firmware's bytes passed to f, which must not keep them.
func (p *Port) OnReceive(f func([]byte)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.receive = f
}

func (p *Port) setSender(f func([]byte)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.send = f
}

func (p *Port) received(b []byte) {
	p.mu.Lock()
	receive := p.receive
	p.mu.Unlock()
	if receive != nil {
		receive(b)
	}
}

// listenUDP serves the port on a loopback address for the firmware to send to.
// The firmware then has no listening socket that a SUT could reach.
func (i *Instance) listenUDP(p *Port) (address string, err error) {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	context.AfterFunc(i.life, func() { _ = conn.Close() })
	i.workers.Go(func() {
		var firmware netip.AddrPort
		for buffer := make([]byte, maxRead); ; {
			n, from, err := conn.ReadFromUDPAddrPort(buffer)
			if err != nil {
				return
			}
			if from != firmware { // it changes with a reboot
				firmware = from
				p.setSender(func(b []byte) { _, _ = conn.WriteToUDPAddrPort(b, from) })
			}
			p.received(buffer[:n])
		}
	})
	return conn.LocalAddr().String(), nil
}

// holdTCP keeps the port connected to the firmware, which serves one client at
// a time and so nobody else. The channel is closed by the first connection.
func (i *Instance) holdTCP(p *Port, address string) <-chan struct{} {
	connected := make(chan struct{})
	announce := sync.OnceFunc(func() { close(connected) })
	i.workers.Go(func() {
		for buffer := make([]byte, maxRead); i.life.Err() == nil; {
			var conn net.Conn
			if poll.Until(i.life, func(ctx context.Context) (err error) {
				conn, err = wire.Direct(ctx, "tcp", address)
				return err
			}) != nil {
				return
			}
			unwatch := context.AfterFunc(i.life, func() { _ = conn.Close() })
			p.setSender(func(b []byte) {
				_ = conn.SetWriteDeadline(time.Now().Add(stallAfter))
				_, _ = conn.Write(b) // a lost connection shows when reading
			})
			announce()
			for {
				n, err := conn.Read(buffer)
				if err != nil {
					break
				}
				p.received(buffer[:n])
			}
			unwatch()
			_ = conn.Close()
		}
	})
	return connected
}

// borrow lends the port to an observer until it closes the connection.
func (p *Port) borrow() io.ReadWriteCloser {
	ours, theirs := net.Pipe()
	p.OnReceive(func(b []byte) { _, _ = ours.Write(b) })
	return borrowed{theirs, p}
}

type borrowed struct {
	net.Conn
	port *Port
}

func (b borrowed) Write(p []byte) (int, error) {
	b.port.Send(p)
	return len(p), nil
}
