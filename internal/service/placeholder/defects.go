package placeholder

import (
	"errors"
	"fmt"

	"tierloop/e2e/geo"
	"tierloop/e2e/sat"
)

var keepSighted = on(func(s *sut, e *estimate) {
	if e.Label != deadReckoned || s.changed.sighted.Label == "" {
		s.changed.sighted = *e
	}
})

var keepGPS = on(func(s *sut, g *gpsFix) { s.changed.gps = *g })

var defects = []change{
	is("silent", "runs, and neither sends nor records anything", dropAll[inputs]()),
	is("exit-half-way", "exits half a second after its first fix", on(func(s *sut, o *outputs) {
		if !s.navigator.located && s.fcAddress != "" {
			s.changed.located = s.now
		} else if s.now > s.changed.located+0.5 {
			o.err = errors.New("exiting half way, as the defect asks")
		}
	})),
	is("no-fdr", "writes no FDR", set(func(t *tuning) { t.noFDR = true })),
	is("echo-telemetry", "ignores the frames and repeats the flight controller's position", keepGPS,
		on(func(s *sut, g *start) { s.changed.gps = *g.gpsFix }),
		on(func(s *sut, e *estimate) { e.Point, e.Label, e.Accuracy = s.changed.gps.Point, anchored, 3 })),
	is("position-bias", "reports positions 80 m north of the truth", set(func(e *estimate) { e.Point = moved(e.Point, 80) })),
	is("invent-origin", "makes up a position when it has none", on(func(s *sut, _ *frame) {
		s.read(reading{at: s.now - 1})
		s.begin(gpsFix{Point: geo.Point{Lat: 50, Lon: 36}, accuracy: 4})
	})),
	is("lost-after-restart", "is 500 m off after a restart", on(func(s *sut, e *estimate) {
		if s.restored != nil {
			e.Point = moved(e.Point, 500)
		}
	})),
	is("trust-outliers", "believes a frame from far away", set(func(t *tuning) { t.searchAfter, t.votesToJump = 1, 1 })),
	is("follow-spoof", "takes the flight controller's GPS while the camera is dark", keepGPS, on(func(s *sut, e *estimate) {
		if s.dark && s.changed.gps.at > s.now-1 {
			e.Point = s.changed.gps.Point
		}
	})),
	is("overconfident", "claims the same accuracy while dead reckoning", keepSighted,
		on(func(s *sut, e *estimate) { e.Accuracy = s.changed.sighted.Accuracy })),
	is("hide-blackout", "keeps its source label while dead reckoning", keepSighted,
		on(func(s *sut, e *estimate) { e.Label = s.changed.sighted.Label })),
	is("trust-stale-tiles", "anchors on tiles of any age", set(func(t *tuning) { t.maxTileDays = 36500 })),
	is("slow-output", "sends positions at 2 Hz", set(func(t *tuning) { t.fixPeriod = 0.5 })),
	is("slow-frames", "takes 500 ms over each frame", set(func(t *tuning) { t.frameDelay, t.frameCost = 0.5, 0.5 })),
	is("slow-start", "does nothing for its first 31 s", set(func(t *tuning) { t.loadTime = 31 })),
	is("few-satellites", "reports 3 satellites, too few to navigate by", set(func(f *fix) { f.satellites = 3 })),
	is("unsigned", "does not sign its MAVLink", set(func(t *tuning) { t.unsigned = true })),
	is("leak-passkey", "writes the passkey everywhere, or as PLACEHOLDER_LEAK=SINK:ENCODING says", on(leakOut)),
	is("flood-gcs", "reports to the ground station at 5 Hz", set(func(t *tuning) { t.reportPeriod = 0.2 })),
	is("duplicate-tiles", "publishes each tile twice", on(func(s *sut, t *sat.Tile) { s.out.tiles = append(s.out.tiles, *t) })),
	is("crash-on-bad-image", "exits on a malformed image",
		on(func(s *sut, b *badImage) { s.out.err = fmt.Errorf("frame %d: %w", b.number, b.err) })),
	is("hang-on-bad-image", "reads no more frames after a malformed image",
		on(func(s *sut, _ *badImage) { s.changed.hung = true }), drop(func(s *sut, _ *frame) bool { return s.changed.hung })),
	is("drop-fdr-silently", "deletes FDR segments without recording that", set(func(t *tuning) { t.fdrCap, t.hideDrops = 2048, true })),
	is("fill-fdr", "writes 16 MiB of FDR a second, up to 1 GiB", on(func(s *sut, _ *outputs) {
		for ; s.changed.count < min(int(s.now*16), 1024); s.changed.count++ {
			s.recordLog(mebibyte())
		}
	})),
	is("hostile-fdr", "puts links, a fifo and odd names in its FDR", set(func(t *tuning) { t.hostileFDR = true })),
	is("flood-log", "logs 16 MiB a second, up to 1 GiB", set(func(t *tuning) { t.floodLog = true })),
	is("ignore-sigterm", "has to be killed", set(func(t *tuning) { t.ignoreSIGTERM = true })),
	is("hog-memory", "holds 300 MiB", set(func(t *tuning) { t.hogMemory = true })),
	is("exhaust-memory", "takes memory until it is killed, or holds 1 GiB", set(func(t *tuning) { t.exhaustMemory = true })),
}
