// Package gcs is the ground station: it logs every MAVLink frame that reaches
// it, and lets scenarios subscribe to them. It sends heartbeats, because
// ArduPilot forwards nothing to a link that has never transmitted.
package gcs

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"sync"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"golang.org/x/sync/errgroup"

	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/tlog"
	"tierloop/internal/wire"
)

// Port is where the SUT and ArduPilot find the ground station.
const Port = 14551

const (
	peerTimeout = 30 * time.Second
	maxPeers    = 256
	sentLink    = 3 // how MAVProxy marks, in a tlog, what it sent itself
)

// Options say where the ground station listens and logs.
type Options struct {
	MAVLink net.PacketConn
	Control net.Listener // for link.Client
	Log     io.Writer    // gets a tlog, a whole record in each write
	Key     *mavlink.Key // signs the heartbeats; the default is unsigned
}

type station struct {
	conn    net.PacketConn
	journal link.Journal

	mu      sync.Mutex
	log     *tlog.Writer
	encoder mavlink.Encoder
	peers   map[string]peer
}

type peer struct {
	address net.Addr
	heard   time.Time
}

// Run serves until ctx ends or the log cannot be written. It closes the sockets.
func Run(ctx context.Context, options Options) error {
	s := &station{
		conn:    options.MAVLink,
		log:     tlog.NewWriter(options.Log),
		encoder: mavlink.Encoder{Source: mavlink.GroundStation, Key: options.Key},
		peers:   map[string]peer{},
	}
	s.journal.BeforeReset = s.forgetPeers
	var mux wire.Mux
	s.journal.Handle(&mux)
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { _ = s.conn.Close() })
	group.Go(func() error { return wire.Serve(ctx, options.Control, &mux) })
	group.Go(func() error { return s.listen(ctx) })
	group.Go(func() error { return s.beat(ctx) })
	return group.Wait()
}

// forgetPeers keeps one scenario's heartbeats from a later SUT that gets the same address.
func (s *station) forgetPeers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.peers)
}

func (s *station) listen(ctx context.Context) error {
	for datagram := make([]byte, 64<<10); ; {
		n, from, err := s.conn.ReadFrom(datagram)
		if ctx.Err() != nil {
			return nil
		}
		if err == nil {
			err = s.receive(datagram[:n], from)
		}
		if err != nil {
			return err
		}
	}
}

func (s *station) receive(datagram []byte, from net.Addr) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for f := range mavlink.Split(datagram) {
		if err := s.record(now, link.FromSUT, f); err != nil {
			return err
		}
	}
	_, known := s.peers[from.String()]
	if known || len(s.peers) < maxPeers {
		s.peers[from.String()] = peer{from, now}
	}
	if known {
		return nil
	}
	return s.heartbeat(now, from) // at once, or the first second of forwarding is lost
}

func (s *station) beat(ctx context.Context) error {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
			if err := s.greetPeers(); err != nil {
				return err
			}
		}
	}
}

func (s *station) greetPeers() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(s.peers, func(_ string, p peer) bool { return now.Sub(p.heard) > peerTimeout })
	var addresses []net.Addr
	for _, p := range s.peers {
		addresses = append(addresses, p.address)
	}
	return s.heartbeat(now, addresses...)
}

// heartbeat sends one frame to all, so that each sees an unbroken sequence.
func (s *station) heartbeat(now time.Time, to ...net.Addr) error {
	if len(to) == 0 {
		return nil
	}
	f := s.encoder.Encode(mavlink.Heartbeat(ardupilotmega.MAV_TYPE_GCS))
	for _, address := range to {
		_, _ = s.conn.WriteTo(f, address) // a peer may have gone
	}
	return s.record(now, link.ToSUT, f)
}

func (s *station) record(at time.Time, direction link.Direction, f mavlink.Frame) error {
	record := tlog.Record{Time: at, Frame: f}
	if direction == link.ToSUT {
		record.Link = sentLink
	}
	if err := s.log.Write(record); err != nil {
		return fmt.Errorf("writing the tlog: %w", err)
	}
	s.journal.Add(link.Record{Time: at, Direction: direction, Bytes: f.Redacted()})
	return nil
}
