package ardupilot

import (
	"context"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/flight"
	"tierloop/e2e/mavlink"
	"tierloop/internal/fc/aircraft"
	"tierloop/internal/fc/control"
	"tierloop/internal/fc/firmware"
)

// harness is our own address. We speak on SERIAL0, the ground station's port,
// which takes unsigned frames whatever the key.
var harness = mavlink.Address{System: 251, Component: 190}

// engine is the firmware or its stand-in. Its serial ports are numbered as
// firmware.Port is, and it passes what they send to machine.output.
type engine interface {
	// prepare ends the boot. In a closed loop the aircraft is then flying its route.
	prepare(context.Context) error
	// resume ends the wait after prepare.
	resume()
	send(firmware.Port, []byte)
	advance(ctx context.Context, to time.Duration) error
}

// machine implements firmware.Machine.
type machine struct {
	spec    firmware.Spec
	engine  engine
	encoder mavlink.Encoder
	now     time.Duration
	booted  time.Time       // zero before Begin
	out     firmware.Output // nil before Begin

	listener     func(mavlink.Message) // during the boot, gets the autopilot's messages on SERIAL0
	signingClock uint64

	aircraft *aircraft.Aircraft // nil unless it flies
	nextFix  time.Duration      // when the aircraft's own receiver next measures
	measured []flight.State     // what it has yet to report
	fixDelay time.Duration      // how late it reports, which is what the firmware assumes
	watcher  watcher
}

func (m *machine) Begin(_ context.Context, now func() time.Time, out firmware.Output) (time.Time, error) {
	m.engine.resume()
	began := now()
	m.booted = began.Add(-m.now)
	m.tell(&apm.MessageSystemTime{TimeUnixUsec: uint64(began.UnixMicro())}) // it sets the signing clock too
	m.out, m.watcher.states, m.watcher.texts = out, nil, nil
	return m.booted, nil
}

func (m *machine) Send(port firmware.Port, b []byte) { m.engine.send(port, b) }

func (m *machine) tell(message mavlink.Message) {
	m.engine.send(firmware.GroundStationPort, m.encoder.Encode(message))
}

func (m *machine) SetGPS(gps control.GPS) {
	if m.aircraft != nil {
		m.aircraft.GPS = gps
	}
}

func (m *machine) Advance(ctx context.Context, to time.Duration) error {
	for m.aircraft != nil {
		next, reports := m.nextFix, len(m.measured) > 0 && m.measured[0].At+m.fixDelay <= m.nextFix
		if reports {
			next = m.measured[0].At + m.fixDelay
		}
		if next > to {
			break
		}
		m.now = max(m.now, next)
		if err := m.engine.advance(ctx, m.now); err != nil {
			return err
		}
		if !reports {
			m.measured, m.nextFix = append(m.measured, m.aircraft.Truth(m.now)), m.now+aircraft.FixPeriod
			continue
		}
		if fix, ok := m.aircraft.Fix(m.measured[0]); ok {
			m.tell(gpsInput(fix))
		}
		m.measured = m.measured[1:]
	}
	m.now = max(m.now, to)
	return m.engine.advance(ctx, m.now)
}

// gpsInput has no GPS time, so that the autopilot learns its delay from the SUT's fixes alone.
func gpsInput(fix aircraft.Fix) *apm.MessageGpsInput {
	m := &apm.MessageGpsInput{
		FixType: 3, SatellitesVisible: aircraft.Satellites, Alt: float32(fix.AltM), Hdop: aircraft.HDOP, Vdop: aircraft.HDOP,
		Vn: float32(fix.Velocity[0]), Ve: float32(fix.Velocity[1]), Vd: float32(fix.Velocity[2]),
		HorizAccuracy: aircraft.AccuracyM, VertAccuracy: aircraft.AccuracyM, SpeedAccuracy: aircraft.SpeedAccuracy,
	}
	m.Lat, m.Lon = fix.Position.E7()
	return m
}

func (m *machine) Report() firmware.Report {
	r := firmware.Report{SigningClock: m.signingClock}
	if m.aircraft != nil {
		r.Truth, r.Crashed = m.aircraft.Truth(m.now), m.aircraft.Crashed()
		r.Autopilot, m.watcher.states = m.watcher.states, nil
	}
	return r
}

// output passes on the firmware's frames, but for those that hold the truth:
// the simulator's own reports, and our receiver's fixes, which it forwards.
func (m *machine) output(port firmware.Port, b []byte, at time.Duration) {
	for f := range mavlink.Split(b) {
		if name := f.Name(); f.Source() == harness || name == "SIMSTATE" || name == "SIM_STATE" {
			continue
		}
		switch own := f.Source() == mavlink.Autopilot; {
		case own && port == firmware.SUTPort && f.Signed():
			_, m.signingClock = f.Signature()
		case own && port == firmware.GroundStationPort:
			if m.listener != nil {
				m.listener(f.Message())
			}
			if m.aircraft != nil {
				m.watcher.observe(f, len(m.aircraft.Route.Waypoints))
			}
		}
		if m.out != nil {
			m.out(port, f, at)
		}
	}
}
