package placeholder

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const maxSegment = 4 << 20

// recorder writes the FDR: a folder for each start, with segments of JSON
// lines. A record is one write, so a kill loses none that was made.
type recorder struct {
	dir          string
	cap, segment int64 // in bytes
	logDrops     bool

	mu               sync.Mutex
	file             *os.File // nil when nothing is recorded
	sizes            []int64  // of the segments that are kept, the open one last
	oldest           int      // the number of the first of those
	records, written int64
}

func openRecorder(c Config) (*recorder, error) {
	r := &recorder{cap: c.fdrCap, logDrops: true}
	if c.has(dropFDRSilently) {
		r.cap, r.logDrops = 2048, false
	}
	r.segment = min(r.cap/4, maxSegment)
	if c.fdrDir == "" || c.has(noFDR) {
		return r, nil
	}
	for n := 1; r.dir == ""; n++ {
		dir := filepath.Join(c.fdrDir, fmt.Sprintf("flight-%04d", n))
		if _, err := os.Stat(dir); err != nil {
			r.dir = dir
		}
	}
	if err := os.MkdirAll(r.dir, 0o755); err != nil {
		return nil, err
	}
	if err := r.openSegment(); err != nil {
		return nil, err
	}
	r.write("flight_header", struct {
		RunID    string `json:"run_id"`
		Adapter  string `json:"fc_adapter"`
		Strategy string `json:"vio_strategy"`
	}{c.runID, c.adapter, c.strategy})
	return r, nil
}

func (r *recorder) name(segment int) string {
	return filepath.Join(r.dir, fmt.Sprintf("segment-%06d.jsonl", segment))
}

func (r *recorder) openSegment() (err error) {
	r.file, err = os.Create(r.name(r.oldest + len(r.sizes)))
	r.sizes = append(r.sizes, 0)
	return err
}

// write adds a record. After a failure the flight goes on unrecorded.
func (r *recorder) write(kind string, payload any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file == nil {
		return
	}
	var err error
	if r.sizes[len(r.sizes)-1] >= r.segment {
		err = r.rotate()
	}
	if err == nil {
		err = r.append(kind, payload)
	}
	if err != nil {
		log.Printf("the FDR stops here: %v", err)
		_ = r.file.Close()
		r.file = nil
	}
}

func (r *recorder) log(message string) {
	r.write("log", struct {
		Message string `json:"message"`
	}{message})
}

func (r *recorder) append(kind string, payload any) error {
	line, err := json.Marshal(struct {
		Version  int       `json:"schema_version"`
		Time     time.Time `json:"ts"`
		Producer string    `json:"producer_id"`
		Kind     string    `json:"kind"`
		Payload  any       `json:"payload"`
	}{1, time.Now().UTC(), "placeholder", kind, payload})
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
		if err := r.append("segment_rollover", struct {
			Old   int   `json:"old_segment"`
			New   int   `json:"new_segment"`
			Total int64 `json:"total_bytes_after"`
		}{r.oldest - 1, r.oldest + len(r.sizes) - 1, total}); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) close(clean bool) error {
	r.write("flight_footer", struct {
		Records   int64 `json:"records_written"`
		Bytes     int64 `json:"bytes_written"`
		Rollovers int   `json:"rollover_count"`
		Clean     bool  `json:"clean_shutdown"`
	}{r.records, r.written, r.oldest, clean})
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}
