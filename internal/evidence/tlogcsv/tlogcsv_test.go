package tlogcsv_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"math"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
	"tierloop/e2e/tlog"
	"tierloop/internal/evidence/tlogcsv"
)

func logOf(messages ...mavlink.Message) *bytes.Buffer {
	var log bytes.Buffer
	for _, m := range messages {
		_ = tlog.NewWriter(&log).Write(tlog.Record{Time: time.Now(), Frame: new(mavlink.Encoder).Encode(m)})
	}
	return &log
}

func convert(t *testing.T, options tlogcsv.Options, messages ...mavlink.Message) [][]string {
	t.Helper()
	var out bytes.Buffer
	_, err1 := tlogcsv.Convert(&out, logOf(messages...), options)
	rows, err2 := csv.NewReader(&out).ReadAll()
	if err := errors.Join(err1, err2); err != nil || len(rows) != len(messages)+1 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	return rows[1:]
}

func TestEveryMessageGivesValidJSON(t *testing.T) {
	messages := append([]mavlink.Message{
		&apm.MessageAttitude{Roll: float32(math.NaN()), Pitch: float32(math.Inf(-1)), Yaw: 1e-20},
		&apm.MessageStatustext{Text: "\"a\",\\\n\xff\x1b[2J"},
	}, apm.Dialect.Messages...)
	for _, row := range convert(t, tlogcsv.Options{}, messages...) {
		if !json.Valid([]byte(row[4])) {
			t.Errorf("%s: %s", row[3], row[4])
		}
	}
}

func TestATextStaysText(t *testing.T) {
	rows := convert(t, tlogcsv.Options{Message: &apm.MessageStatustext{}}, &apm.MessageStatustext{Text: "=1+1\x1b[2J"})
	if got := rows[0][5]; got != `'=1+1\x1b[2J` {
		t.Errorf("got %q", got)
	}
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, errors.New("closed") }

func TestAFailedWriteIsReported(t *testing.T) {
	for _, counts := range []bool{false, true} {
		if _, err := tlogcsv.Convert(closedPipe{}, logOf(&apm.MessageAttitude{}), tlogcsv.Options{Counts: counts}); err == nil {
			t.Errorf("counts %v: no error", counts)
		}
	}
}
