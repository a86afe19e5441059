package conformance_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/fc"
	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	"tierloop/internal/base/poll"
	standin "tierloop/internal/fc/standin/ardupilot"
	"tierloop/internal/test/testenv"
)

// The tests judge by order and by the autopilot's own clock, never by the wall's.
const speedup = 10

var (
	home     = geo.Point{Lat: 50.08, Lon: 36.11}
	injected = geo.FromE7(500812345, 361123456)
	mavGPS   = map[string]float32{"GPS1_TYPE": 14}
)

// plane is one autopilot with nothing between it and the test.
type plane struct {
	*testing.T
	ctx      context.Context
	observer *ardupilot.Observer // on SERIAL0
	sut, gcs *serial             // SERIAL1 and SERIAL2
	ended    chan error
}

type boot func(ctx context.Context, t *testing.T, serial []string, params map[string]float32) error

func onEachArduPilot(t *testing.T, params map[string]float32, test func(*plane)) {
	t.Parallel()
	t.Run("stand-in", func(t *testing.T) { test(startPlane(t, bootStandIn, params)) })
	t.Run("real", func(t *testing.T) {
		testenv.Optional(t, "TIERLOOP_ARDUPILOT_BIN")
		test(startPlane(t, bootFirmware, params))
	})
}

func bootStandIn(ctx context.Context, _ *testing.T, serial []string, params map[string]float32) error {
	return standin.Run(ctx, standin.Options{Serial: serial, Params: params, Home: home, Speedup: speedup})
}

func bootFirmware(ctx context.Context, t *testing.T, serial []string, params map[string]float32) error {
	var defaults bytes.Buffer
	for name, value := range params {
		fmt.Fprintln(&defaults, name, value)
	}
	cmd := exec.CommandContext(ctx, os.Getenv("TIERLOOP_ARDUPILOT_BIN"), "--model", "plane", "--speedup", fmt.Sprint(speedup),
		"--home", home.String()+",150,90", "--defaults", "test.parm", "--rc-in-port", "0")
	for i, address := range serial {
		cmd.Args = append(cmd.Args, fmt.Sprint("--serial", i), "udpclient:"+address)
	}
	cmd.Dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(cmd.Dir, "test.parm"), defaults.Bytes(), 0o644); err != nil {
		return err
	}
	cmd.WaitDelay = time.Second // on a crash it starts a script that inherits its output
	if output, err := cmd.CombinedOutput(); ctx.Err() == nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

func startPlane(t *testing.T, run boot, params map[string]float32) *plane {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	first := listen(t, ardupilot.Source)
	p := &plane{T: t, ctx: ctx, sut: listen(t, mavlink.Companion), gcs: listen(t, mavlink.GroundStation), ended: make(chan error, 1)}
	p.observer = ardupilot.New(first, ardupilot.Options{})
	go p.sut.record()
	go p.gcs.record()
	var running sync.WaitGroup
	running.Go(func() {
		p.ended <- run(ctx, t, []string{first.LocalAddr().String(), p.sut.LocalAddr().String(), p.gcs.LocalAddr().String()}, params)
		cancel()
	})
	defer t.Cleanup(func() { // last in, so it runs before the folder is removed
		cancel()
		running.Wait()
		select {
		case err := <-p.ended:
			if err != nil {
				t.Errorf("the autopilot ended: %v", err)
			}
		default:
		}
	})
	for _, s := range []*serial{first, p.sut, p.gcs} {
		p.until("a first datagram", func() bool { return s.peer.Load() != nil })
	}
	return p
}

func (p *plane) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *plane) until(what string, holds func() bool) {
	p.Helper()
	p.check(poll.Until(p.ctx, func(context.Context) error {
		if !holds() {
			return fmt.Errorf("still waiting for %s", what)
		}
		return nil
	}))
}

// clock is the time since the autopilot's boot.
func (p *plane) clock() time.Duration {
	p.Helper()
	attitude, err := ardupilot.Request[*apm.MessageAttitude](p.ctx, p.observer)
	p.check(err)
	return time.Duration(attitude.TimeBootMs) * time.Millisecond
}

