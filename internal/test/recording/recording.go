// Package recording gives tests the traffic that was recorded from real
// ArduPlane SITL. Beside each tlog is what was done in it and what pymavlink
// made of it. The autopilot is 1/1, the SUT 1/191 and the observer 250/190.
package recording

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"tierloop/e2e/mavlink"
	"tierloop/e2e/tlog"
)

//go:embed testdata
var files embed.FS

// Recording is one link of one run.
type Recording struct {
	Bytes  []byte  `json:"-"`
	Events []Event `json:"-"`

	SITL struct {
		Params map[string]float32 `json:"parameter_overrides"`
	}
	StartSeconds float64 `json:"first_record_s_after_exec"`
	KeyHex       string  `json:"test_only_key_hex"`
	Trials       []struct {
		Step     string
		Lat      int32
		Accepted bool
	}

	Records         int
	FirstTimestamp  int64 `json:"first_timestamp_us"`
	Version1        int   `json:"mavlink1_frames"`
	Signed          int   `json:"signed_frames"`
	ValidSignatures int   `json:"valid_signatures"`
	Counts          map[string]int64
}

// Event is a frame, and how long after the firmware's start it was recorded.
type Event struct {
	At    time.Duration
	Time  time.Time
	Frame mavlink.Frame
}

// Names lists the recordings.
func Names() []string {
	names, _ := fs.Glob(files, "testdata/*.tlog") // the pattern is valid
	for i, name := range names {
		names[i] = strings.TrimSuffix(path.Base(name), ".tlog")
	}
	return names
}

// Load reads a recording.
func Load(t testing.TB, name string) Recording {
	t.Helper()
	var r Recording
	notes, err := files.ReadFile("testdata/" + name + ".json")
	if err == nil {
		err = json.Unmarshal(notes, &r)
	}
	if err == nil {
		r.Bytes, err = files.ReadFile("testdata/" + name + ".tlog")
	}
	start := time.UnixMicro(r.FirstTimestamp).Add(-time.Duration(r.StartSeconds * float64(time.Second)))
	for reader := tlog.NewReader(bytes.NewReader(r.Bytes)); err == nil; {
		var record tlog.Record
		if record, err = reader.Next(); err == nil {
			r.Events = append(r.Events, Event{record.Time.Sub(start), record.Time, slices.Clone(record.Frame)})
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatalf("recording %s: %v", name, err)
	}
	return r
}
