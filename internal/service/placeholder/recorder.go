package placeholder

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"
)

const maxSegment = 4 << 20

// A record is one line of the FDR.
type record struct {
	Version  int       `json:"schema_version"`
	Time     time.Time `json:"ts"`
	Producer string    `json:"producer_id"`
	Kind     string    `json:"kind"`
	Payload  any       `json:"payload"`
}

func newRecord(t time.Time, kind string, payload any) record {
	return record{1, t, "placeholder", kind, payload}
}

func (s *sut) record(kind string, payload any) {
	if r := newRecord(s.time(s.now), kind, payload); pass(s, &r) {
		s.out.records = append(s.out.records, r)
	}
}

func (s *sut) recordLog(message string) {
	s.record("log", struct {
		Message string `json:"message"`
	}{message})
}

// recorder writes the FDR: a folder for each start, with segments of JSON
// lines. A record is one write, so a kill loses none that was made.
type recorder struct {
	root, dir    string // root is empty when nothing is recorded
	cap, segment int64  // in bytes
	logDrops     bool
	log          *log.Logger

	file             *os.File  // nil before the first record, and after a failure
	now              time.Time // of the last record
	sizes            []int64   // of the segments that are kept, the open one last
	oldest           int       // the number of the first of those
	records, written int64
}

func newRecorder(c Config, t tuning) *recorder {
	r := &recorder{root: c.fdrDir, cap: cmp.Or(t.fdrCap, c.fdrCap), logDrops: !t.hideDrops, log: c.Log}
	r.segment = min(r.cap/4, maxSegment)
	if t.noFDR {
		r.root = ""
	}
	return r
}

// keep writes what a step has for the disk. It returns the error that ends the SUT, if any.
func (r *recorder) keep(out outputs) error {
	if r.root != "" && r.dir == "" && len(out.records) > 0 {
		if err := r.open(); err != nil {
			return err
		}
	}
	r.write(out.records...)
	if out.bookmark != nil && r.root != "" {
		out.bookmark.write(r.root)
	}
	return out.err
}

func (r *recorder) open() error {
	for n := 1; r.dir == ""; n++ {
		dir := filepath.Join(r.root, fmt.Sprintf("flight-%04d", n))
		if _, err := os.Stat(dir); err != nil {
			r.dir = dir
		}
	}
	if err := os.MkdirAll(r.dir, 0o755); err != nil {
		return err
	}
	return r.openSegment()
}

func (r *recorder) name(segment int) string {
	return filepath.Join(r.dir, fmt.Sprintf("segment-%06d.jsonl", segment))
}

func (r *recorder) openSegment() (err error) {
	r.file, err = os.Create(r.name(r.oldest + len(r.sizes)))
	r.sizes = append(r.sizes, 0)
	return err
}

// write adds records. After a failure the flight goes on unrecorded.
func (r *recorder) write(records ...record) {
	for i := 0; i < len(records) && r.file != nil; i++ {
		r.now = records[i].Time
		var err error
		if r.sizes[len(r.sizes)-1] >= r.segment {
			err = r.rotate()
		}
		if err == nil {
			err = r.append(records[i])
		}
		if err != nil {
			r.log.Printf("the FDR stops here: %v", err)
			_ = r.file.Close()
			r.file = nil
		}
	}
}

func (r *recorder) append(one record) error {
	line, err := json.Marshal(one)
	if err != nil {
		return err
	}
	n, err := r.file.Write(append(line, '\n'))
	r.sizes[len(r.sizes)-1] += int64(n)
	r.records++
	r.written += int64(n)
	return err
}

// rotate opens the next segment, and drops the oldest until there is room for
// two, since a segment ends only after the record that fills it.
func (r *recorder) rotate() error {
	if err := r.file.Close(); err != nil {
		return err
	}
	if err := r.openSegment(); err != nil {
		return err
	}
	var total int64
	for _, size := range r.sizes {
		total += size
	}
	for total+2*r.segment > r.cap && len(r.sizes) > 2 {
		if err := os.Remove(r.name(r.oldest)); err != nil {
			return err
		}
		total, r.sizes = total-r.sizes[0], r.sizes[1:]
		r.oldest++
		if !r.logDrops {
			continue
		}
		if err := r.append(newRecord(r.now, "segment_rollover", struct {
			Old   int   `json:"old_segment"`
			New   int   `json:"new_segment"`
			Total int64 `json:"total_bytes_after"`
		}{r.oldest - 1, r.oldest + len(r.sizes) - 1, total})); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) finish(last []record, clean bool) {
	r.write(last...)
	r.write(newRecord(r.now, "flight_footer", struct {
		Records   int64 `json:"records_written"`
		Bytes     int64 `json:"bytes_written"`
		Rollovers int   `json:"rollover_count"`
		Clean     bool  `json:"clean_shutdown"`
	}{r.records, r.written, r.oldest, clean}))
}

func (r *recorder) close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}
