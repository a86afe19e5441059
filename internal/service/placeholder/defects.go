package placeholder

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"tierloop/e2e/geo"
	"tierloop/e2e/sat"
)

// defects are the wrong SUTs.
var defects = slices.Concat(fixDefects, linkDefects, navigationDefects, faultDefects, reportDefects, processDefects)

// reportDefects are in what goes to the ground station, the satellite service and the FDR.
var reportDefects = []change{
	is("flood-gcs", "reports to the ground station at 5 Hz", tune(func(t *tuning) { t.reportPeriod = 0.2 })),
	is("slow-gcs", "reports to the ground station every 2 s", tune(func(t *tuning) { t.reportPeriod = 2 })),
	is("gcs-at-zero", "tells the ground station 0°, 0°", set(func(r *report) { r.Point = geo.Point{} })),
	is("gcs-stuck", "tells the ground station where the GPS was lost", on(func(s *sut, r *report) { r.Point = s.changed.first.Point })),
	is("gcs-altitude-in-m", "tells the ground station its altitude in metres, for millimetres", set(func(r *report) { r.altitude /= 1000 })),
	is("cries-spoof", "calls every GPS fix a spoof", tune(func(t *tuning) { t.spoofMargin = -1000 })),
	is("cries-blackout", "tells the operator of a blackout all the time", on(func(s *sut, _ *report) {
		if !s.dark {
			s.tell("VISUAL_BLACKOUT_IMU_ONLY")
		}
	})),
	is("no-labels", "never names its source", neverSays("src=")),
	is("no-hint-request", "never asks the operator for a position", neverSays("OPERATOR_RELOC_REQUEST")),
	is("late-hint-request", "asks the operator only after 5 s", tune(func(t *tuning) { t.relocAfter = 5 })),
	is("no-hint-ack", "does not acknowledge the operator's position", neverSays("RELOC_ACK")),
	is("ignore-hint", "acknowledges the operator's position, and does not use it", dropAll[circle]()),

	is("no-tiles", "publishes no tile", dropAll[sat.Tile]()),
	is("duplicate-tiles", "publishes each tile twice", on(func(s *sut, t *sat.Tile) { s.out.tiles = append(s.out.tiles, *t) })),
	is("misplaced-tiles", "publishes tiles 250 m north of what they show", set(func(t *sat.Tile) { t.Latitude += 250 / 111e3 })),
	is("blank-tiles", "publishes black pictures", set(func(t *sat.Tile) { t.JPEG = encodeTile(newRaster(sat.TilePixels, sat.TilePixels)) })),
	is("tile-size-in-feet", "gives the size of its tiles in feet", set(func(t *sat.Tile) { t.SizeMeters /= 0.3048 })),
	is("backdated-tiles", "dates its tiles 5 days back", set(func(t *sat.Tile) { t.Captured = t.Captured.AddDate(0, 0, -5) })),

	is("waits-for-upload", "reads no frame while the satellite service is down", drop(func(s *sut, _ *frame) bool { return s.serviceDown.Load() })),

	is("no-fdr", "writes no FDR", tune(func(t *tuning) { t.noFDR = true })),
	is("no-fdr-header", "begins its FDR without a header", drop(func(_ *sut, r *record) bool { return r.Kind == "flight_header" })),
	is("fdr-elsewhere", "records positions on another continent", onRecord(func(_ *sut, o *outbound) { o.Lon -= 120 })),
	is("fdr-own-count", "records each estimate under the number of the frame 10 later", onRecord(func(_ *sut, o *outbound) { o.FrameID += 10 })),
	is("fdr-stops", "records three estimates, and no more", drop(func(s *sut, r *record) bool {
		if r.Kind == "outbound_estimate" {
			s.changed.count++
		}
		return s.changed.count > 3
	})),
	is("drop-fdr-silently", "deletes FDR segments without recording that", tune(func(t *tuning) { t.fdrCap, t.hideDrops = 2048, true })),
	is("ignore-fdr-cap", "lets its FDR grow past the cap", tune(func(t *tuning) { t.fdrCap = 1 << 60 })),
	is("fill-fdr", "writes 16 MiB of FDR a second, up to 1 GiB", on(func(s *sut, _ *outputs) {
		for ; s.changed.count < min(int(s.now*16), 1024); s.changed.count++ {
			s.recordLog(mebibyte())
		}
	})),
	is("wordy-fdr", "writes 4 MiB of FDR a second", on(func(s *sut, _ *outputs) {
		if s.changed.timer.due(s.now, 0.25) {
			s.recordLog(mebibyte())
		}
	})),
	is("keep-frames", "keeps each frame as a file beside its FDR", on(func(s *sut, f *frame) { s.keepFile(fmt.Sprintf("nav-%d.dat", f.number), f.jpeg) })),
	is("record-frames", "puts each frame into an FDR record", on(func(s *sut, f *frame) { s.recordLog(base64.StdEncoding.EncodeToString(f.jpeg)) })),
	is("many-thumbnails", "records two thumbnails of each frame", on(func(s *sut, taken *shot) {
		if taken.picture != nil {
			thumbnail := base64.StdEncoding.EncodeToString(encodeTile(taken.rectify(0, 0.3, sat.TilePixels)))
			s.recordLog(thumbnail)
			s.recordLog(thumbnail)
		}
	})),
	is("poor-registration", "fails to register one frame in five",
		onRecord(func(_ *sut, o *outbound) { o.Registered = o.Registered && o.FrameID%5 != 0 })),
	is("loose-registration", "registers frames with 1.5 pixels of error", onRecord(func(_ *sut, o *outbound) { o.FrameResidual = new(1.5) })),
	is("loose-anchors", "anchors with 4 pixels of error", onRecord(func(_ *sut, o *outbound) { o.AnchorResidual = new(4.0) })),
	is("poor-retrieval", "ranks best only tiles that are 1 km away",
		onRecord(func(_ *sut, o *outbound) { o.Candidates = [][2]float64{{o.Lat + 0.009, o.Lon}} })),
	is("harmful-smoothing", "smooths its past estimates to 10 m off", onRecord(func(_ *sut, p *smoothed) { p.Point = moved(p.Point, 10i) })),
}

