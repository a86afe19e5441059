package conformance

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"testing"
	"time"

	"tierloop/e2e/fc"
	"tierloop/e2e/fc/inav"
	"tierloop/e2e/geo"
	"tierloop/e2e/msp"
	"tierloop/internal/base/poll"
	driver "tierloop/internal/fc/inav"
	standin "tierloop/internal/fc/standin/inav"
	"tierloop/internal/test/testenv"
	"tierloop/internal/wire"
)

// bareINav is a simulator with factory settings and no tap before it.
type bareINav struct {
	*testing.T
	ctx   context.Context
	ports [2]string
	ended chan error
}

// Real iNav spins a core, so only one runs at a time.
var realINavTurn = make(chan struct{}, 1)

func onINav(t *testing.T, test func(*bareINav)) {
	t.Parallel()
	t.Run("stand-in", func(t *testing.T) {
		t.Parallel()
		test(startINav(t, func(ctx context.Context, ports []net.Listener) error {
			return standin.Run(ctx, standin.Options{Ports: ports, Settings: standin.Factory(), Booted: true})
		}))
	})
	t.Run("real", func(t *testing.T) {
		binary, dir := testenv.Optional(t, testenv.INavBin), t.TempDir()
		t.Parallel()
		realINavTurn <- struct{}{}
		t.Cleanup(func() { <-realINavTurn })
		test(startINav(t, func(ctx context.Context, ports []net.Listener) error {
			if err := errors.Join(ports[0].Close(), ports[1].Close()); err != nil {
				return err
			}
			cmd := exec.CommandContext(ctx, binary, fmt.Sprint("--tcpbaseport=", ports[0].Addr().(*net.TCPAddr).Port))
			cmd.Dir = dir
			return cmd.Run()
		}))
	})
}

func startINav(t *testing.T, run func(context.Context, []net.Listener) error) *bareINav {
	ports, err := driver.AdjacentPorts(2)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	s := &bareINav{t, ctx, [2]string{ports[0].Addr().String(), ports[1].Addr().String()}, make(chan error, 1)}
	go func() {
		s.ended <- run(ctx, ports)
		close(s.ended)
	}()
	t.Cleanup(func() {
		cancel()
		for range s.ended { // until it has gone
			continue
		}
	})
	s.awaitAnswers()
	return s
}

func (s *bareINav) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *bareINav) awaitAnswers() {
	s.Helper()
	for _, address := range s.ports {
		s.must(poll.Until(s.ctx, func(ctx context.Context) error {
			conn, err := wire.Direct(ctx, "tcp", address)
			if err != nil {
				return err
			}
			client := msp.NewClient(conn)
			defer client.Close()
			_, err = client.Call(ctx, msp.CmdAPIVersion, nil)
			return err
		}))
	}
}

func (s *bareINav) dial(port int) net.Conn {
	s.Helper()
	conn, err := wire.Direct(s.ctx, "tcp", s.ports[port])
	s.must(err)
	deadline, _ := s.ctx.Deadline()
	s.must(conn.SetDeadline(deadline))
	s.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (s *bareINav) observe() *inav.Observer { return inav.New(s.dial(1)) }

// reboot returns a new observer, since a reboot ends every connection.
func (s *bareINav) reboot(o *inav.Observer) *inav.Observer {
	s.Helper()
	other := s.dial(0)
	_, err := other.Write(msp.Frame{Kind: msp.Request, Flags: msp.NoReply, Command: msp.CmdReboot}.Bytes())
	s.must(err)
	if n, err := other.Read(make([]byte, 1)); err == nil || s.ctx.Err() != nil {
		s.Fatalf("the reboot did not close the connection: %d bytes, %v", n, err)
	}
	s.must(errors.Join(other.Close(), o.Close()))
	s.awaitAnswers()
	return s.observe()
}

func (s *bareINav) configure() *inav.Observer {
	s.Helper()
	o := s.observe()
	s.must(o.EnableMSPGPS(s.ctx))
	return s.reboot(o)
}

var (
	inavFix      = msp.SensorGPS{FixType: 3, Satellites: 12, HorizontalAccuracy: 1500, HDOP: 90, Lat: 500876543, Lon: 361234567, Yaw: msp.NoYaw}
	inavPosition = geo.FromE7(inavFix.Lat, inavFix.Lon)
)

// stream sends a fix at 5 Hz until stop is called.
func (s *bareINav) stream(fix msp.SensorGPS) (stop func()) {
	conn := s.dial(0)
	go func() {
		for tick := time.Tick(200 * time.Millisecond); ; <-tick {
			if _, err := conn.Write(msp.Encode(msp.Request, fix)); err != nil {
				return
			}
		}
	}()
	return func() { _ = conn.Close() }
}

// await waits for the verdict to name a failed check, or none when check is empty.
func (s *bareINav) await(o *inav.Observer, check string) {
	s.Helper()
	s.must(poll.Until(s.ctx, func(ctx context.Context) error {
		verdict, err := o.Took(ctx, inavPosition)
		if err == nil && (verdict.Failed != check || (verdict.Uptake == fc.Received) != (check == "")) {
			err = fmt.Errorf("got %s, want check %q to fail", verdict, check)
		}
		return err
	}))
}

// awaitGPS waits for MSP_RAW_GPS to show the injected position with the given fix.
func (s *bareINav) awaitGPS(o *inav.Observer, fix uint8) {
	s.Helper()
	s.must(poll.Until(s.ctx, func(ctx context.Context) error {
		gps, err := o.GPS(ctx)
		if err == nil && (gps.Fix != fix || gps.Lat != inavFix.Lat || gps.Lon != inavFix.Lon) {
			err = fmt.Errorf("MSP_RAW_GPS is %+v, want fix %d at %s", gps, fix, inavPosition)
		}
		return err
	}))
}
