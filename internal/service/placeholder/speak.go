package placeholder

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
)

// An autopilot is the SUT's end of the link to one kind of flight controller.
type autopilot interface {
	// hear takes the bytes of one step, and sends the link's own heartbeats and polls.
	hear(data []byte)
	// captured is when a frame that has just arrived was taken.
	captured(f frame) float64
	send(f fix)
	say(text string)
	// takeOver asks it to prefer the SUT to its own receiver.
	takeOver()
}

// status is what the SUT has seen lately, and what it has said of that.
type status struct {
	label                     string // of the last frame
	dark                      bool
	frameAt, usedAt, usableAt float64

	announced string
	failed    bool
	sent      [64]geo.Point // the last fixes, which the flight controller may echo
	fixes     int

	fixTimer, reportTimer, bookmarkTimer, alertText, relocText, spoofText schedule
}

// A fix is an estimate, as the flight controller is told it.
type fix struct {
	estimate
	time       time.Time
	kind       uint8 // 3 is 3D, 2 is 2D and 1 is none
	satellites uint8
}

// A report is an estimate, as the ground station is told it.
type report struct{ estimate }

// A text is a STATUSTEXT.
type text struct{ text string }

// noAccuracy goes with a fix that must not be used.
const noAccuracy = 999

func (s *sut) framesStopped() bool { return s.now-s.frameAt > s.tuning.missingAfter/s.camera.RateHz }

func (s *sut) estimate(at float64) estimate {
	e := s.navigator.estimate(at)
	if e.Label = s.label; e.Label == "" || s.framesStopped() || s.now-s.usableAt > s.tuning.missingAfter/s.camera.RateHz+0.7 {
		e.Label = deadReckoned
	}
	e.blind = max(s.now-s.usableAt-1/s.camera.RateHz, 0)
	if e.blind > s.tuning.failsafeAfter || e.Accuracy > 500 {
		e.Accuracy = noAccuracy
	}
	pass(s, &e)
	return e
}

// speak sends what is due.
func (s *sut) speak() {
	if !s.navigator.located {
		return
	}
	e := s.estimate(s.now)
	if e.Label != s.announced {
		s.announced = e.Label
		s.autopilot.say("src=" + e.Label)
		s.station.say("src=" + e.Label)
	}
	failed := e.Accuracy == noAccuracy
	if failed && !s.failed {
		s.fixTimer = schedule{}
		s.tell("VISUAL_BLACKOUT_FAILSAFE")
	}
	s.failed = failed
	if s.fixTimer.due(s.now, s.tuning.fixPeriod) {
		s.sendFix(e)
	}
	if r := (report{e}); s.reportTimer.due(s.now, s.tuning.reportPeriod) && pass(s, &r) {
		s.sendReport(r)
	}
	if s.bookmarkTimer.due(s.now, 1) {
		s.out.bookmark = &bookmark{s.navigator.estimate(s.now).Point, s.time(s.now), s.groundAlt}
	}
	// One frame that matches nothing is an outlier, and not yet a blackout.
	if e.Label == deadReckoned && (s.dark || s.framesStopped() || e.blind > 1) && s.alertText.due(s.now, s.tuning.alertPeriod) {
		s.tell("VISUAL_BLACKOUT_IMU_ONLY")
	}
	if s.now-s.usableAt >= s.tuning.relocAfter && s.relocText.due(s.now, 10) {
		s.tell("OPERATOR_RELOC_REQUEST")
	}
}

func (s *sut) sendFix(e estimate) {
	f := fix{estimate: e, time: s.time(s.now), kind: 3, satellites: 12}
	switch {
	case e.Accuracy > 500:
		f.kind = 1
	case e.Accuracy > 100:
		f.kind = 2
	}
	if pass(s, &f) {
		s.sent[s.fixes%len(s.sent)] = geo.FromE7(f.E7())
		s.fixes++
		s.autopilot.send(f)
	}
}

func (s *sut) sentLately(p geo.Point) bool { return slices.Contains(s.sent[:], p) }

func (s *sut) sendReport(r report) {
	m := &apm.MessageGlobalPositionInt{
		TimeBootMs: uint32(s.now * 1000), Alt: round(r.altitude * 1000), RelativeAlt: round(r.height * 1000),
		Vx: int16(round(real(r.velocity) * 100)), Vy: int16(round(imag(r.velocity) * 100)), Vz: int16(round(-r.climb * 100)),
		Hdg: centidegrees(r.heading),
	}
	m.Lat, m.Lon = r.E7()
	s.station.write(m)
}

// tell sends a text to the operator: directly, or else through the flight controller.
func (s *sut) tell(words string) {
	if s.gcsAddress == "" {
		s.autopilot.say(words)
	} else {
		s.station.say(words)
	}
}

func (s *sut) hearStation(data []byte) {
	s.station.beat()
	for f := range s.station.frames(data) {
		s.hearOperator(f)
	}
}

// hearOperator obeys a text of the form RELOC:<lat>,<lon>,<radius_m>.
func (s *sut) hearOperator(f mavlink.Frame) {
	m, ok := mavlink.As[*apm.MessageStatustext](f)
	if !ok || !strings.HasPrefix(m.Text, "RELOC:") {
		return
	}
	var c circle
	_, err := fmt.Sscanf(m.Text, "RELOC:%g,%g,%g", &c.Lat, &c.Lon, &c.Radius)
	if err != nil || !c.Valid() || !(c.Radius > 0) || math.IsInf(c.Radius, 0) {
		s.tell("RELOC refused: want RELOC:lat,lon,radius_m")
		return
	}
	s.record("c8.gcs.operator_command", c)
	s.tell("RELOC_ACK")
	n := &s.navigator
	if len(s.readings) == 0 || !pass(s, &c) {
		return
	}
	if n.filter == nil {
		n.filter = newFilter(s.readings.newest(), c.Point, c.Radius/3)
	}
	n.hint, n.misses = &region{offset(n.origin, c.Point) - n.x[position], c.Radius}, 0
	s.record("anchor_search_region", c)
}

func round(v float64) int32 { return int32(math.Round(v)) }

func centidegrees(radians float64) uint16 {
	return uint16((round(radians/degree*100)%36000 + 36000) % 36000)
}

// gpsTime returns the GPS week, and the milliseconds into it.
func gpsTime(t time.Time) (week uint16, ms uint32) {
	const aheadOfUTC, weekMS = 18 * time.Second, 7 * 24 * 3600 * 1000
	since := t.Add(aheadOfUTC).Sub(time.Date(1980, 1, 6, 0, 0, 0, 0, time.UTC)).Milliseconds()
	return uint16(since / weekMS), uint32(since % weekMS)
}