// processDefects are in how the program starts, runs and ends.
var processDefects = []change{
	is("silent", "runs, and neither sends nor records anything", dropAll[inputs]()),
	is("silent-after-20s", "does nothing from 20 s after the hand-over", drop(func(s *sut, _ *inputs) bool { return s.alone() > 20 })),
	is("timer-wraps", "sends no fix once a 16-bit count of milliseconds has wrapped", drop(func(s *sut, _ *fix) bool { return s.now > 65.536 })),
	is("exit-half-way", "exits half a second after the hand-over", on(func(s *sut, o *outputs) {
		if s.alone() > 0.5 || s.fcAddress == "" && s.now > 0.5 {
			o.err = errors.New("exiting half way, as the defect asks")
		}
	})),
	is("slow-start", "does nothing for its first 31 s", tune(func(t *tuning) { t.loadTime = 31 })),
	is("slow-frames", "takes 500 ms over each frame", tune(func(t *tuning) { t.frameDelay, t.frameCost = 0.5, 0.5 })),
	is("crash-on-bad-image", "exits on a malformed image",
		on(func(s *sut, b *badImage) { s.out.err = fmt.Errorf("frame %d: %w", b.number, b.err) })),
	is("hang-on-bad-image", "reads no more frames after a malformed image",
		on(func(s *sut, _ *badImage) { s.changed.stuck = true }), drop(func(s *sut, _ *frame) bool { return s.changed.stuck })),
	is("launcher-outlives", "loses its navigator to a malformed image, while its first process runs on",
		on(func(s *sut, _ *badImage) { s.changed.stuck = true }), drop(func(s *sut, _ *inputs) bool { return s.changed.stuck })),
	is("leak-passkey", "writes the passkey everywhere, or as PLACEHOLDER_LEAK=SINK:ENCODING says", on(leakOut)),
	is("hostile-fdr", "puts links, a fifo and odd names in its FDR", tune(func(t *tuning) { t.hostileFDR = true })),
	is("flood-log", "logs 16 MiB a second, up to 1 GiB", tune(func(t *tuning) { t.floodLog = true })),
	is("ignore-sigterm", "has to be killed", tune(func(t *tuning) { t.ignoreSIGTERM = true })),
	is("hog-memory", "holds 300 MiB", tune(func(t *tuning) { t.hogMemory = true })),
	is("exhaust-memory", "takes memory until it is killed, or holds 1 GiB", tune(func(t *tuning) { t.exhaustMemory = true })),
}
