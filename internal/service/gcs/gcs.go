// Package gcs is the ground station: it records every MAVLink frame that reaches
// it, and sends what a scenario asks. It sends heartbeats, because ArduPilot
// forwards nothing to a link that has never transmitted. Package control is its client.
package gcs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"sync"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/tlog"
	"tierloop/internal/fc/control"
	"tierloop/internal/wire"
	"tierloop/internal/wire/token"
)

// Port is where the SUT and ArduPilot find the ground station.
const Port = 14551

const (
	peerTimeout = 30 * time.Second
	maxPeers    = 256
	sentLink    = 3       // how MAVProxy marks, in a tlog, what it sent itself
	readBuffer  = 4 << 20 // room for a stepped SUT's burst of datagrams, none of which may be lost
)

// Options say where the ground station listens and logs.
type Options struct {
	MAVLink   net.PacketConn
	Control   net.Listener
	TokenFile string       // see token.Require
	Log       io.Writer    // gets a tlog, a whole record in each write
	Key       *mavlink.Key // signs what it sends; the default is unsigned
}

// station implements control.Link.
type station struct {
	Options
	fail    context.CancelCauseFunc
	journal control.Journal
	held    control.Held

	mu  sync.Mutex
	log *tlog.Writer
	scenario
}

// scenario is what Fresh replaces.
type scenario struct {
	clock    time.Time // the stepped one; zero on the wall clock
	nextBeat time.Time // on the stepped clock
	encoder  mavlink.Encoder
	peers    map[string]peer
	relaying bool // the firmware's frames have come through Step.Relayed
	next     control.Stepped
}

type peer struct {
	address net.Addr
	heard   time.Time
}

// Run serves until ctx ends or the log cannot be written. It closes the sockets.
func Run(parent context.Context, options Options) error {
	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	s := &station{Options: options, fail: fail, log: tlog.NewWriter(options.Log)}
	s.begin(control.Options{})
	defer s.journal.Reset()
	if conn, ok := s.MAVLink.(*net.UDPConn); ok {
		_ = conn.SetReadBuffer(readBuffer) // the system's limit applies
	}
	context.AfterFunc(ctx, func() { _ = s.MAVLink.Close() })
	var parts sync.WaitGroup
	parts.Go(func() { fail(wire.Serve(ctx, token.Require(s.Control, s.TokenFile), control.LinkMux(s, &s.journal))) })
	parts.Go(func() { fail(s.listen()) })
	s.beat(ctx)
	if parts.Wait(); parent.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

func (s *station) Fresh(_ context.Context, options control.Options) (control.Firmware, error) {
	s.begin(options)
	return control.Firmware{}, nil
}

// begin starts a scenario. It forgets the peers, since a later SUT may get the address of an earlier one.
func (s *station) begin(options control.Options) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.journal.Reset()
	s.held.Restart()
	s.scenario = scenario{
		clock: options.Epoch, nextBeat: options.Epoch.Add(time.Second), peers: map[string]peer{},
		encoder: mavlink.Encoder{Source: mavlink.GroundStation, Clock: s.now},
	}
	if !options.Unsigned {
		s.encoder.Key = s.Key
	}
}

func (s *station) Step(ctx context.Context, step control.Step) (answer control.Stepped, err error) {
	for _, i := range step.Impair {
		if i.Cut || i.Delay != 0 || i.Loss != 0 {
			return answer, errors.New("the ground station's link cannot be impaired")
		}
	}
	s.mu.Lock()
	stepped := s.stepped()
	if step.Restarted {
		s.held.Restart()
		s.next.Sent = 0
		clear(s.peers)
	}
	s.mu.Unlock()
	if stepped {
		if err := s.held.Release(ctx, step.Await); err != nil {
			return answer, err
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range step.Relayed {
		if s.recordAll(b); !s.relaying {
			s.relaying = true
			s.greet()
		}
	}
	for _, b := range step.ToSUT {
		f, err := mavlink.Parse(b)
		if err != nil || !f.Known() {
			return answer, fmt.Errorf("cannot send %x: want a MAVLink frame of the ardupilotmega dialect", b)
		}
		s.send(f.Message())
	}
	for ; stepped && !s.nextBeat.After(step.To); s.nextBeat = s.nextBeat.Add(time.Second) {
		s.clock = s.nextBeat
		s.greet()
	}
	if stepped && step.To.After(s.clock) {
		s.clock = step.To
	}
	answer, s.next.Relayed = s.next, nil
	answer.FromSUT, err = s.journal.TakeFromSUT()
	return answer, err
}

func (s *station) listen() error {
	for datagram := make([]byte, 64<<10); ; {
		n, from, err := s.MAVLink.ReadFrom(datagram)
		if err != nil {
			return err
		}
		s.mu.Lock()
		if s.stepped() {
			s.held.Add(datagram[:n], func(b []byte) {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.receive(b, from)
			})
		} else {
			s.receive(datagram[:n], from)
		}
		s.mu.Unlock()
	}
}

// beat sends a heartbeat each second of the wall clock. On the stepped clock, Step does.
func (s *station) beat(ctx context.Context) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		s.mu.Lock()
		if !s.stepped() {
			s.greet()
		}
		s.mu.Unlock()
	}
}

// stepped and the methods below it need the lock.
func (s *station) stepped() bool { return !s.clock.IsZero() }

func (s *station) now() time.Time {
	if s.stepped() {
		return s.clock
	}
	return time.Now()
}

func (s *station) receive(datagram []byte, from net.Addr) {
	s.recordAll(datagram)
	_, known := s.peers[from.String()]
	if !known && len(s.peers) >= maxPeers {
		return
	}
	if s.peers[from.String()] = (peer{from, s.now()}); !known {
		s.greet() // at once, or the first second of forwarding is lost
	}
}

func (s *station) greet() { s.send(mavlink.Heartbeat(ardupilotmega.MAV_TYPE_GCS)) }

// send gives one frame to all, so that each sees an unbroken sequence.
func (s *station) send(m mavlink.Message) {
	now := s.now()
	maps.DeleteFunc(s.peers, func(_ string, p peer) bool { return now.Sub(p.heard) > peerTimeout })
	if len(s.peers) == 0 && !s.relaying {
		return
	}
	f := s.encoder.Encode(m)
	s.record(link.ToSUT, f)
	for _, p := range s.peers {
		_, _ = s.MAVLink.WriteTo(f, p.address) // a peer may have gone
		s.next.Sent += int64(len(f))
	}
	if s.relaying {
		s.next.Relayed = append(s.next.Relayed, f)
	}
}

func (s *station) recordAll(b []byte) {
	for f := range mavlink.Split(b) {
		s.record(link.FromSUT, f)
	}
}

func (s *station) record(direction link.Direction, f mavlink.Frame) {
	record := tlog.Record{Time: s.now(), Frame: f}
	if direction == link.ToSUT {
		record.Link = sentLink
	}
	if err := s.log.Write(record); err != nil {
		s.fail(fmt.Errorf("writing the tlog: %w", err))
	}
	s.journal.Add(link.Record{Time: record.Time, Direction: direction, Bytes: f.Redacted()})
}
