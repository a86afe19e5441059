package inav

import (
	"context"
	"fmt"
	"net"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"tierloop/e2e/fc/inav"
	"tierloop/e2e/msp"
	"tierloop/internal/base/poll"
	"tierloop/internal/fc/control"
	"tierloop/internal/fc/firmware"
)

const (
	eepromFile = "eeprom.bin"
	// gpsDelay is from iNav's first answer until its GPS task starts. Nothing
	// on the wire marks that moment, and a position sent earlier is wiped.
	gpsDelay = 1500 * time.Millisecond
)

// The UARTs, in iNav's order.
const (
	sutUART = iota
	observerUART
	simulatorUART // only in a closed loop
)

// sitl is the makers' simulator. It implements firmware.Machine.
type sitl struct {
	process firmware.Process
	started time.Time
	uarts   []*uart
	loop    *loop // nil unless it flies
}

func (d *Driver) bootSITL(ctx context.Context, i *firmware.Instance) (firmware.Machine, error) {
	eeprom, err := d.eeprom(ctx, i)
	if err != nil {
		return nil, err
	}
	uarts := observerUART + 1
	if i.Spec.Loop != nil {
		uarts++
	}
	s, err := launch(ctx, i, map[string][]byte{eepromFile: eeprom}, uarts)
	if err != nil {
		return nil, err
	}
	o := inav.New(s.uarts[observerUART].borrow(ctx))
	defer o.Close()
	if err := o.Ready(ctx); err != nil {
		return nil, err
	}
	if i.Info.Version, err = o.Version(ctx); err != nil {
		return nil, err
	}
	if i.Spec.Loop != nil {
		if s.loop, err = prepareLoop(ctx, o, s.uarts[simulatorUART], *i.Spec.Loop, s.started); err != nil {
			return nil, err
		}
	}
	s.process.Pause() // it spins a core even when idle
	if s.loop == nil && !poll.Sleep(ctx, gpsDelay) {
		return nil, context.Cause(ctx)
	}
	return s, nil
}

func launch(ctx context.Context, i *firmware.Instance, files map[string][]byte, uarts int) (*sitl, error) {
	ports, err := AdjacentPorts(uarts)
	if err != nil {
		return nil, err
	}
	for _, port := range ports {
		_ = port.Close() // the firmware binds them itself
	}
	signal.Ignore(syscall.SIGPIPE) // inherited: else a reply to a closed connection kills iNav
	s := &sitl{started: time.Now()}
	s.process, err = i.Start(firmware.Launch{
		Args:  []string{"--path=" + eepromFile, "--tcpbaseport=" + strconv.Itoa(ports[0].Addr().(*net.TCPAddr).Port)},
		Files: files, Chatter: []string{"[EEPROM] Program word"},
	})
	if err != nil {
		return nil, err
	}
	for n, port := range ports {
		u := &uart{connected: make(chan struct{})}
		s.uarts = append(s.uarts, u)
		i.Go(func() { u.hold(i.Context(), port.Addr().String()) })
		select {
		case <-u.connected:
		case <-ctx.Done():
			return nil, fmt.Errorf("UART%d takes no connection: %w", n+1, context.Cause(ctx))
		}
	}
	return s, nil
}

func (s *sitl) Begin(ctx context.Context, _ func() time.Time, out firmware.Output) (time.Time, error) {
	s.process.Resume()
	toSUT := func(b []byte) { out(firmware.SUTPort, b, time.Since(s.started)) }
	if s.loop == nil {
		s.uarts[sutUART].onReceive(toSUT)
	} else {
		if err := s.loop.takeOff(ctx); err != nil {
			return time.Time{}, err
		}
		s.uarts[sutUART].onFrame(func(f msp.Frame) { toSUT(s.loop.aboveGround(f).Bytes()) })
	}
	s.uarts[observerUART].onReceive(func(b []byte) { out(firmware.ObserverPort, b, time.Since(s.started)) })
	s.Report() // the boot's delays are not the scenario's
	return s.started, nil
}

func (s *sitl) Send(port firmware.Port, b []byte) {
	if port == firmware.GroundStationPort {
		return
	}
	_, _ = s.uarts[port-firmware.SUTPort].Write(b)
	if s.loop != nil && port == firmware.SUTPort {
		if f, err := msp.Parse(b); err == nil && f.Kind == msp.Request {
			if fix, ok := f.Message().(msp.SensorGPS); ok {
				s.loop.relay(fix)
			}
		}
	}
}

func (s *sitl) SetGPS(gps control.GPS) {
	if s.loop != nil {
		s.loop.GPS = gps
	}
}

func (s *sitl) Advance(_ context.Context, to time.Duration) error {
	if s.loop != nil {
		s.loop.advance(to)
	}
	return nil
}

func (s *sitl) Report() (r firmware.Report) {
	if s.loop != nil {
		r = s.loop.report()
	}
	for _, u := range s.uarts {
		r.Lag = max(r.Lag, u.lag())
	}
	return r
}
