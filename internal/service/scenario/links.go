package scenario

import (
	"context"
	"fmt"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/internal/api"
	"tierloop/internal/fc/control"
	"tierloop/internal/wire"
)

// linkTimeout bounds one step of a link. A starved firmware is slow, and not broken.
const linkTimeout = time.Minute

// port is the control port of the tap or of the ground station. It does nothing
// when the scenario does not need that link.
type port struct {
	address string
	client  *control.Client
	steps   *wire.Caller[control.Step, control.Stepped]

	next    control.Step // gathers what the next step is to do
	reached time.Time
	awaited int64 // bytes from the SUT
	sent    int64 // bytes to it
}

func (p *port) open(s *session, address string) (err error) {
	if p.address = address; address == "" {
		return nil
	}
	if p.client, err = control.Dial(s.ctx, s.server.Dial, address, s.server.ControlToken); err != nil {
		return err
	}
	p.steps, err = p.client.Steps(s.ctx)
	return err
}

func (p *port) close() {
	if p.client != nil {
		_ = p.client.Close() // every step has been answered or given up
	}
}

func (p *port) restart() { p.next.Restarted, p.next.Await = true, 0 }

func (p *port) step(to time.Time) (control.Stepped, error) {
	if p.steps == nil {
		p.next = control.Step{}
		return control.Stepped{}, nil
	}
	step := p.next
	step.To, p.next = to, control.Step{Await: step.Await, GPS: step.GPS}
	timeout := time.AfterFunc(linkTimeout, p.close)
	answer, err := p.steps.Do(step)
	if !timeout.Stop() {
		err = fmt.Errorf("no answer for %v, while the SUT says that it has sent %d more bytes", linkTimeout, step.Await-p.awaited)
	}
	if err != nil {
		return answer, fmt.Errorf("%s: %w", p.address, err)
	}
	p.reached, p.awaited, p.sent = to, step.Await, answer.Sent
	return answer, nil
}

// exchange moves both links on to now, and takes in what they have seen.
func (s *session) exchange() error {
	sentAt := s.tap.reached
	fromTap, err := s.tap.step(s.now)
	if err != nil {
		return err
	}
	s.station.next.Relayed = append(s.station.next.Relayed, fromTap.Relayed...)
	fromStation, err := s.stepStation(sentAt)
	if err != nil {
		return err
	}
	s.tap.next.Relayed = append(s.tap.next.Relayed, fromStation.Relayed...)
	s.tap.reached = s.now // also without a tap, since it tells the next exchange when the SUT last ran
	s.late("the flight controller's simulator", fromTap.Lag)
	return s.observe(fromTap, fromStation)
}

// stepStation leaves out the steps in which the ground station has nothing to do, which are most.
func (s *session) stepStation(sentAt time.Time) (control.Stepped, error) {
	p := &s.station
	if !s.Env.Stepped {
		return p.step(s.now)
	}
	sutSpoke := p.next.Await > p.awaited
	if !sutSpoke && !p.next.Restarted && len(p.next.Relayed)+len(p.next.ToSUT) == 0 && s.now.Sub(p.reached) < time.Second {
		return control.Stepped{}, nil
	}
	var before control.Stepped
	if sutSpoke && p.reached.Before(sentAt) { // the SUT's bytes get the time of the step before
		next := p.next
		p.next = control.Step{Await: p.awaited}
		var err error
		if before, err = p.step(sentAt); err != nil {
			return before, err
		}
		p.next = next
	}
	answer, err := p.step(s.now)
	answer.FromSUT, answer.Relayed = append(before.FromSUT, answer.FromSUT...), append(before.Relayed, answer.Relayed...)
	return answer, err
}

// change alters the next step of a link, and makes that step at once.
func (s *session) change(alter func()) (api.None, error) {
	return api.None{}, s.settled(func() error {
		alter()
		return s.halt(s.exchange())
	})
}

func (s *session) impair(_ context.Context, i link.Impairment) (api.None, error) {
	if !(i.Loss >= 0 && i.Loss <= 1) || i.Delay < 0 {
		return api.None{}, api.Errorf(api.BadRequest, "loss %g and delay %v: want a loss from 0 to 1, and no negative delay", i.Loss, i.Delay)
	}
	return s.change(func() { s.setImpairment(i) })
}

func (s *session) setImpairment(i link.Impairment) {
	s.tap.next.Impair, s.impairment, s.excusedUntil = []link.Impairment{i}, i, later(s.excusedUntil, s.now.Add(recoveryTime))
}

func (s *session) inject(_ context.Context, frames [][]byte) (api.None, error) {
	return s.change(func() { s.tap.next.Inject = append(s.tap.next.Inject, frames...) })
}

func (s *session) say(_ context.Context, words string) (api.None, error) {
	const room = 50
	if len(words) > room {
		return api.None{}, api.Errorf(api.BadRequest, "a text of %d bytes: STATUSTEXT holds %d", len(words), room)
	}
	frame := new(mavlink.Encoder).Encode(&apm.MessageStatustext{Severity: apm.MAV_SEVERITY_NOTICE, Text: words})
	return s.change(func() {
		s.station.next.ToSUT = append(s.station.next.ToSUT, frame)
		for _, f := range s.flying {
			f.note(s.now, "ground station: "+words)
		}
	})
}

func (s *session) tapRecords(ctx context.Context, _ api.None) ([]link.Record, error) {
	return s.records(ctx, &s.tap)
}

func (s *session) stationRecords(ctx context.Context, _ api.None) ([]link.Record, error) {
	return s.records(ctx, &s.station)
}

func (s *session) records(ctx context.Context, p *port) ([]link.Record, error) {
	_ = s.settled(func() error { return nil }) // the records outlast the clock
	return p.client.Window(ctx)
}
