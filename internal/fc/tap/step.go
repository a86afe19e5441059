package tap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"tierloop/e2e/link"
	"tierloop/internal/fc/control"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/fc/telemetry"
)

const (
	// tick is how often the firmware is run on the wall clock when nothing is sent to it: once for each of ArduPlane's loops.
	tick = 20 * time.Millisecond
	// maxStride is the most that a starved firmware catches up between two reports.
	maxStride = 50 * time.Millisecond
)

var errStopped = errors.New("the firmware was stopped")

func (s *session) step(ctx context.Context, step control.Step) (control.Stepped, error) {
	for _, i := range step.Impair {
		if !(i.Loss >= 0 && i.Loss <= 1) || i.Delay < 0 {
			return control.Stepped{}, fmt.Errorf("impairment with loss %g and delay %s: want a loss from 0 to 1, and no negative delay",
				i.Loss, i.Delay)
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.ctx, func() { cancel(errStopped) })()

	if step.Restarted {
		s.held.Restart()
		s.locked(s.forgetSUT)
	}
	var err error
	if s.stepped {
		err = s.held.Release(ctx, step.Await)
	}
	if err == nil {
		s.locked(func() { s.apply(step) })
		if s.stepped {
			err = s.run(ctx, step.To)
		}
	}
	if death := s.status().Err(); death != nil {
		err = death
	}
	if err != nil {
		return control.Stepped{}, err
	}
	return s.answer()
}

func (s *session) apply(step control.Step) {
	now := s.now()
	for _, i := range step.Impair {
		s.up.impair(i)
		s.down.impair(i)
	}
	for _, b := range step.Inject {
		p := s.pieceOf(b)
		s.record(link.FromSUT, link.Injected, p)
		s.toFirmware(now, firmware.SUTPort, byScenario, p)
	}
	for _, b := range step.Relayed {
		s.toFirmware(now, firmware.GroundStationPort, byGroundStation, s.pieceOf(b))
	}
	if step.GPS != s.gps {
		s.gps = step.GPS
		s.inbox.add(now, func() { s.firmware.SetGPS(step.GPS) })
	}
	for _, row := range step.Telemetry {
		moment := telemetry.Moment{Row: row.Row, Uptime: row.Due.Sub(s.firmware.Info.Booted), Reveal: row.Reveal, Over: row.Over}
		s.outbox.add(row.Due, func() {
			for _, frame := range s.protocol.Replay(moment) {
				s.toSUT(link.Substituted, piece{bytes: frame})
			}
		})
	}
	s.moveTo(now)
}

func (s *session) pieceOf(b []byte) piece {
	n, whole := s.protocol.Cut(b)
	return piece{b, !whole || n != len(b)}
}

func (s *session) answer() (answer control.Stepped, err error) {
	err = errStopped
	s.locked(func() {
		s.noteLag()
		answer = s.next
		s.next.Relayed, s.next.Autopilot, s.next.Lag = nil, nil, 0
		answer.FromSUT, err = s.journal.TakeFromSUT()
	})
	return answer, err
}

func (s *session) noteLag() {
	if !s.stepped {
		s.next.Lag = max(s.next.Lag, time.Since(s.reached)-tick)
	}
}

// run takes the firmware to a time on the run's clock, and gives it each input on the way at the input's own time.
func (s *session) run(ctx context.Context, to time.Time) error {
	s.running.Lock()
	defer s.running.Unlock()
	s.locked(func() { to = latest(to, s.reached) })
	for due := true; due; {
		if s.ctx.Err() != nil {
			return errStopped
		}
		var e event
		s.mu.Lock()
		if e, due = s.inbox.takeDue(to); !due {
			e.at = to
		}
		s.mu.Unlock()
		if err := s.firmware.Advance(ctx, e.at.Sub(s.firmware.Info.Booted)); err != nil {
			return err
		}
		if s.stepped {
			s.locked(func() { s.moveTo(e.at) })
		}
		if err := s.firmware.Context().Err(); err != nil {
			return err
		}
		if due {
			e.do()
		}
	}
	report := s.firmware.Report()
	s.locked(func() {
		s.noteLag()
		s.reached = to
		n := &s.next
		n.SigningClock, n.Truth, n.Crashed, n.Lag = report.SigningClock, report.Truth, report.Crashed, max(n.Lag, report.Lag)
		n.Autopilot = append(n.Autopilot, report.Autopilot...)
	})
	return nil
}

// keepRunning keeps the firmware up with the wall clock. On the stepped clock it only serves observers.
func (s *session) keepRunning() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.wake:
		case <-timer.C:
		}
		var to time.Time
		pause := tick
		s.locked(func() {
			if to = s.now(); !s.stepped && to.Sub(s.reached) > maxStride {
				to, pause = s.reached.Add(maxStride), 0
			}
		})
		if s.run(s.ctx, to) != nil {
			return // Status tells why
		}
		if !s.stepped {
			timer.Reset(pause - time.Since(to))
		}
	}
}

// fromFirmware is the firmware's Output.
func (s *session) fromFirmware(port firmware.Port, b []byte, at time.Duration) {
	s.locked(func() {
		if s.stepped {
			s.moveTo(s.firmware.Info.Booted.Add(at))
		}
		switch {
		case port == firmware.SUTPort:
			s.output[port].feed(b, s.screen)
		case port == firmware.ObserverPort:
			s.output[port].feed(b, s.toObservers)
		case s.groundStation != nil:
			_, _ = s.groundStation.Write(b) // it may not be listening just now
		case s.options.GroundStation != "":
			s.next.Relayed = append(s.next.Relayed, bytes.Clone(b))
		}
	})
}
