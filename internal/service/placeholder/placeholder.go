// Package placeholder is a small SUT that honours the contract and navigates by
// its camera. It rectifies each frame, registers it to the one before, matches
// it to the tile cache, and filters that with the flight controller's sensors.
// It exists to test the harness, and has defects and sound variations that can
// be switched on for the same end.
//
// All its work is done in sut.step, which both clocks drive.
package placeholder

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"tierloop/e2e/sat"
	"tierloop/internal/fc"
)

// inputs are what has arrived since the step before.
type inputs struct {
	fc, gcs []byte
	frames  []frame
}

// outputs are what one step sends and keeps.
type outputs struct {
	fc, gcs  [][]byte
	tiles    []sat.Tile
	records  []record
	bookmark *bookmark
	err      error // ends the SUT
}

// sut is all that the steps share. Its times are seconds since the first step.
type sut struct {
	Config
	tuning      tuning
	navigator   navigator
	autopilot   autopilot
	station     *mavLink
	publisher   publisher
	serviceDown atomic.Bool // the last upload did not get through
	changed     changeState

	started time.Time
	now     float64
	out     outputs

	readings    history
	groundAlt   float64 // above sea level
	restored    *bookmark
	waiting     []frame // for the readings of their moment
	lastPicture []byte
	smoothing   []smoothed

	status
}

// ErrKilled stands for SIGKILL, as the cause that ends Run's context: the SUT writes nothing more.
var ErrKilled = errors.New("killed")

// Run is the SUT, until ctx ends. Several can run in one process.
func Run(ctx context.Context, c Config) error {
	c.Log.Printf("placeholder SUT for %s and %s, defects %v", c.adapter, c.strategy, c.changes.names)
	s := newSUT(c)
	if s.tuning.ignoreSIGTERM {
		ctx = ignoringSIGTERM(ctx)
	}
	c.debugf("flight controller %q, ground station %q, signing key %v", c.fcAddress, c.gcsAddress, c.key)
	recorder := newRecorder(c, s.tuning)
	drive := driveByWallClock
	if c.clockAddress != "" {
		drive = driveBySteps
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return misbehave(running, c, s.tuning) })
	group.Go(func() error { return drive(running, s, recorder) })
	err := group.Wait()
	if !errors.Is(context.Cause(ctx), ErrKilled) {
		recorder.finish(s.last(), err == nil)
	}
	return errors.Join(err, recorder.close())
}

func newSUT(c Config) *sut {
	s := &sut{Config: c, tuning: defaults, publisher: publisher{}, restored: readBookmark(c.fdrDir)}
	pass(s, &s.tuning)
	s.navigator.tuning, s.navigator.anchoredAt = &s.tuning, never
	s.station = newMAVLink(s, 1, &s.out.gcs)
	s.autopilot = &arduPilot{mavLink: newMAVLink(s, 0, &s.out.fc)}
	if c.protocol == fc.MSP {
		s.autopilot = &iNav{sut: s}
	}
	return s
}

// step does all that is due by a time. What it returns depends only on the
// calls so far and on the files that the SUT was given, but for the signatures' clock.
func (s *sut) step(now time.Time, in inputs) outputs {
	if s.started.IsZero() {
		s.started = now
	}
	s.now, s.out = max(s.now, now.Sub(s.started).Seconds()), outputs{}
	if s.now >= s.tuning.loadTime && pass(s, &in) {
		if s.navigator.atlas == nil {
			s.open()
		}
		s.autopilot.hear(in.fc)
		s.hearStation(in.gcs)
		s.coast()
		s.takeFrames(in.frames)
		s.speak()
	}
	pass(s, &s.out)
	return s.out
}

func (s *sut) open() {
	s.record("flight_header", struct {
		RunID    string `json:"run_id"`
		Adapter  string `json:"fc_adapter"`
		Strategy string `json:"vio_strategy"`
	}{s.runID, s.adapter, s.strategy})
	s.navigator.atlas = readAtlas(s.Log, s.tileDir, s.started.AddDate(0, 0, -s.tuning.maxTileDays))
	if stale := s.navigator.atlas.stale; stale > 0 {
		s.record("tile-load-rejected", struct {
			Reason string `json:"reason"`
			Count  int    `json:"count"`
		}{"stale", stale})
	}
}

// last returns the records that are made at shutdown.
func (s *sut) last() []record {
	s.out = outputs{}
	s.smooth(0)
	pass(s, &shutdown{})
	return s.out.records
}

// time turns the SUT's seconds into a time of day.
func (s *sut) time(at float64) time.Time {
	return s.started.Add(time.Duration(at * float64(time.Second))).Round(time.Microsecond).UTC()
}

// never is a time long before the start.
const never = -1e9

// A schedule says when something that repeats is next due. The zero value is due at once.
type schedule struct{ next float64 }

// due keeps the mean rate, however the steps fall, and does not catch up after a pause.
func (c *schedule) due(now, period float64) bool {
	if now < c.next-0.001 {
		return false
	}
	if c.next == 0 || now-c.next > period/2 {
		c.next = now
	}
	c.next += period
	return true
}
