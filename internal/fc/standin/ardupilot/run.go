// Package ardupilot is a stand-in for ArduPlane 4.7 SITL. It models the protocol
// as measured on that firmware, with its timeouts and its misleading states. It
// stands still, disarmed, or flies a route on a far simpler estimator.
package ardupilot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
)

// Options are the stand-in's command line.
type Options struct {
	// Serial holds the UDP "host:port" of SERIAL0, SERIAL1 and so on. As with the
	// firmware's udpclient, the stand-in sends first. SERIAL0 never needs signatures.
	Serial []string
	// Params override the factory settings, in which GPS1_TYPE is 1. Unknown
	// names are ignored without a warning, as in a defaults file.
	Params map[string]float32
	// Home is where the simulated receiver reports.
	Home geo.Point
	// Speedup is simulated seconds for each real one. The default is 1.
	Speedup float64
	// Booted skips the two seconds of boot.
	Booted bool
}

// maxStall is the most that one pause of this process advances the simulation.
// The firmware's clock too stands still while it is not running.
const maxStall = 100 * time.Millisecond

type arrival struct {
	port  int
	frame mavlink.Frame
}

// Run serves until ctx ends. It returns an error where the firmware would crash.
func Run(ctx context.Context, options Options) error {
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	a := New(options.Params, options.Home, time.Now)
	arrivals := make(chan arrival, 64)
	for i, address := range options.Serial {
		conn, err := net.Dial("udp", address)
		if err != nil {
			return fmt.Errorf("SERIAL%d: %w", i, err)
		}
		defer conn.Close()
		a.AddPort(func(b []byte) { _, _ = conn.Write(b) }) // nobody need be listening
		readers.Go(func() { read(ctx, conn, i, arrivals) })
	}
	if options.Booted {
		a.loop = bootTime - loopPeriod
		_ = a.Advance(firstStreams) // it has had no input
	}

	speedup := cmp.Or(options.Speedup, 1)
	tick := time.NewTicker(max(time.Duration(float64(loopPeriod)/speedup), time.Millisecond))
	defer tick.Stop()
	clock, last := a.now, time.Now()
	for {
		select {
		case <-ctx.Done():
			return nil
		case in := <-arrivals:
			if err := a.Receive(in.port, in.frame); err != nil {
				return err
			}
		case <-tick.C:
			elapsed := time.Since(last)
			last = last.Add(elapsed)
			clock += time.Duration(float64(min(elapsed, maxStall)) * speedup)
			if err := a.Advance(clock); err != nil {
				return err
			}
		}
	}
}

func read(ctx context.Context, conn net.Conn, p int, arrivals chan<- arrival) {
	for datagram := make([]byte, 64<<10); ; {
		n, err := conn.Read(datagram)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		// Any other error says that the peer is not listening. It may yet start.
		for f := range mavlink.Split(slices.Clone(datagram[:n])) {
			select {
			case arrivals <- arrival{p, f}:
			case <-ctx.Done():
				return
			}
		}
	}
}
