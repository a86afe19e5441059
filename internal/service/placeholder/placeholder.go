// Package placeholder is a SUT that honours the contract and does not navigate:
// it reads its position from the mark in each synthetic frame. It exists to
// test the harness, and has defects that can be switched on for the same end.
package placeholder

import (
	"context"
	"errors"
	"log"
	"time"

	"golang.org/x/sync/errgroup"

	"tierloop/e2e/geo"
	"tierloop/internal/base/poll"
)

const (
	fixPeriod    = 200 * time.Millisecond
	reportPeriod = 667 * time.Millisecond // 1.5 Hz, the middle of what the ground station wants
	frameTimeout = 3 * time.Second
)

// sut is the state that the main loop owns. The links have goroutines of their own.
type sut struct {
	Config
	recorder  *recorder
	camera    *camera
	navigator navigator
	publisher *publisher

	fixes           outbox[estimate] // to the flight controller
	reports         outbox[estimate] // to the ground station
	fcText, gcsText outbox[string]

	announced string // the label that was last sent as text
	lastFrame time.Time
	spoofed   bool
}

// Run is the SUT, until ctx ends.
func Run(ctx context.Context, c Config) error {
	log.Printf("placeholder SUT for %s and %s, defects %v", c.adapter, c.strategy, c.defects)
	if c.has(ignoreSIGTERM) {
		ctx = ignoringSIGTERM(ctx)
	}
	if c.has(silent) {
		<-ctx.Done()
		return nil
	}
	if c.has(slowStart) && !poll.Sleep(ctx, 31*time.Second) {
		return nil
	}
	c.debugf("flight controller %q, ground station %q, signing key %v", c.fcAddress, c.gcsAddress, c.key)
	camera, err := openCamera(c)
	if err != nil {
		return err
	}
	recorder, err := openRecorder(c)
	if err != nil {
		return err
	}
	s := &sut{
		Config: c, recorder: recorder, camera: camera, publisher: newPublisher(c),
		navigator: navigator{defects: c.defects, anchors: loadAnchors(c, recorder), restarted: camera.resumed},
		fixes:     newOutbox[estimate](), reports: newOutbox[estimate](),
		fcText: newOutbox[string](), gcsText: newOutbox[string](),
	}

	frames, readings := make(chan frame), newOutbox[geo.Point]()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return camera.watch(ctx, frames) })
	group.Go(func() error { return s.talkToController(ctx, readings) })
	group.Go(func() error { return s.talkToGroundStation(ctx) })
	group.Go(func() error { return s.publisher.run(ctx) })
	group.Go(func() error { return s.misbehave(ctx) })
	group.Go(func() error { return s.loop(ctx, frames, readings) })
	err = group.Wait()
	return errors.Join(err, recorder.close(err == nil))
}

func (s *sut) loop(ctx context.Context, frames <-chan frame, readings <-chan geo.Point) error {
	period, report := fixPeriod, reportPeriod
	if s.has(slowOutput) {
		period = 500 * time.Millisecond
	}
	if s.has(floodGCS) {
		report = fixPeriod
	}
	fixTicker, reportTicker := time.NewTicker(period), time.NewTicker(report)
	defer fixTicker.Stop()
	defer reportTicker.Stop()
	var crash <-chan time.Time

	// A new estimate goes out at once, and is repeated unchanged until the next.
	sendNew := func() {
		if !s.has(slowOutput) {
			s.send()
			fixTicker.Reset(period)
		}
	}

	for {
		select {
		case <-ctx.Done():
			return nil
		case f := <-frames:
			s.lastFrame = time.Now()
			isNew := s.navigator.see(f.position, f.located)
			if isNew && !f.missed {
				sendNew() // first, since a busy disk holds up the FDR
			}
			if isNew {
				s.keep(f)
			}
		case position := <-readings:
			if s.hear(position) {
				sendNew()
			}
		case <-fixTicker.C:
			if !s.lastFrame.IsZero() && time.Since(s.lastFrame) > frameTimeout {
				s.navigator.hold(period)
			}
			s.send()
		case <-reportTicker.C:
			s.report()
		case <-crash:
			return errors.New("exiting half way, as the defect asks")
		}
		if s.has(exitHalfWay) && crash == nil && (s.navigator.known || s.fcAddress == "") {
			crash = time.After(500 * time.Millisecond)
		}
	}
}

// keep records and publishes the estimate that a frame gave.
func (s *sut) keep(f frame) {
	e := s.navigator.output()
	s.recorder.write("outbound_estimate", struct {
		FrameID int `json:"frame_id"`
		estimate
		Strategy string `json:"vio_strategy"`
	}{f.number, e, s.strategy})
	s.debugf("frame %d: %s at %v within %g m", f.number, e.Label, e.Point, e.Accuracy)
	s.publisher.offer(e)
	if f.located {
		s.spoofed = false
	}
}

// hear takes a GPS fix from the flight controller, and reports whether it
// changed the estimate.
func (s *sut) hear(position geo.Point) bool {
	if s.navigator.hear(position) {
		return true
	}
	if !s.spoofed && geo.Distance(position, s.navigator.Point) > spoofGate+s.navigator.Accuracy {
		s.spoofed = true
		s.recorder.write("spoof-rejected", position)
	}
	return false
}

func (s *sut) send() {
	if !s.navigator.known {
		return
	}
	e := s.navigator.output()
	if e.Label != s.announced {
		s.announced = e.Label
		s.fcText.put("src=" + e.Label)
		s.gcsText.put("src=" + e.Label)
	}
	s.fixes.put(e)
}

func (s *sut) report() {
	if !s.navigator.known {
		return
	}
	s.reports.put(s.navigator.output())
	if s.navigator.blind > 0 {
		s.gcsText.put("VISUAL_BLACKOUT_IMU_ONLY")
	}
}
