package tap

import (
	"context"
	"net"
	"net/netip"
	"slices"

	"tierloop/internal/fc/firmware"
)

// maxPeers is how many of the SUT's UDP sockets hear the firmware.
const maxPeers = 4

// peer is one socket of the SUT's: a TCP connection, or a UDP address.
type peer struct {
	cutter
	client  *client // nil for UDP
	conn    *net.UDPConn
	address netip.AddrPort
}

func (p *peer) hasRoom() bool { return p.client == nil || p.client.hasRoom() }

func (p *peer) send(b []byte) {
	if p.client != nil {
		p.client.send(b)
	} else {
		_, _ = p.conn.WriteToUDPAddrPort(b, p.address) // UDP may lose it
	}
}

// receive takes the SUT's bytes: at once on the wall clock, else when a Step awaits them.
func (s *session) receive(b []byte, from func() *peer) {
	deliver := func(b []byte) { s.locked(func() { from().feed(b, s.fromSUT) }) }
	if s.stepped {
		s.held.Add(b, deliver)
	} else {
		deliver(b)
	}
}

// datagram takes bytes from the SUT. Each of its sockets that has sent hears
// the firmware; the longest silent one makes way for a new one.
func (s *session) datagram(conn *net.UDPConn, from netip.AddrPort, b []byte) {
	s.receive(b, func() *peer {
		var p *peer
		if i := slices.IndexFunc(s.peers, func(p *peer) bool { return p.address == from }); i >= 0 {
			p = s.peers[i]
			s.peers = slices.Delete(s.peers, i, i+1)
		} else {
			p = &peer{cutter: cutter{protocol: s.protocol}, conn: conn, address: from}
		}
		s.peers = append(s.peers[max(len(s.peers)-maxPeers+1, 0):], p)
		return p
	})
}

// serveSUT has a connection hear the firmware. On the stepped clock it counts as
// there from its first bytes until the SUT restarts or connects again, so
// that the records do not depend on when we notice its end.
func (s *session) serveSUT(conn net.Conn) {
	p := &peer{cutter: cutter{protocol: s.protocol}}
	from := func() *peer {
		s.peers = append(s.peers[:0], p)
		return p
	}
	s.serve(s.ctx, conn, s.sutTurn,
		func(c *client) {
			if p.client = c; !s.stepped {
				from() // a SUT may wait for a heartbeat before it sends anything
			}
		},
		func(b []byte) { s.receive(b, from) },
		func(*client) {
			if !s.stepped {
				s.peers = nil
			}
		})
}

// forgetSUT makes way for a new process. One that was killed may not have closed its connection.
func (s *session) forgetSUT() {
	s.next.Sent = 0
	s.peers = slices.DeleteFunc(s.peers, func(p *peer) bool {
		if p.client != nil && s.stepped {
			_ = p.client.conn.Close()
		}
		return p.client == nil || s.stepped // on the wall clock, the connection may be the new process's
	})
}

// serveObserver hangs up when the firmware dies, so that an observer's
// question fails at once. The SUT gets silence, as from a serial line.
func (s *session) serveObserver(conn net.Conn) {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	defer context.AfterFunc(s.firmware.Context(), cancel)()
	if s.isSUT(ctx, conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()) {
		return
	}
	turn := s.observerTurn
	if s.protocol.Shared() {
		turn = make(chan struct{}, 1)
	}
	in := cutter{protocol: s.protocol}
	forward := func(p piece) {
		if len(s.inbox) < maxScheduled {
			s.toFirmware(s.now(), firmware.ObserverPort, byObserver, p)
		}
	}
	s.serve(ctx, conn, turn,
		func(c *client) { s.observers = append(s.observers, c) },
		func(b []byte) { s.locked(func() { in.feed(b, forward) }) },
		func(c *client) { s.observers = slices.DeleteFunc(s.observers, func(o *client) bool { return o == c }) })
}

func (s *session) isSUT(ctx context.Context, address netip.Addr) bool {
	return slices.ContainsFunc(s.options.SUTHosts, func(host string) bool {
		found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // a SUT that is not running has no address
		return slices.ContainsFunc(found, func(a netip.Addr) bool { return a.Unmap() == address.Unmap() })
	})
}

func (s *session) toObservers(p piece) {
	for _, observer := range s.observers {
		observer.send(p.bytes)
	}
}

// serve passes on what a TCP client sends while it has the turn. Each has its own
// cutter, so one that leaves mid-frame costs the next one nothing.
func (s *session) serve(ctx context.Context, conn net.Conn, turn chan struct{},
	join func(*client), receive func([]byte), leave func(*client),
) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return
	}
	c := newClient(conn)
	s.locked(func() { join(c) })
	for buffer := make([]byte, maxRead); ; {
		n, err := conn.Read(buffer)
		if err != nil {
			break
		}
		receive(buffer[:n])
	}
	s.locked(func() { leave(c) })
	c.close()
}
