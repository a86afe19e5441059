// Package inav is a stand-in for the iNav 9.0.0 simulator. It follows the real
// one's measured behaviour on MSP, misleading states included. It flies a route
// simply, and has no command-line mode and only the settings that concern GPS.
package inav

import (
	"bufio"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"tierloop/e2e/msp"
	"tierloop/internal/base/poll"
)

const (
	firstAnswer = 1500 * time.Millisecond
	rebootDelay = 1050 * time.Millisecond
)

// Options describes one simulator.
type Options struct {
	Ports    []net.Listener // its serial ports, which Run closes; each serves one client at a time
	Settings Settings       // the EEPROM at the first boot
	Booted   bool           // skip the first boot's three seconds
}

// Run serves until ctx ends. It returns an error where the real firmware crashes.
func Run(ctx context.Context, o Options) error {
	ctx, crash := context.WithCancelCause(ctx)
	defer crash(nil)
	s := &simulator{saved: o.Settings, crash: crash}
	s.start(ctx)
	if o.Booted {
		s.started = s.started.Add(-gpsStart)
	}
	var ports sync.WaitGroup
	for _, l := range o.Ports {
		context.AfterFunc(ctx, func() { _ = l.Close() })
		ports.Go(func() {
			var p port
			for {
				conn, err := l.Accept()
				if err != nil {
					return
				}
				s.serve(ctx, conn, &p)
			}
		})
	}
	ports.Wait()
	if err := context.Cause(ctx); errors.Is(err, errCrash) {
		return err
	}
	return nil
}

type simulator struct {
	crash context.CancelCauseFunc

	mu         sync.Mutex
	saved      Settings
	controller *controller // nil while it shuts down for a reboot
	started    time.Time
	running    context.Context // ends with this boot
	shutDown   context.CancelFunc
}

func (s *simulator) start(ctx context.Context) {
	s.controller, s.started = boot(&s.saved), time.Now()
	s.running, s.shutDown = context.WithCancel(ctx)
}

func (s *simulator) serve(ctx context.Context, conn net.Conn, p *port) {
	defer conn.Close()
	s.mu.Lock()
	running, started := s.running, s.started
	s.mu.Unlock()
	defer context.AfterFunc(running, func() { _ = conn.Close() })()
	if !poll.Sleep(running, time.Until(started.Add(firstAnswer))) { // early requests wait in the socket
		return
	}

	in := bufio.NewScanner(conn)
	in.Split(msp.Split)
	for afterDollar := false; in.Scan(); afterDollar = in.Text() == "$" && !afterDollar {
		f, err := msp.Parse(in.Bytes())
		if err != nil || afterDollar { // a stray $ swallows the next frame's own
			continue
		}
		reply, err := s.handle(ctx, p, f)
		if reply != nil {
			_, _ = conn.Write(reply) // a lost client ends the scan
		}
		if errors.Is(err, errCrash) {
			s.crash(err)
		}
	}
}

func (s *simulator) handle(ctx context.Context, p *port, f msp.Frame) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.controller == nil {
		return nil, nil
	}
	reply, err := s.controller.handle(p, f, time.Since(s.started))
	if errors.Is(err, errReboot) {
		s.controller = nil
		time.AfterFunc(rebootDelay, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.shutDown()
			s.start(ctx)
		})
	}
	return reply, err
}
