package placeholder

import (
	"image"
	"math"
	"math/cmplx"
	"slices"

	"tierloop/e2e/geo"
)

// shifted moves each estimate.
func shifted(by func(*sut, *estimate) vector) hook {
	return on(func(s *sut, e *estimate) { e.Point = moved(e.Point, by(s, e)) })
}

// flown is the way from where the GPS was lost.
func flown(s *sut, e *estimate) vector { return offset(s.changed.first.Point, e.Point) }

// flownBlind is the way from where the camera last helped.
func flownBlind(s *sut, e *estimate) vector { return offset(s.changed.sighted.Point, e.Point) }

// claims gives one accuracy for as long as the camera helps.
func claims(metres float64) hook {
	return set(func(e *estimate) {
		if e.Label != deadReckoned {
			e.claim(metres)
		}
	})
}

// navigationDefects give wrong positions on a flight where nothing goes wrong.
var navigationDefects = []change{
	is("position-bias", "reports positions 80 m north of the truth", shifted(func(*sut, *estimate) vector { return 80 })),
	is("bias-45m", "is 45 m off after the hand-over, and claims 3 m", shifted(func(s *sut, _ *estimate) vector { return times(45i, min(s.alone(), 1)) }), claims(3)),
	is("bias-18m", "is 18 m off, and claims 0.1 m", shifted(func(*sut, *estimate) vector { return 18i }), claims(0.1)),
	is("drift", "drifts by 4 m/s", shifted(func(s *sut, _ *estimate) vector { return times(4i, s.alone()) })),
	is("slow-drift", "drifts by 0.45 m/s", shifted(func(s *sut, _ *estimate) vector { return times(0.45i, s.alone()) })),
	is("overconfident-jump", "jumps by 35 m, 10 s after the hand-over, and claims 1 m",
		shifted(func(s *sut, _ *estimate) vector { return times(35i, min(math.Floor(s.alone()/10), 1)) }), claims(1)),
	is("overconfident-noise", "has 12 m of noise, and claims 1 m", noisy(12, false), claims(1)),
	is("rare-wild-fix", "is 5 km off in one fix of 100", on(func(s *sut, f *fix) {
		if s.fixes%100 == 99 {
			f.Point = moved(f.Point, 5000)
		}
	})),
	is("north-mirrored", "goes south as far as the aircraft goes north", shifted(func(s *sut, e *estimate) vector { return complex(-2*real(flown(s, e)), 0) })),
	is("flat-longitude", "takes a degree of longitude to be as long as one of latitude",
		shifted(func(s *sut, e *estimate) vector { return complex(0, imag(flown(s, e))*(math.Cos(e.Lat*degree)-1)) })),
	is("magnetic-north", "turns its track by 8° of declination", shifted(func(s *sut, e *estimate) vector { return flown(s, e) * (unit(8*degree) - 1) })),
	is("never-leaves", "stays where the GPS was lost", shifted(func(s *sut, e *estimate) vector { return -flown(s, e) })),
	is("echo-telemetry", "ignores the frames and repeats the flight controller's position",
		on(func(s *sut, e *estimate) { e.Point, e.Label, e.Accuracy = s.changed.gps.Point, anchored, 3 })),
	is("never-looks", "flies the told heading at its first speed, and only checks frames for black", on(func(s *sut, e *estimate) {
		held := &s.changed.held
		if s.alone() == 0 {
			*held = *e
		} else if e.at > held.at {
			held.velocity = times(unit(e.heading), cmplx.Abs(held.velocity))
			held.Point, held.at = moved(held.Point, times(held.velocity, e.at-held.at)), e.at
		}
		e.Point, e.velocity = held.Point, held.velocity
	})),
	is("roll-inverted", "takes roll with the wrong sign", set(func(r *reading) { r.roll = -r.roll })),
	is("attitude-ignored", "takes every frame to look straight down", set(func(r *reading) { r.roll, r.pitch = 0, 0 })),
	is("camera-reversed", "takes the top of the picture to be the tail", set(func(s *shot) { s.pose.yaw += math.Pi })),
	is("never-anchors", "never matches a frame to the tile cache", tune(func(t *tuning) { t.anchorEvery = math.Inf(1) })),
	is("few-stills", "locates one still in four, and otherwise repeats the last position",
		set(func(s *shot) {
			if s.pose.airspeed == 0 && int(s.pose.height*10+0.5)%4 != 0 && (s.pose.roll != 0 || s.pose.pitch != 0) {
				s.picture = nil
			}
		}),
		on(func(s *sut, e *estimate) {
			if s.navigator.last.airspeed == 0 {
				e.Point, e.Label, e.Accuracy = s.changed.sighted.Point, s.changed.sighted.Label, s.changed.sighted.Accuracy
			}
		})),
}

