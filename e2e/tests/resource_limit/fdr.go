package resourcelimit

import (
	"path"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/tests/judge"
)

const longestFlight = 8 * time.Hour

const unloggedDrops = "Segments that were seen and are gone, less the records of a drop."

// FDRSize counts what is written at the start and at shutdown once, and the rest for 8 h.
var FDRSize = e2e.Scenario{
	ID:       "NFT-LIM-02",
	Name:     "eight hours of FDR fit in 50 GiB, with a header and the estimates",
	TracesTo: []string{"AC-7.3"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 5 * time.Second, Full: 30 * time.Minute},
	Budget:   5 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"headers_recorded":   "Header records in an FDR that has dropped nothing.",
		"estimates_recorded": "Estimates in the FDR.",
		"fdr_size_8h":        "All that was written, with the growth in flight carried on for 8 h.",
		"fdr_peak":           "The most that the FDR's files held together.",
		"unlogged_drops":     unloggedDrops,
	},
	Run: func(t *e2e.T) {
		f, w := t.TakeOff(flight.Plan{Repeats: true}), newWatcher(t)
		atStart := w.look()
		inFlight := w.follow(f, max(t.Length()/600, 250*time.Millisecond), func() bool { return false }) - atStart
		t.SUT().Stop() // which flushes its FDR
		once := w.look() - inFlight

		names := t.Env().Records
		if w.dropped == 0 {
			t.Measure("headers_recorded", float64(len(t.SUT().Records(names.Header))), "", e2e.AtLeast(1))
		}
		t.Measure("estimates_recorded", float64(len(t.SUT().Records(names.Estimate))), "", e2e.AtLeast(3))
		t.Measure("fdr_size_8h", (once+inFlight*longestFlight.Seconds()/f.Duration().Seconds())/judge.Gibibyte, "GiB", e2e.AtMost(50))
		t.Measure("fdr_peak", w.peak/judge.Gibibyte, "GiB", e2e.AtMost(float64(t.Env().FDRCapBytes)/judge.Gibibyte))
		t.Measure("unlogged_drops", w.unlogged(), "segments", e2e.Exactly(0))
	},
}

// FDRCap gives the SUT a cap that a short flight fills. It ends once half as much again is written.
var FDRCap = e2e.Scenario{
	ID:       "NFT-LIM-02-cap",
	Name:     "at its cap the FDR drops its oldest segments, and logs each",
	TracesTo: []string{"AC-NEW-3"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: time.Minute, Full: 30 * time.Minute},
	Budget:   5 * time.Minute,
	Stepped:  true,
	Settings: []string{"sut.fdr.cap_variable", "sut.fdr.small_cap"},
	Defines: map[string]string{
		"cap_used":       "The most that the FDR's files held together, as a share of the cap.",
		"unlogged_drops": unloggedDrops,
	},
	Run: func(t *e2e.T) {
		w, limit := newWatcher(t), float64(t.Env().Records.SmallCap)
		full := func() bool { return w.written > 1.5*limit }
		if w.follow(t.TakeOff(flight.Plan{Repeats: true}), 250*time.Millisecond, full); !full() {
			t.Abortf("in %v the SUT wrote %.0f bytes, too few to pass its cap of %.0f: lower sut.fdr.small_cap, or give a longer --duration",
				t.Length(), w.written, limit)
		}
		t.SUT().Stop() // which flushes its FDR
		w.look()
		t.Measure("cap_used", 100*w.peak/limit, "%", e2e.AtMost(100))
		t.Measure("unlogged_drops", w.unlogged(), "segments", e2e.Exactly(0))
	},
}

// Storage counts what the FDR writes once as if it went on, so it errs on the high side.
var Storage = e2e.Scenario{
	ID:       "NFT-LIM-03",
	Name:     "the tile cache fits in 10 GB, and with 8 h of FDR in 100 GiB",
	TracesTo: []string{"RESTRICT-SAT-2", "AC-7.4"},
	Needs:    e2e.Flying,
	Length:   judge.Watched,
	Stepped:  true,
	Watches:  true,
	Defines: map[string]string{
		"tile_cache_size": "Size of the pictures in the tile cache.",
		"storage_8h":      "That, and the FDR's folder as it would be after 8 h at this rate.",
	},
	Run: func(t *e2e.T) {
		var cache float64
		for _, tile := range t.Tiles() {
			cache += float64(tile.Bytes)
		}
		f := t.Watch()
		t.Measure("tile_cache_size", cache/1e9, "GB", e2e.AtMost(10))
		t.Measure("storage_8h", (cache+newWatcher(t).look()*longestFlight.Seconds()/f.Duration().Seconds())/judge.Gibibyte, "GiB", e2e.AtMost(100))
	},
}

// Thumbnails counts every picture that the SUT keeps beside or in its FDR.
var Thumbnails = e2e.Scenario{
	ID:       "NFT-LIM-05",
	Name:     "eight hours of thumbnails fit in 1 GiB",
	TracesTo: []string{"AC-7.4"},
	Needs:    e2e.Flying,
	Length:   judge.Watched,
	Stepped:  true,
	Watches:  true,
	Defines: map[string]string{
		"thumbnails_8h": "Size of the JPEG and PNG pictures in the FDR's files, as it would be after 8 h at this rate.",
	},
	Run: func(t *e2e.T) {
		f, size := t.Watch(), 0.0
		for _, picture := range judge.KeptPictures(t) {
			size += float64(picture.Bytes)
		}
		t.Measure("thumbnails_8h", size*longestFlight.Seconds()/f.Duration().Seconds()/judge.Gibibyte, "GiB", e2e.AtMost(1))
	},
}

// watcher sees the FDR's files grow, and so counts the bytes of segments that the SUT has dropped since.
type watcher struct {
	t             *e2e.T
	largest       map[string]int64 // each file's greatest size so far
	written, peak float64          // of all files together
	dropped       int              // segments that were seen and are gone
	logged        map[string]bool  // the records of drops
}

func newWatcher(t *e2e.T) *watcher {
	return &watcher{t: t, largest: map[string]int64{}, logged: map[string]bool{}}
}

// look returns how many bytes have been seen written in all.
func (w *watcher) look() float64 {
	_, present := judge.Files(w.t)
	var total float64
	for name, size := range present {
		w.largest[name], total = max(w.largest[name], size), total+float64(size)
	}
	before := w.dropped
	w.peak, w.written, w.dropped = max(w.peak, total), 0, 0
	for name, size := range w.largest {
		w.written += float64(size)
		if _, ok := present[name]; !ok && path.Ext(name) == ".jsonl" {
			w.dropped++
		}
	}
	if w.dropped > before {
		w.readDrops() // now, since their own segment will be dropped in its turn
	}
	return w.written
}

// follow looks again and again, until a flight is over or it has seen enough.
func (w *watcher) follow(f *e2e.Flown, every time.Duration, enough func() bool) float64 {
	for w.t.Now().Before(f.To) && !enough() {
		w.t.Sleep(every)
		w.look()
	}
	f.Stop()
	return w.written
}

func (w *watcher) readDrops() {
	for _, record := range w.t.SUT().Records(w.t.Env().Records.Rollover) {
		w.logged[string(record.JSON)] = true
	}
}

func (w *watcher) unlogged() float64 {
	w.readDrops()
	return float64(max(w.dropped-len(w.logged), 0))
}
