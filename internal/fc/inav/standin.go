package inav

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"tierloop/e2e/fc/inav"
	"tierloop/e2e/msp"
	"tierloop/internal/fc/aircraft"
	"tierloop/internal/fc/control"
	"tierloop/internal/fc/firmware"
	standin "tierloop/internal/fc/standin/inav"
)

// standIn implements firmware.Machine.
type standIn struct {
	instance *firmware.Instance
	board    *standin.Board
	out      firmware.Output
	aircraft *aircraft.Simple // nil unless it flies
	nextFix  time.Duration
}

func bootStandIn(i *firmware.Instance) (firmware.Machine, error) {
	settings := standin.Configured()
	if value, ok := i.Spec.Params[inav.SettingMinSatellites]; ok {
		n, err := strconv.Atoi(value)
		if err != nil || n < 5 || n > 10 {
			return nil, fmt.Errorf("%w: %s is %q, want 5 to 10", firmware.ErrParameter, inav.SettingMinSatellites, value)
		}
		settings.MinSatellites = uint8(n)
	}
	s := &standIn{instance: i, board: standin.NewBoard(settings)}
	if c := i.Spec.Loop; c != nil {
		s.aircraft, s.nextFix = aircraft.NewSimple(*c, s.board.Now()), s.board.Now()
		s.board.Fly(s.aircraft)
	}
	i.Info.Version = "INAV 9.0.0 (stand-in)"
	return s, nil
}

func (s *standIn) Begin(_ context.Context, now func() time.Time, out firmware.Output) (time.Time, error) {
	s.out = out
	return now().Add(-s.board.Now()), nil
}

func (s *standIn) Send(port firmware.Port, b []byte) {
	f, err := msp.Parse(b)
	if err != nil || port == firmware.GroundStationPort {
		return
	}
	reply, err := s.board.Handle(int(port-firmware.SUTPort), f)
	if reply != nil {
		s.out(port, reply, s.board.Now())
	}
	s.instance.Crash(err)
}

func (s *standIn) SetGPS(gps control.GPS) {
	if s.aircraft != nil {
		s.aircraft.GPS = gps
	}
}

func (s *standIn) Advance(_ context.Context, to time.Duration) error {
	for ; s.aircraft != nil && s.nextFix <= to; s.nextFix += aircraft.FixPeriod {
		s.board.Advance(s.nextFix)
		if fix, ok := s.aircraft.Fix(s.aircraft.Truth(s.nextFix)); ok {
			s.Send(firmware.ObserverPort, msp.Encode(msp.Request, sensorGPS(fix)))
		}
	}
	s.board.Advance(to)
	return nil
}

func (s *standIn) Report() firmware.Report {
	if s.aircraft == nil {
		return firmware.Report{}
	}
	return firmware.Report{Truth: s.aircraft.Truth(s.board.Now()), Crashed: s.aircraft.Crashed(), Autopilot: s.board.Estimates()}
}
