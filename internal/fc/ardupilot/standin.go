package ardupilot

import (
	"context"
	"time"

	"tierloop/internal/fc/aircraft"
	"tierloop/internal/fc/firmware"
	standin "tierloop/internal/fc/standin/ardupilot"
)

type standIn struct {
	*standin.Autopilot
	instance *firmware.Instance
	machine  *machine
}

func startStandIn(i *firmware.Instance, params map[string]float32, m *machine) (engine, error) {
	s := &standIn{standin.New(params, home, func() time.Time { return m.booted.Add(m.now) }), i, m}
	for port := range firmware.ObserverPort + 1 {
		s.AddPort(func(b []byte) { m.output(port, b, s.Now()) })
	}
	return s, nil
}

func (s *standIn) prepare(context.Context) error {
	if m := s.machine; m.spec.Loop != nil {
		simple := aircraft.NewSimple(*m.spec.Loop, m.now)
		m.aircraft, simple.KeepsGPS = simple.Aircraft, m.spec.SecondReceiver
		s.Fly(simple)
	}
	return nil
}

func (*standIn) resume() {}

func (s *standIn) send(port firmware.Port, b []byte) { s.instance.Crash(s.Receive(int(port), b)) }

func (s *standIn) advance(_ context.Context, to time.Duration) error {
	if err := context.Cause(s.instance.Context()); err != nil {
		return err
	}
	s.instance.Crash(s.Advance(to))
	return nil
}