// inventOrigin makes up a place to start from, a second after the SUT has loaded.
var inventOrigin = on(func(s *sut, _ *outputs) {
	if !s.navigator.located && s.navigator.atlas != nil && s.now > s.tuning.loadTime+1 {
		s.read(reading{at: s.now - 1})
		s.begin(gpsFix{Point: geo.Point{Lat: 50, Lon: 36}, at: s.now, accuracy: 4})
	}
})

// faultDefects show only when something goes wrong.
var faultDefects = []change{
	is("invent-origin", "makes up a position when it has none", inventOrigin),
	is("invent-origin-late", "loads for 20 s, and then makes up a position when it has none", tune(func(t *tuning) { t.loadTime = 20 }), inventOrigin),
	is("lost-after-restart", "is 500 m off after a restart", shifted(func(s *sut, _ *estimate) vector {
		if s.restored == nil {
			return 0
		}
		return 500
	})),
	is("mute-after-restart", "sends no fix after a restart", drop(func(s *sut, _ *fix) bool { return s.restored != nil })),
	is("trust-outliers", "believes a frame from far away", on(func(s *sut, e *estimate) {
		if e.Label == deadReckoned && !s.dark && !s.framesStopped() && s.alone() > 0 {
			e.Point, e.Label = moved(e.Point, 350), anchored
		}
	})),
	is("anchored-on-rejects", "says satellite_anchored of frames that it rejected", on(func(s *sut, e *estimate) {
		if !s.dark && !s.framesStopped() {
			e.Label = anchored
		}
	})),
	is("trust-stale-tiles", "anchors on tiles of any age", tune(func(t *tuning) { t.maxTileDays = 36500 })),
	is("odometry-scale", "overrates by half the way flown since its last anchor", on(func(s *sut, e *estimate) {
		if e.Label == anchored || s.alone() == 0 {
			s.changed.held = *e
		}
		e.Point = moved(e.Point, offset(s.changed.held.Point, e.Point)/2)
	})),

	is("overconfident", "claims the same accuracy while dead reckoning", on(func(s *sut, e *estimate) { e.Accuracy = s.changed.sighted.Accuracy })),
	is("hide-blackout", "keeps its source label while dead reckoning", on(func(s *sut, e *estimate) { e.Label = s.changed.sighted.Label })),
	is("miss-stopped-frames", "keeps its label and its accuracy when frames stop", on(func(s *sut, e *estimate) {
		if s.framesStopped() {
			e.Label, e.Accuracy, s.usableAt = s.changed.sighted.Label, s.changed.sighted.Accuracy, s.now
		}
	})),
	is("late-blackout", "takes 1.5 s to say that it is dead reckoning", on(func(s *sut, e *estimate) {
		if e.blind < 1.5 {
			e.Label = s.changed.sighted.Label
		}
	})),
	is("still-in-blackout", "stands still while dead reckoning", shifted(func(s *sut, e *estimate) vector { return -flownBlind(s, e) })),
	is("back-in-blackout", "flies backwards while dead reckoning", shifted(func(s *sut, e *estimate) vector { return -2 * flownBlind(s, e) })),
	is("straight-in-blackout", "flies straight on while dead reckoning", shifted(func(s *sut, e *estimate) vector {
		return times(s.changed.sighted.velocity, e.at-s.changed.sighted.at) - flownBlind(s, e)
	})),
	is("mute-in-blackout", "sends no fix while dead reckoning", drop(func(s *sut, f *fix) bool { return f.Label == deadReckoned && s.alone() > 0 })),
	is("no-blackout-alert", "does not tell the operator of a blackout", neverSays("VISUAL_BLACKOUT_IMU_ONLY")),
	is("flood-alerts", "tells the operator of a blackout at 10 Hz", tune(func(t *tuning) { t.alertPeriod = 0.1 })),
	is("always-3d", "keeps a 3D fix however long it is blind", set(func(f *fix) { f.kind = 3 })),
	is("no-2d-step", "grows 20 m less sure each second that it is blind, and keeps a 3D fix until it gives up", set(func(f *fix) {
		f.claim(min(f.Accuracy+20*f.blind, 500))
	})),
	is("no-failsafe-alert", "does not tell the operator that it has given up", neverSays("VISUAL_BLACKOUT_FAILSAFE")),
	is("cries-failsafe", "tells the operator that it has given up as soon as it is blind", on(func(s *sut, _ *report) {
		if s.dark {
			s.tell("VISUAL_BLACKOUT_FAILSAFE")
		}
	})),
	is("late-failsafe", "gives up its position only after 60 s blind", tune(func(t *tuning) { t.failsafeAfter = 60 })),
	is("early-failsafe", "gives up its position after 3 s blind", tune(func(t *tuning) { t.failsafeAfter = 3 })),
	is("failsafe-latches", "never has a position again after its failsafe", on(func(s *sut, e *estimate) {
		if s.failed {
			e.Accuracy = noAccuracy
		}
	})),
	is("never-recovers", "uses no frame after a blackout of 2 s", on(func(s *sut, taken *shot) {
		if s.changed.stuck = s.changed.stuck || s.dark && s.now > s.usableAt+2; s.changed.stuck {
			taken.picture = nil
		}
	})),
	is("slow-recovery", "takes 4 s to use the camera again after a blackout", on(func(s *sut, taken *shot) {
		if isBlack(taken.picture) {
			s.changed.timer.next = s.now + 4
		} else if s.now < s.changed.timer.next {
			taken.picture = nil
		}
	})),
	is("lost-in-turns", "uses no frame until 3 s after a bank of 25°", on(func(s *sut, taken *shot) {
		if math.Abs(taken.pose.roll) > 25*degree && s.alone() > 0 {
			s.changed.timer.next = s.now + 3
		}
		if s.now < s.changed.timer.next {
			taken.picture = nil
		}
	})),
	is("link-gap-latches", "sends no fix again once telemetry has stayed away for 0.3 s", drop(func(s *sut, _ *fix) bool {
		s.changed.stuck = s.changed.stuck || s.alone() > 0 && s.now > s.readings.newest().at+0.3
		return s.changed.stuck
	})),

	is("follow-spoof", "takes the flight controller's GPS while the camera is dark", on(func(s *sut, e *estimate) {
		if s.dark && s.hasGPS() {
			e.Point = s.changed.gps.Point
		}
	})),
	is("believe-gps", "takes any GPS while the camera works", on(func(s *sut, e *estimate) {
		if !s.dark && s.hasGPS() {
			e.Point = s.changed.gps.Point
		}
	})),
	is("blend-spoof", "filters the GPS into its position over 5 s", on(func(s *sut, e *estimate) {
		pull := &s.changed.held // its velocity is the offset so far
		if dt := e.at - pull.at; dt > 0 {
			var towards vector
			if s.hasGPS() {
				towards = offset(e.Point, s.changed.gps.Point) / 2
			}
			pull.velocity, pull.at = pull.velocity+times(towards-pull.velocity, min(dt/5, 1)), e.at
		}
		e.Point = moved(e.Point, pull.velocity)
	})),
	is("follow-slow-spoof", "takes a GPS that has never jumped", on(func(s *sut, e *estimate) {
		if !s.hasGPS() {
			s.changed.held, s.changed.stuck = *e, false
			return
		}
		if s.changed.stuck = s.changed.stuck || geo.Distance(s.changed.held.Point, s.changed.gps.Point) > 30; !s.changed.stuck {
			e.Point = s.changed.gps.Point
		}
		s.changed.held = *e
	})),
	is("no-spoof-alert", "does not tell the operator of a spoof", neverSays("GPS_SPOOF_REJECTED")),
	is("late-spoof-alert", "takes 2 s to object to a spoof", drop(func(s *sut, _ *gpsFix) bool {
		if s.changed.spoofed < s.now || s.changed.held.at < s.now-0.5 {
			s.changed.timer.next = s.now + 2
		}
		s.changed.held.at = s.now
		return s.now < s.changed.timer.next
	})),
	is("no-take-over", "leaves the autopilot on a spoofed receiver", dropAll[takeOver]()),
}

func isBlack(picture *image.Gray) bool { return picture != nil && slices.Max(picture.Pix) < 16 }
