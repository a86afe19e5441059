package tap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"tierloop/e2e/link"
	"tierloop/internal/fc/firmware"
)

// session is one firmware's time behind the tap. Nothing in it outlasts it.
type session struct {
	firmware *firmware.Instance
	journal  *link.Journal
	life     context.Context
	end      context.CancelFunc

	sutTurn, observerTurn chan struct{}

	mu           sync.Mutex
	protocol     protocol
	substituting bool
	up, down     lane
	sut          *client // iNav's SUT
	peers        []*peer // ArduPilot's
	observers    []*client
	sent         []sentFrame
}

func newSession(instance *firmware.Instance, p protocol, journal *link.Journal, groundStation net.Conn) *session {
	s := &session{firmware: instance, protocol: p, journal: journal, sutTurn: make(chan struct{}, 1), observerTurn: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancel(context.Background())
	s.up = lane{locked: s.locked, stream: 1}
	s.down = lane{locked: s.locked, stream: 2}
	instance.SUT.OnReceive(s.reader(s.fromFirmware))
	instance.Observer.OnReceive(s.reader(s.toObservers))
	if groundStation != nil {
		s.relayGroundStation(groundStation)
	}
	return s
}

// close returns once the session can no longer record or send anything.
func (s *session) close() { s.locked(s.end) }

// locked runs f under the lock, unless the session is over.
func (s *session) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() == nil {
		f()
	}
}

// reader returns a function that cuts one sender's bytes into pieces for each.
func (s *session) reader(each func(piece)) func([]byte) {
	c := &cutter{protocol: s.protocol}
	return func(b []byte) { s.locked(func() { c.feed(b, each) }) }
}

func (s *session) record(d link.Direction, origin link.Origin, p piece) {
	s.journal.Add(link.Record{Direction: d, Origin: origin, Noise: p.noise, Bytes: p.bytes})
}

func (s *session) fromSUT(p piece) {
	if !s.up.passes() {
		s.record(link.FromSUT, link.Dropped, p)
		return
	}
	s.record(link.FromSUT, link.Forwarded, p)
	s.up.carry(func() { s.toFirmware(s.firmware.SUT, "the SUT", p) })
}

func (s *session) fromFirmware(p piece) {
	if s.substituting {
		if instead, withheld := s.protocol.screen(p); withheld {
			s.record(link.ToSUT, link.Dropped, p)
			if instead != nil {
				s.toSUT(link.Substituted, piece{bytes: instead})
			}
			return
		}
	}
	s.toSUT(link.Forwarded, p)
}

func (s *session) toSUT(origin link.Origin, p piece) {
	if !s.down.passes() {
		s.record(link.ToSUT, link.Dropped, p)
		return
	}
	s.down.carry(func() {
		if len(s.peers) == 0 && !s.sut.hasRoom() {
			s.record(link.ToSUT, link.Dropped, p)
			return
		}
		// Recording comes first, so that the SUT's answer cannot be recorded before it.
		s.record(link.ToSUT, origin, p)
		s.sut.send(p.bytes)
		for _, peer := range s.peers {
			peer.send(p.bytes)
		}
	})
}

func (s *session) toObservers(p piece) {
	for _, observer := range s.observers {
		observer.send(p.bytes)
	}
}

func (s *session) serveSUT(conn net.Conn) {
	s.serve(s.life, conn, s.sutTurn, s.fromSUT, func(c *client) { s.sut = c }, func(*client) { s.sut = nil })
}

// serveObserver hangs up when the firmware dies, so that an observer's
// question fails at once. The SUT gets silence, as from a serial line.
func (s *session) serveObserver(conn net.Conn) {
	ctx, cancel := context.WithCancel(s.life)
	defer cancel()
	go func() {
		select {
		case <-s.firmware.Done():
			cancel()
		case <-ctx.Done():
		}
	}()
	turn := s.observerTurn
	if s.protocol.shared() {
		turn = make(chan struct{}, 1)
	}
	s.serve(ctx, conn, turn,
		func(p piece) { s.toFirmware(s.firmware.Observer, "an observer", p) },
		func(c *client) { s.observers = append(s.observers, c) },
		func(c *client) { s.observers = slices.DeleteFunc(s.observers, func(o *client) bool { return o == c }) })
}

// serve passes on what a TCP client sends while it has the turn. Only whole
// frames pass, so one that leaves mid-frame costs the next one nothing.
func (s *session) serve(ctx context.Context, conn net.Conn, turn chan struct{}, each func(piece), join, leave func(*client)) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return
	}
	c := newClient(conn)
	defer c.close()
	s.locked(func() { join(c) })
	defer s.locked(func() { leave(c) })
	feed := s.reader(each)
	for buffer := make([]byte, maxRead); ; {
		n, err := conn.Read(buffer)
		if err != nil {
			return
		}
		feed(buffer[:n])
	}
}

// datagram takes bytes from the SUT. Each of its sockets that has sent hears
// the firmware; the longest silent one makes way for a new one.
func (s *session) datagram(conn *net.UDPConn, from netip.AddrPort, b []byte) {
	s.locked(func() {
		var p *peer
		if i := slices.IndexFunc(s.peers, func(p *peer) bool { return p.address == from }); i >= 0 {
			p = s.peers[i]
			s.peers = slices.Delete(s.peers, i, i+1)
		} else {
			p = &peer{conn, from, cutter{protocol: s.protocol}}
		}
		s.peers = append(s.peers[max(len(s.peers)-maxPeers+1, 0):], p)
		p.feed(b, s.fromSUT)
	})
}

func (s *session) impair(i link.Impairment) error {
	if !(i.Loss >= 0 && i.Loss <= 1) || i.Delay < 0 {
		return fmt.Errorf("impairment with loss %g and delay %s: want a loss from 0 to 1, and no negative delay", i.Loss, i.Delay)
	}
	s.locked(func() {
		s.up.set(i)
		s.down.set(i)
	})
	return nil
}

func (s *session) inject(frames [][]byte) error {
	if err := s.status().Err(); err != nil {
		return err
	}
	s.locked(func() {
		for _, b := range frames {
			n, whole := s.protocol.cut(b)
			p := piece{bytes.Clone(b), !whole || n != len(b)}
			s.record(link.FromSUT, link.Injected, p)
			s.toFirmware(s.firmware.SUT, "the scenario", p)
		}
	})
	return nil
}

func (s *session) substitute() error {
	s.locked(func() { s.substituting = true })
	return nil
}

func (s *session) play(ctx context.Context, items []link.Telemetry, released func(time.Time)) error {
	for i, item := range items {
		for _, frame := range item.Frames {
			if err := s.protocol.checkTelemetry(frame); err != nil {
				return fmt.Errorf("telemetry item %d: %w", i, err)
			}
		}
	}
	_ = s.substitute()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for _, item := range items {
		timer.Reset(time.Until(item.Due))
		select {
		case <-timer.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.life.Done():
			return errors.New("the firmware was stopped during the replay")
		}
		s.locked(func() {
			released(time.Now())
			for _, frame := range item.Frames {
				if push := s.protocol.release(frame); push != nil {
					s.toSUT(link.Substituted, piece{bytes: push})
				}
			}
		})
	}
	return nil
}
