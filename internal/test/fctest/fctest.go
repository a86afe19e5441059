// Package fctest runs a tap and a ground station inside a test, on free loopback
// ports, until the test ends. They take any token.
package fctest

import (
	"context"
	"io"
	"net"
	"testing"

	"tierloop/e2e/mavlink"
	"tierloop/internal/fc/control"
	"tierloop/internal/fc/drivers"
	"tierloop/internal/fc/tap"
	"tierloop/internal/service/gcs"
	"tierloop/internal/wire"
)

// Service is a running tap or ground station, with a client of its control port.
type Service struct {
	*control.Client
	SUT       net.Addr
	SUTStream net.Addr // a tap's TCP port for the SUT
	Observer  net.Addr // a tap's
	Control   net.Addr
}

// SUTAddress is what a SUT is told, such as "udp://127.0.0.1:40000".
func (s Service) SUTAddress() string { return s.SUT.Network() + "://" + s.SUT.String() }

// Tap runs a flight controller: its stand-in when binary is empty. The key may
// be nil. A package that runs real firmware needs testenv.OwnNetwork.
func Tap(t testing.TB, controller, binary string, key *mavlink.Key) Service {
	t.Helper()
	source, err := drivers.Named(controller)
	must(t, err)
	source.Binary = binary
	served, err := tap.Listen(tap.Config{Source: source, Key: key, Host: "127.0.0.1"})
	must(t, err)
	return serve(t, served.Serve, Service{SUT: served.SUT, SUTStream: served.SUTStream, Observer: served.Observer, Control: served.Control})
}

// GroundStation runs one. The key may be nil.
func GroundStation(t testing.TB, key *mavlink.Key) Service {
	t.Helper()
	options, err := gcs.Options{Log: io.Discard, Key: key}, error(nil)
	options.MAVLink, err = net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	options.Control, err = net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return serve(t, func(ctx context.Context) error { return gcs.Run(ctx, options) },
		Service{SUT: options.MAVLink.LocalAddr(), Control: options.Control.Addr()})
}

func serve(t testing.TB, run func(context.Context) error, s Service) Service {
	t.Helper()
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context())) // it outlasts later cleanups
	ended := make(chan error)
	go func() { ended <- run(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	var err error
	s.Client, err = control.Dial(ctx, wire.Direct, s.Control.String(), "")
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
