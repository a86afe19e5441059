package resourcelimit

import (
	"io/fs"
	"path"
	"time"

	"tierloop/e2e"
)

// FDRSize watches the FDR's files grow, and so counts the bytes of segments
// that the SUT has dropped since.
var FDRSize = e2e.Scenario{
	ID:       "NFT-LIM-02",
	Name:     "eight hours of FDR fit in 50 GiB, and every dropped segment is logged",
	TracesTo: []string{"AC-NEW-3", "AC-7.3"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 3 * time.Second, Full: 30 * time.Minute},
	Budget:   5 * time.Minute,
	Run: func(t *e2e.T) {
		f := t.FlightOf(t.Length())
		t.Prime(f)
		watch := watcher{largest: map[string]int64{}, logged: map[string]bool{}}
		startUp := watch.look(t)

		replay := t.Play(f)
		for time.Now().Before(replay.To) {
			t.Sleep(250 * time.Millisecond)
			watch.look(t)
		}
		replay.Wait()
		t.SUT().Stop() // which flushes its FDR
		written := watch.look(t) - startUp
		watch.readDrops(t)

		t.Measure("estimates_recorded", float64(len(t.SUT().Records(t.Env().Records.Estimate))), "", e2e.AtLeast(3))
		t.Measure("fdr_size_8h", written/f.Length.Hours()*8/gibibyte, "GiB", e2e.AtMost(50))
		t.Measure("fdr_peak", watch.peak/gibibyte, "GiB", e2e.AtMost(float64(t.Env().FDRCapBytes)/gibibyte))
		t.Measure("unlogged_drops", float64(max(watch.dropped-len(watch.logged), 0)), "segments", e2e.Exactly(0))
	},
}

type watcher struct {
	largest map[string]int64 // each file's greatest size so far
	peak    float64          // of all files together
	dropped int              // segments that were seen and are gone
	logged  map[string]bool  // the records of drops
}

// look returns how many bytes have been seen written in all.
func (w *watcher) look(t *e2e.T) (written float64) {
	var total float64
	present := map[string]bool{}
	t.Must(fs.WalkDir(t.SUT().FDR(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			present[name], w.largest[name] = true, max(w.largest[name], info.Size())
			total += float64(info.Size())
		}
		return err
	}))
	before := w.dropped
	w.peak, w.dropped = max(w.peak, total), 0
	for name, size := range w.largest {
		written += float64(size)
		if !present[name] && path.Ext(name) == ".jsonl" {
			w.dropped++
		}
	}
	if w.dropped > before {
		w.readDrops(t) // now, since their own segment will be dropped in its turn
	}
	return written
}

func (w *watcher) readDrops(t *e2e.T) {
	for _, record := range t.SUT().Records(t.Env().Records.Rollover) {
		w.logged[string(record.JSON)] = true
	}
}