func (p *plane) took(position geo.Point) fc.Verdict {
	p.Helper()
	verdict, err := p.observer.Took(p.ctx, position)
	p.check(err)
	return verdict
}

// reaches waits for a verdict of this level, which this check stands in the way of.
func (p *plane) reaches(position geo.Point, uptake fc.Uptake, failed string) {
	p.Helper()
	p.check(poll.Until(p.ctx, func(ctx context.Context) error {
		v, err := p.observer.Took(ctx, position)
		if err == nil && (v.Uptake != uptake || v.Failed != failed) {
			return fmt.Errorf("the verdict is %s, want %s and check %q", v, uptake, failed)
		}
		return err
	}))
}

// neverPasses watches for twice the time that a good stream needs to be used.
func (p *plane) neverPasses(uptake fc.Uptake) {
	p.Helper()
	end := p.clock() + 25*time.Second
	p.until("the end of the watch", func() bool {
		if v := p.took(injected); v.Uptake > uptake {
			p.Fatalf("the verdict is %s, want at most %s", v, uptake)
		}
		return p.clock() > end
	})
}

func goodFix(at geo.Point) *apm.MessageGpsInput {
	m := &apm.MessageGpsInput{FixType: 3, Alt: 152.5, Hdop: 0.8, Vdop: 1.2, SpeedAccuracy: 0.25, HorizAccuracy: 1.5, VertAccuracy: 2.5, SatellitesVisible: 12}
	m.Lat, m.Lon = at.E7()
	return m
}

// stream has the SUT send m at 5 Hz of simulated time.
func (p *plane) stream(m mavlink.Message) (stop func()) {
	ctx, cancel := context.WithCancel(p.ctx)
	var sender sync.WaitGroup
	sender.Go(func() {
		for tick := time.Tick(200 * time.Millisecond / speedup); ctx.Err() == nil; <-tick {
			p.sut.send(m)
		}
	})
	stop = func() { cancel(); sender.Wait() }
	p.Cleanup(stop)
	return stop
}

// serial is our end of a udpclient link.
type serial struct {
	*net.UDPConn
	peer atomic.Pointer[net.UDPAddr]

	mu      sync.Mutex
	encoder mavlink.Encoder
	frames  []mavlink.Frame
}

func listen(t *testing.T, as mavlink.Address) *serial {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.SetReadBuffer(4 << 20)
	t.Cleanup(func() { _ = conn.Close() })
	return &serial{UDPConn: conn, encoder: mavlink.Encoder{Source: as}}
}

func (s *serial) Read(b []byte) (int, error) {
	n, from, err := s.ReadFromUDP(b)
	s.peer.CompareAndSwap(nil, from)
	return n, err
}

func (s *serial) Write(b []byte) (int, error) { return s.WriteToUDP(b, s.peer.Load()) }

func (s *serial) record() {
	for scanner := mavlink.NewScanner(s); ; {
		f, err := scanner.Next()
		if err != nil {
			return
		}
		s.mu.Lock()
		s.frames = append(s.frames, f)
		s.mu.Unlock()
	}
}

func (s *serial) send(m mavlink.Message) mavlink.Frame {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sendAs(&s.encoder, m)
}

func (s *serial) sendAs(e *mavlink.Encoder, m mavlink.Message) mavlink.Frame {
	f := e.Encode(m)
	_, _ = s.Write(f) // a loss shows as a wait that fails
	return f
}

func (s *serial) received() []mavlink.Frame {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.frames)
}

func (s *serial) got(want mavlink.Frame) bool {
	return slices.ContainsFunc(s.received(), func(f mavlink.Frame) bool { return bytes.Equal(f, want) })
}

// all decodes the messages of one kind that a link has received.
func all[M mavlink.Message](s *serial) (messages []M) {
	for _, f := range s.received() {
		if m, ok := mavlink.As[M](f); ok {
			messages = append(messages, m)
		}
	}
	return messages
}
