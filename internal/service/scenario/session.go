package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"tierloop/e2e/mavlink"
	"tierloop/internal/api"
	"tierloop/internal/service/scenario/fixcheck"
	"tierloop/internal/sim"
	"tierloop/internal/wire"
)

// session is one scenario's time on the server.
type session struct {
	server *Server
	token  string
	peer   *wire.Peer // the coordinator
	ctx    context.Context
	cancel context.CancelFunc
	// begin waits until the coordinator has set the scenario up, and fills in the rest.
	begin func() error
	close func() error

	api.Setup
	began       time.Time
	attachments attachments
	progress    progress

	// mu is held for each tick, and guards all that follows.
	mu  sync.Mutex
	now time.Time // of the latest tick
	// ticked is closed by the wall clock's next tick.
	ticked chan struct{}
	// err is why the clock has stopped for good. It has been reported.
	err error

	tap, station port
	sut          steppedSUT
	frames       *frameSink // nil until the first flight
	pictures     pictures
	replayLog    replayLog
	flights      []*sortie
	flying       []*sortie // those that are not over
	nextFrame    int
	lateness     lateness
	watched      *api.Flown // the flight that scenarios share, once it is over
	concluded    bool
	observations
}

func newSession(ctx context.Context, server *Server, token string) *session {
	s := &session{server: server, token: token, ticked: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.begin, s.close = sync.OnceValue(s.connect), sync.OnceValue(s.flush)
	return s
}

func (s *session) needs(need string) bool { return slices.Contains(s.Needs, need) }

func (s *session) connect() error {
	setup, err := api.Session.Begin.Do(s.ctx, s.peer, wire.None{})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Setup, s.began = setup, setup.Epoch
	if !s.Env.Stepped {
		s.began = wallClock()
	}
	if s.now = s.began; s.Booted.IsZero() {
		s.Booted = s.began
	}
	s.sut.expected = s.Env.Stepped && s.needs(api.NeedSUT)
	s.inspector = fixcheck.Inspector{MAVLink: s.MAVLink}
	if s.MAVLink && !s.Env.Unsigned {
		s.inspector.Verifier = &mavlink.Verifier{Key: s.Passkey}
	}
	if s.SecondReceiver {
		s.inspector.GPSID = 1
	}
	s.tally = fixcheck.Tally{Limits: s.Limits, TruthErrorM: 0.5, GroundAltM: s.World.Conditions.GroundAltM}
	if s.recorded() {
		s.tally.TruthErrorM = 3 // the truth is then a GPS receiver's
	}
	if err := errors.Join(s.tap.open(s, s.Tap), s.station.open(s, s.GroundStation)); err != nil {
		return err
	}
	if s.Env.Stepped {
		go s.reportProgress()
	} else {
		go s.keepTime()
	}
	return nil
}

// recorded reports whether flights replay the user's recording.
func (s *session) recorded() bool {
	return s.World.Flight == sim.Recorded && !s.needs(api.NeedClosedLoop)
}

func (s *session) brief(context.Context, api.None) (api.Brief, error) {
	return api.Brief{Env: s.Env, Length: s.Length, Now: s.began, SatelliteAuth: s.SatelliteAuth, Passkey: s.Passkey}, nil
}

// flush stops everything, and completes the evidence.
func (s *session) flush() error {
	s.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = errors.New("the scenario is over")
	}
	var errs []error
	for _, f := range s.flying {
		errs = append(errs, f.closeTrack())
	}
	s.tap.close()
	s.station.close()
	s.sut.drop()
	s.observations.close()
	return errors.Join(append(errs, s.replayLog.close(), s.attachments.close())...)
}

// report tells the coordinator of a finding. It works until the coordinator has left.
func (s *session) report(f api.Finding) error {
	f.Harness = true
	return s.pass(f)
}

// pass hands on a finding that is the scenario's own.
func (s *session) pass(f api.Finding) error {
	_, err := api.Session.Report.Do(context.Background(), s.peer, f)
	return err
}

func (s *session) notef(format string, args ...any) {
	_ = s.report(api.Finding{Event: api.Event{Note: fmt.Sprintf(format, args...)}}) // the next tick meets the same error
}

// sutFailed is a fault of the SUT's that ends the scenario.
func sutFailed(format string, args ...any) error { return api.Errorf(api.SUTFailed, format, args...) }

// halt stops the clock for good, if err is not nil. The cause goes into the
// row from here, so that a scenario that swallows the error cannot pass.
func (s *session) halt(err error) error {
	if err == nil || s.err != nil {
		return s.err
	}
	s.err = err
	finding := api.Finding{Event: api.Event{Error: err.Error()}}
	if typed, ok := errors.AsType[*api.Error](err); ok && typed.Kind == api.SUTFailed {
		finding = api.Finding{Event: api.Event{Failure: err.Error()}, At: s.now}
	}
	if s.ctx.Err() == nil {
		_ = s.report(finding) // without a coordinator there is no row
	}
	return err
}

// control does something to the SUT, and keeps the clock and the judging in step with it.
func (s *session) control(ctx context.Context, action api.Action) (api.None, error) {
	if !slices.Contains([]api.Action{api.Start, api.Launch, api.Stop, api.Kill, api.ExpectExit}, action) {
		return api.None{}, api.Errorf(api.BadRequest, "there is no action %q: want start, launch, stop, kill or expect-exit", action)
	}
	if action != api.ExpectExit {
		if err := s.settled(func() error { return s.prepareFor(action) }); err != nil {
			return api.None{}, err
		}
	}
	_, err := api.Session.Control.Do(ctx, s.peer, action)
	return api.None{}, err
}

func (s *session) prepareFor(action api.Action) error {
	for _, f := range s.flying {
		f.note(s.now, "SUT: "+string(action))
	}
	s.sut.drop()
	if action == api.Stop || action == api.Kill {
		s.excusedUntil = s.now.Add(maxFlight)
		return nil
	}
	s.server.dropClock()
	s.label, s.excusedUntil, s.restarting = "", s.now.Add(s.firstFixAllowed()), true
	s.sut.expected = s.Env.Stepped
	s.tap.restart()
	s.station.restart()
	return s.halt(s.exchange())
}
