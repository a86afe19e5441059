// Package tap stands between the SUT and a flight controller. It forwards bytes
// untouched, records both directions, disturbs the link when a scenario asks,
// and keeps a fresh firmware ready behind it. Package link is its client.
package tap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"tierloop/e2e"
	"tierloop/e2e/link"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/wire"
	"tierloop/internal/wire/accept"
)

// Ports are a tap's port numbers. Zero picks a free one.
type Ports struct{ SUT, Observer, Control uint16 }

// DefaultPorts are the ports of an adapter's service in the stack.
func DefaultPorts(adapter e2e.Adapter) Ports {
	if adapter == e2e.INav {
		return Ports{5760, 5761, link.ControlPort}
	}
	return Ports{14550, 5760, link.ControlPort}
}

// Tap is one flight controller's service.
type Tap struct {
	SUT, Observer, Control net.Addr

	launcher          *firmware.Launcher
	datagrams         *net.UDPConn // ArduPilot's SUT port
	streams           net.Listener // iNav's
	observer, control net.Listener
	journal           link.Journal

	life       context.Context
	background sync.WaitGroup
	changing   sync.Mutex // held while the session is replaced

	mu         sync.Mutex
	session    *session
	next       *boot
	controlled bool // a client has called Fresh or Stop
}

// Listen opens the ports of a tap in front of launcher's firmware.
func Listen(launcher *firmware.Launcher, host string, ports Ports) (_ *Tap, err error) {
	t := &Tap{launcher: launcher}
	defer func() {
		if err != nil {
			t.closePorts()
		}
	}()
	address := func(port uint16) string { return net.JoinHostPort(host, fmt.Sprint(port)) }
	if t.observer, err = net.Listen("tcp", address(ports.Observer)); err != nil {
		return nil, err
	}
	if t.control, err = net.Listen("tcp", address(ports.Control)); err != nil {
		return nil, err
	}
	t.Observer, t.Control = t.observer.Addr(), t.control.Addr()
	if launcher.Adapter == e2e.INav {
		if t.streams, err = net.Listen("tcp", address(ports.SUT)); err != nil {
			return nil, err
		}
		t.SUT = t.streams.Addr()
		return t, nil
	}
	conn, err := net.ListenPacket("udp", address(ports.SUT))
	if err != nil {
		return nil, err
	}
	t.datagrams, t.SUT = conn.(*net.UDPConn), conn.LocalAddr()
	return t, nil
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
	group, life := errgroup.WithContext(ctx)
	t.life = life
	context.AfterFunc(life, t.closePorts)

	mux := new(wire.Mux)
	t.journal.Handle(mux)
	t.controls().Handle(mux)
	first := t.prepare()
	group.Go(func() error {
		_, err := first.wait(life)
		return err
	})
	group.Go(func() error { return wire.Serve(life, t.control, mux) })
	group.Go(func() error { return t.accept(t.observer, (*session).serveObserver) })
	if t.streams != nil {
		group.Go(func() error { return t.accept(t.streams, (*session).serveSUT) })
	} else {
		group.Go(t.readDatagrams)
	}
	err := group.Wait()

	t.stop()
	if waiting := t.take(); waiting != nil {
		if i, err := waiting.wait(context.Background()); err == nil {
			i.Close()
		}
	}
	t.background.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (t *Tap) controls() link.Controls {
	return link.Controls{
		Prepare: func(ctx context.Context) (link.Firmware, error) {
			i, err := t.prepare().wait(ctx)
			if err != nil {
				return link.Firmware{}, err
			}
			return i.Info, nil
		},
		Fresh:  t.fresh,
		Stop:   t.stop,
		Status: t.status,
		Impair: func(i link.Impairment) error {
			return t.in(func(s *session) error { return s.impair(i) })
		},
		Substitute: func() error { return t.in((*session).substitute) },
		Inject: func(frames [][]byte) error {
			return t.in(func(s *session) error { return s.inject(frames) })
		},
		Play: func(ctx context.Context, items []link.Telemetry, released func(time.Time)) error {
			return t.in(func(s *session) error { return s.play(ctx, items, released) })
		},
	}
}

// in runs f in the current session.
func (t *Tap) in(f func(*session) error) error {
	s, controlled := t.current()
	if s == nil && !controlled {
		t.changing.Lock()
		if s, controlled = t.current(); s == nil && !controlled {
			s, _ = t.begin(t.life, link.FreshOptions{}) // Serve reports a failed boot
		}
		t.changing.Unlock()
	}
	if s == nil {
		return errors.New("no firmware is running: the scenario must declare that it needs the flight controller")
	}
	return f(s)
}

func (t *Tap) current() (s *session, controlled bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.session, t.controlled
}

func (t *Tap) status() link.Status {
	if s, _ := t.current(); s != nil {
		return s.status()
	}
	return link.Status{}
}

// accept takes connections at once, even those that must wait their turn, so
// that none is left in the backlog for the next scenario.
func (t *Tap) accept(l net.Listener, serve func(*session, net.Conn)) error {
	return accept.Each(l, func(conn net.Conn) {
		_ = t.in(func(s *session) error { serve(s, conn); return nil }) // closing says that there is none
	})
}

func (t *Tap) readDatagrams() error {
	for buffer := make([]byte, maxRead); ; {
		n, from, err := t.datagrams.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return err
		}
		_ = t.in(func(s *session) error { s.datagram(t.datagrams, from, buffer[:n]); return nil }) // lost when there is none
	}
}

func (t *Tap) logf(format string, args ...any) { fmt.Fprintf(t.launcher.Log, format+"\n", args...) }
