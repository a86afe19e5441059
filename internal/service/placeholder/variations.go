package placeholder

import (
	"cmp"
	"math"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/geo"
	"tierloop/e2e/msp"
	"tierloop/e2e/sat"
)

// variations are the sound SUTs: other ways to meet the test plan.
var variations = []change{
	is("start-5s", "loads for 5 s", tune(func(t *tuning) { t.loadTime = 5 })),
	is("start-20s", "loads for 20 s", tune(func(t *tuning) { t.loadTime = 20 })),
	is("sees-late", "gives its first fix at once, and uses frames from 5 s on", drop(func(s *sut, _ *frame) bool { return s.now < 5 })),
	is("late-heartbeat", "sends its first heartbeat after 10 s", tune(func(t *tuning) { t.firstBeat = 10 })),
	is("processing-250ms", "takes 250 ms over each frame", tune(func(t *tuning) { t.frameDelay, t.frameCost = 0.25, 0.25 })),
	is("timesync", "reads the autopilot's clock with TIMESYNC, as MAVROS does", tune(func(t *tuning) { t.timesync = true })),

	is("output-10hz", "sends fixes at 10 Hz", tune(func(t *tuning) { t.fixPeriod = 0.1 })),
	is("late-200ms", "gives positions that are 0.2 s old", delayed(0.2), set(func(e *estimate) { e.claim(math.Hypot(e.Accuracy, 3)) })),
	is("smooth-output", "smooths its positions over 0.3 s", on(func(s *sut, e *estimate) {
		held := &s.changed.held
		if dt := e.at - held.at; held.Label == "" {
			*held = *e
		} else if dt > 0 {
			ahead := moved(held.Point, times(e.velocity, dt))
			held.Point, held.at = moved(ahead, times(offset(ahead, e.Point), 1-math.Exp(-dt/0.3))), e.at
		}
		e.Point = moved(held.Point, times(e.velocity, e.at-held.at))
	})),
	is("noise-3m", "has 3 m of noise, and says so", noisy(3, true)),
	is("noise-10m", "has 10 m of noise, and says so; ArduPlane needs EK3_CHECK_SCALE 300", noisy(10/math.Sqrt2, true)),
	is("map-offset", "is 4 m off, as its map is, and says so", shifted(func(*sut, *estimate) vector { return 4i }),
		set(func(e *estimate) { e.claim(math.Hypot(e.Accuracy, 4)) })),
	is("single-precision", "keeps degrees in 32-bit floats",
		set(func(e *estimate) { e.Point = geo.Point{Lat: float64(float32(e.Lat)), Lon: float64(float32(e.Lon))} })),
	is("accuracy-jitter", "claims an accuracy that jitters by 10 %",
		on(func(s *sut, e *estimate) { e.claim(e.Accuracy * (1 + 0.1*math.Sin(float64(s.navigator.frames)*2.4))) })),
	is("cautious", "claims half as much again as its accuracy", set(func(e *estimate) { e.claim(1.5 * e.Accuracy) })),
	is("anchor-every-1s", "anchors once a second, with odometry between", tune(func(t *tuning) { t.anchorEvery = 0.9 })),
	is("anchor-every-3s", "anchors every 3 s, with odometry between", tune(func(t *tuning) { t.anchorEvery = 2.9 })),
	is("wary-after-spoof", "takes 2 s to trust the camera after a spoofed blackout", on(func(s *sut, taken *shot) {
		if isBlack(taken.picture) && s.changed.spoofed > s.now-0.5 && s.changed.spoofed > 0 {
			s.changed.timer.next = s.now + 2
		} else if s.now < s.changed.timer.next {
			taken.picture = nil
		}
	})),

	is("true-yaw", "sends its heading as yaw", onMessage(func(s *sut, m *apm.MessageGpsInput) {
		m.Yaw = cmp.Or(centidegrees(s.navigator.last.yaw), 36000) // 0 means that there is none
	}), on(func(s *sut, m *msp.SensorGPS) { m.Yaw = centidegrees(s.navigator.last.yaw) })),
	is("no-climb", "marks its vertical speed as ignored", onMessage(func(_ *sut, m *apm.MessageGpsInput) {
		m.Vd, m.IgnoreFlags = 0, apm.GPS_INPUT_IGNORE_FLAG_VEL_VERT|apm.GPS_INPUT_IGNORE_FLAG_VDOP
	})),
	is("varying-satellites", "reports 6 to 20 satellites", on(func(s *sut, f *fix) { f.satellites = uint8(6 + int(s.now)%15) })),
	is("other-component", "sends as component 197, visual odometry", set(func(m *message) { m.encoder.Source.Component = 197 })),
	is("no-reply-flag", "asks iNav not to answer its fixes", set(func(f *msp.Frame) { f.Flags = msp.NoReply })),

	is("label-every-frame", "names its source after each frame", on(func(s *sut, _ *sighting) { s.announced = "" })),
	is("gcs-1hz", "reports to the ground station at 1 Hz", tune(func(t *tuning) { t.reportPeriod = 1 })),
	is("gcs-2hz", "reports to the ground station at 2 Hz", tune(func(t *tuning) { t.reportPeriod = 0.5 })),
	is("alerts-1hz", "tells the operator of a blackout at 1 Hz", tune(func(t *tuning) { t.alertPeriod = 1 })),
	is("alerts-2hz", "tells the operator of a blackout at 2 Hz", tune(func(t *tuning) { t.alertPeriod = 0.5 })),
	is("failsafe-only", "replaces the blackout alert by the failsafe text", on(func(s *sut, t *text) {
		if s.failed && t.text == "VISUAL_BLACKOUT_IMU_ONLY" {
			t.text = "VISUAL_BLACKOUT_FAILSAFE"
		}
	})),
	is("chatty", "sends the operator a text of its own every 2 s", on(func(s *sut, _ *report) {
		if s.changed.timer.due(s.now, 2) {
			s.tell("nav ok, cpu 41%")
		}
	})),
	is("fewer-tiles", "publishes every other tile", drop(func(s *sut, _ *sat.Tile) bool { return len(s.publisher)%2 == 0 })),
	is("fdr-at-shutdown", "writes 8 MiB of FDR once, at shutdown", on(func(s *sut, _ *shutdown) {
		for range min(8, s.fdrCap>>23) { // as far as its cap allows
			s.recordLog(mebibyte())
		}
	})),
	is("own-records", "adds FDR records of a kind of its own", on(func(s *sut, seen *sighting) { s.record("c2.timing", seen) })),
}
