package compare

import (
	"bytes"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/internal/evidence/report"
	"tierloop/internal/evidence/results"
)

const (
	row       = "evidence/FT-1/inav-okvis2"
	segment   = "fdr/flight/0.jsonl"
	firstTile = `{"tile_id":"ID","latitude":50.1,"longitude":36.1,"tile_zoom":18,"quality":{"horizontal_accuracy_m":5},"received_at":"NOW"}` + "\n"
)

// sketch is a run before it is written, for a test to change. In its files, ID
// and NOW stand for what differs in any two runs.
type sketch struct {
	files   map[string]string // in the row's folder
	outcome results.Row
	state   results.State
	update  func(*results.Run)
}

func estimate(frame int, payload string) string {
	return fmt.Sprintf(`{"ts":"NOW","kind":"estimate","payload":{"frame_id":%d,%s}}`+"\n", frame, payload)
}

func records(frames [][]byte) iter.Seq2[link.Record, error] {
	return func(yield func(link.Record, error) bool) {
		for _, frame := range frames {
			yield(link.Record{Time: time.Now(), Direction: link.FromSUT, Bytes: frame}, nil)
		}
	}
}

// positions sets what the SUT sent on both kinds of link. Latitude 0 is no fix.
func (s *sketch) positions(latitudes ...int32) {
	encoder := mavlink.Encoder{Source: mavlink.Companion}
	var gpsInput, sensorGPS [][]byte
	for i, lat := range latitudes {
		fix := uint8(min(3*lat, 3))
		gpsInput = append(gpsInput, encoder.Encode(&ardupilotmega.MessageGpsInput{TimeUsec: uint64(i), FixType: fix, Lat: lat, Alt: 100}))
		sensorGPS = append(sensorGPS, msp.Encode(msp.Request, msp.SensorGPS{TimeOfWeek: uint32(i), FixType: fix, Lat: lat, Alt: 10000}))
	}
	var tlog, log bytes.Buffer
	check(link.WriteTlog(&tlog, records(gpsInput)))
	check(link.WriteMSPLog(&log, records(sensorGPS)))
	s.files[results.FCTlog], s.files[results.FCMSPLog] = tlog.String(), log.String()
}

func (s *sketch) replace(file, old, with string) {
	if !strings.Contains(s.files[file], old) {
		panic(file + " has no " + old)
	}
	s.files[file] = strings.Replace(s.files[file], old, with, 1)
}

func measured(value results.Number) []results.Measurement {
	return []results.Measurement{{Name: "rate", Unit: "Hz", Value: &value}}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

var runs atomic.Int64

// write makes a run's folder with the writer that real runs use.
func write(t *testing.T, change func(*sketch)) string {
	s := &sketch{state: results.Complete, update: func(*results.Run) {}, files: map[string]string{
		segment: `{"ts":"NOW","kind":"flight_header","payload":{"pid":"ID"}}` + "\n" +
			estimate(9, `"lat":50.5,"count":9007199254740992,"deep":[{"flight_id":"ID","n":1}]`) + estimate(10, `"lat":50.6`),
		results.SatAudit: firstTile + strings.Replace(firstTile, "50.1", "50.2", 1),
	}, outcome: results.Row{Result: results.Pass, Measurements: measured(5)}}
	s.positions(1, 2, 3)
	if change != nil {
		change(s)
	}

	n := runs.Add(1)
	id, now := fmt.Sprint("r", n), time.Unix(1.8e9+n, 0).UTC()
	line := results.Planned{TestID: "FT-1", Cell: results.Cell{Adapter: "inav", Strategy: "okvis2"}, Tier: results.Tier1}
	w, err := report.Create(t.TempDir(), results.Run{ID: id, StartedAt: now}, results.Plan{Lines: []results.Planned{line}, Total: 1})
	check(err)
	for name, content := range s.files {
		path := filepath.Join(w.Dir(), row, name)
		if name != results.FCTlog {
			content = strings.NewReplacer(`"ID"`, `"`+id+`"`, "NOW", now.Format(time.RFC3339)).Replace(content)
		}
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		check(os.WriteFile(path, []byte(content), 0o644))
	}
	s.outcome.Planned, s.outcome.StartedAt, s.outcome.ExecutionMS = line, now, n
	s.outcome.Message = strings.ReplaceAll(s.outcome.Message, "ID", id)
	_, err = w.Add(s.outcome)
	check(err)
	check(w.Update(s.update))
	check(w.Finish(s.state, ""))
	check(w.Seal())
	return w.Dir()
}

// edit changes a file of a finished run.
func edit(dir, name string, change func(string) string) {
	path := filepath.Join(dir, name)
	content, _ := os.ReadFile(path)
	check(os.WriteFile(path, []byte(change(string(content))), 0o644))
}

func compared(t *testing.T, a, b string, o Options) (*Result, string) {
	t.Helper()
	o.Limit = 10
	result, err := Runs(t.Context(), a, b, o)
	if err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	result.Print(&printed, 10)
	return result, printed.String()
}
