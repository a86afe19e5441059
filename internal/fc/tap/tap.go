// Package tap stands between the SUT and a flight controller. It forwards bytes
// untouched, records both directions, disturbs the link when a scenario asks,
// and keeps a fresh firmware ready behind it. Package control is its client.
package tap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"golang.org/x/sync/errgroup"

	"tierloop/e2e/mavlink"
	"tierloop/internal/fc/control"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/wire"
	"tierloop/internal/wire/accept"
	"tierloop/internal/wire/token"
)

// readBuffer is room for a stepped SUT's burst of datagrams, none of which may be lost.
const readBuffer = 4 << 20

// Ports are a tap's port numbers. Zero picks a free one.
type Ports struct{ SUT, Observer, Control uint16 }

// Config is what a tap is made from.
type Config struct {
	Source    firmware.Source
	Key       *mavlink.Key // the firmware's signing key; nil leaves signing off
	Host      string
	Ports     Ports
	TokenFile string // see token.Require
}

// Tap is one flight controller's service.
type Tap struct {
	Config
	SUT, Observer, Control net.Addr
	// SUTStream is SUT, or beside a UDP port the TCP port that the SUT may use instead.
	SUTStream net.Addr

	datagrams                  *net.UDPConn // nil unless the SUT's port is UDP
	streams, observer, control net.Listener
	journal                    control.Journal

	ctx        context.Context
	background sync.WaitGroup
	changing   sync.Mutex // held while the session is replaced

	mu         sync.Mutex
	session    *session
	prepared   []*boot
	controlled bool // a client has called Fresh or Stop
}

// Listen opens a tap's ports.
func Listen(c Config) (_ *Tap, err error) {
	t := &Tap{Config: c}
	defer func() {
		if err != nil {
			t.closePorts()
		}
	}()
	address := func(port uint16) string { return net.JoinHostPort(c.Host, fmt.Sprint(port)) }
	if t.observer, err = net.Listen("tcp", address(c.Ports.Observer)); err != nil {
		return nil, err
	}
	if t.control, err = net.Listen("tcp", address(c.Ports.Control)); err != nil {
		return nil, err
	}
	if t.streams, err = net.Listen("tcp", address(c.Ports.SUT)); err != nil {
		return nil, err
	}
	t.Observer, t.Control, t.SUTStream = t.observer.Addr(), t.control.Addr(), t.streams.Addr()
	if t.SUT = t.SUTStream; c.Source.Controller.Network == "tcp" {
		return t, nil
	}
	conn, err := net.ListenPacket("udp", address(c.Ports.SUT))
	if err != nil {
		return nil, err
	}
	t.datagrams, t.SUT = conn.(*net.UDPConn), conn.LocalAddr()
	return t, t.datagrams.SetReadBuffer(readBuffer)
}

func (t *Tap) closePorts() {
	for _, l := range []io.Closer{t.streams, t.observer, t.control} {
		if l != nil {
			_ = l.Close()
		}
	}
	if t.datagrams != nil {
		_ = t.datagrams.Close()
	}
}

// Serve runs until ctx ends, or fails if the first firmware does not boot.
// Without a client to call Fresh, the first SUT or observer starts the session.
func (t *Tap) Serve(ctx context.Context) error {
	var group *errgroup.Group
	group, t.ctx = errgroup.WithContext(ctx)
	context.AfterFunc(t.ctx, t.closePorts)

	if first, err := t.prepare(control.Options{}, false); err == nil { // else ctx has ended
		group.Go(func() error { return first.wait(t.ctx) })
	}
	group.Go(func() error {
		return wire.Serve(t.ctx, token.Require(t.control, t.TokenFile), control.TapMux(t, &t.journal))
	})
	group.Go(func() error { return t.accept(t.observer, (*session).serveObserver) })
	group.Go(func() error { return t.accept(t.streams, (*session).serveSUT) })
	if t.datagrams != nil {
		group.Go(t.readDatagrams)
	}
	err := group.Wait()

	t.Stop()
	t.mu.Lock()
	for _, b := range t.prepared {
		t.discard(b)
	}
	t.prepared = nil
	t.mu.Unlock()
	t.background.Wait()
	t.journal.Reset()
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// Step implements control.Tap.
func (t *Tap) Step(ctx context.Context, step control.Step) (control.Stepped, error) {
	s := t.use()
	if s == nil {
		return control.Stepped{}, errors.New("no firmware is running: the scenario must declare that it needs the flight controller")
	}
	return s.step(ctx, step)
}

// Status implements control.Tap.
func (t *Tap) Status() control.Status {
	if s, _ := t.current(); s != nil {
		return s.status()
	}
	return control.Status{}
}

// use returns the current session, or nil. A tap that nobody controls starts one.
func (t *Tap) use() *session {
	s, controlled := t.current()
	if s == nil && !controlled {
		t.changing.Lock()
		defer t.changing.Unlock()
		if s, controlled = t.current(); s == nil && !controlled {
			s, _ = t.begin(t.ctx, control.Options{}) // Serve reports a failed boot
		}
	}
	return s
}

func (t *Tap) current() (s *session, controlled bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.session, t.controlled
}

// accept takes connections at once, even those that must wait their turn, so
// that none is left in the backlog for the next scenario.
func (t *Tap) accept(l net.Listener, serve func(*session, net.Conn)) error {
	return accept.Each(l, func(conn net.Conn) {
		if s := t.use(); s != nil {
			serve(s, conn)
		}
	})
}

func (t *Tap) readDatagrams() error {
	for buffer := make([]byte, maxRead); ; {
		n, from, err := t.datagrams.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return err
		}
		if s := t.use(); s != nil {
			s.datagram(t.datagrams, from, buffer[:n])
		}
	}
}

func (t *Tap) logf(format string, args ...any) { fmt.Fprintf(t.Source.Log, format+"\n", args...) }
