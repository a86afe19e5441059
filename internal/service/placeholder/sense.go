package placeholder

import (
	"bytes"
	"math/cmplx"

	"tierloop/e2e/geo"
)

// How long a frame waits for the reading after it, and how long readings may stay away, in seconds.
const (
	readingWait    = 0.15
	readingTimeout = 0.5
)

// read takes a reading from the flight controller.
func (s *sut) read(r reading) {
	if !pass(s, &r) || len(s.readings) > 0 && r.at <= s.readings.newest().at {
		return
	}
	n := &s.navigator
	if len(s.readings) > 0 {
		n.climb.advance(r, r.at-s.readings.newest().at)
	}
	s.readings.add(r)
	if n.filter != nil {
		n.advance(r)
	} else if b := s.restored; b != nil && s.now > s.tuning.loadTime+readingTimeout {
		// No GPS has come. The last start says where to search, and no more than that.
		gone := s.time(r.at).Sub(b.Time).Seconds()
		s.groundAlt = b.GroundAlt
		n.filter = newFilter(r, b.Point, 30+8*max(gone, 0))
	}
}

// coast keeps the filter going when the readings have stopped.
func (s *sut) coast() {
	if n := &s.navigator; n.filter != nil && s.now-n.at > readingTimeout+0.1 {
		r := n.last
		r.at, r.force, r.held = s.now-readingTimeout, [3]float64{}, true
		n.advance(r)
	}
}

// begin takes the flight controller's position as the origin, if there is none yet.
func (s *sut) begin(origin gpsFix) {
	n := &s.navigator
	if n.located || len(s.readings) == 0 || !origin.Valid() || !pass(s, &start{&origin}) {
		return
	}
	r := s.readings.newest()
	*n = navigator{tuning: n.tuning, atlas: n.atlas, climb: n.climb, anchoredAt: never, located: true}
	n.filter = newFilter(r, moved(origin.Point, times(origin.velocity, r.at-origin.at)), origin.accuracy)
	if origin.velocity != 0 { // zero may mean that it is not known
		n.observe(sum{{velocity, 1}}, origin.velocity, square(origin.accuracy/6))
	}
	s.smoothing, s.usableAt = nil, s.now
	s.record("cold_start_origin.set", origin.Point)
}

// checkGPS objects to a fix of the aircraft's receiver that cannot be true. It never moves the estimate.
func (s *sut) checkGPS(gps gpsFix) {
	if !s.navigator.located || s.sentLately(gps.Point) || !pass(s, &gps) {
		return
	}
	e := s.navigator.estimate(gps.at)
	if cmplx.Abs(offset(e.Point, gps.Point)) <= s.tuning.spoofMargin+3*e.Accuracy {
		s.spoofText = schedule{}
	} else if s.spoofText.due(s.now, 0.5) {
		s.tell("GPS_SPOOF_REJECTED")
		s.record("spoof-rejected", gps.Point)
		s.autopilot.takeOver()
	}
}

// takeFrames uses each frame once the readings have passed its capture time.
func (s *sut) takeFrames(arrived []frame) {
	for _, f := range arrived {
		f.arrived, f.at = s.now, s.autopilot.captured(f)
		if pass(s, &f) {
			s.waiting, s.frameAt = append(s.waiting, f), s.now
		}
	}
	for len(s.waiting) > 0 {
		f := s.waiting[0]
		early := len(s.readings) > 0 && s.readings.newest().at < f.at-0.002 && s.now < f.arrived+readingWait
		if early || s.now < f.arrived+s.tuning.frameDelay || s.now < s.usedAt+s.tuning.frameCost {
			return
		}
		s.waiting, s.usedAt = s.waiting[1:], s.now
		s.use(f)
	}
}

func (s *sut) use(f frame) {
	picture, err := decodeGrey(f.jpeg, max(s.camera.Width*s.camera.Height, 1<<20))
	if err != nil {
		s.Log.Printf("skipping frame %d: %v", f.number, err)
		pass(s, &badImage{f.number, err})
		return
	}
	n := &s.navigator
	if n.filter == nil || f.at < s.readings[0].at-readingTimeout {
		return
	}
	if picture.Rect.Dx() != s.camera.Width || picture.Rect.Dy() != s.camera.Height {
		picture = nil
	}
	taken := shot{camera: &s.camera, picture: picture, pose: s.readings.pose(f.at)}
	pass(s, &taken)
	s.smooth(lag - 1)
	seen := n.see(taken, bytes.Equal(f.content(), s.lastPicture))
	pass(s, &seen)
	s.lastPicture, s.label, s.dark = f.content(), seen.label(), seen.dark
	if s.label != deadReckoned {
		s.usableAt, s.relocText = s.now, schedule{}
	}
	if r := seen.searched; r != nil {
		s.record("anchor_search_region", circle{moved(n.origin, n.x[seen.state]+r.offset), r.radius})
	}
	if !n.located {
		return
	}
	e := s.estimate(f.at)
	s.debugf("frame %d: %s at %v within %.1f m", f.number, e.Label, e.Point, e.Accuracy)
	s.record("outbound_estimate", &outbound{f.number, e, seen, s.strategy})
	s.smoothing = append(s.smoothing, smoothed{FrameID: f.number, state: seen.state})
	if seen.anchored {
		s.publish(seen.view, e)
	}
}

// smooth records the oldest frames' positions, as all frames since have corrected them, until so many are left.
func (s *sut) smooth(keep int) {
	for ; len(s.smoothing) > keep; s.smoothing = s.smoothing[1:] {
		oldest := s.smoothing[0]
		oldest.Point = moved(s.navigator.origin, s.navigator.x[oldest.state])
		s.record("smoothed_estimate", &oldest)
	}
}

// The payloads of FDR records.
type (
	outbound struct {
		FrameID int `json:"frame_id"`
		estimate
		sighting
		Strategy string `json:"vio_strategy"`
	}
	smoothed struct {
		FrameID int `json:"frame_id"`
		geo.Point
		state int
	}
	circle struct {
		geo.Point
		Radius float64 `json:"radius_m"`
	}
)
