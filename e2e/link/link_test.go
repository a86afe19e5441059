package link_test

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/google/go-cmp/cmp"

	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/e2e/tlog"
	"tierloop/internal/test/testenv"
)

var mixed = []link.Record{
	{Time: time.Unix(10, 4000), Bytes: msp.Encode(msp.Request, msp.SensorGPS{Lat: 5})},
	{Time: time.Unix(11, 1), Direction: link.ToSUT, Origin: link.Substituted, Bytes: msp.Encode(msp.Reply, msp.Attitude{Yaw: 90})},
	{Time: time.Unix(12, 0), Direction: link.ToSUT, Origin: link.Dropped, Bytes: msp.Frame{Kind: msp.Refusal, Command: 0x4242}.Bytes()},
	{Time: time.Unix(13, 0), Origin: link.Injected, Noise: true, Bytes: []byte("#")},
}

func each(records ...link.Record) iter.Seq2[link.Record, error] {
	return func(yield func(link.Record, error) bool) {
		for _, r := range records {
			if !yield(r, nil) {
				return
			}
		}
	}
}

func readLog(text string) (records []link.Record, err error) {
	for r, err := range link.ReadMSPLog(strings.NewReader(text)) {
		if err != nil {
			return records, err
		}
		records = append(records, r)
	}
	return records, nil
}

func TestMSPLog(t *testing.T) {
	var log strings.Builder
	testenv.Check(t, link.WriteMSPLog(&log, each(mixed...)))
	const documented = `{"time":"1970-01-01T00:00:11.000000001Z","direction":"to_sut","origin":"substituted","hex":"24583e006c000600000000005a00` +
		`33","kind":"reply","command":"MSP_ATTITUDE","fields":{"Roll":0,"Pitch":0,"Yaw":90}}`
	if line := strings.Split(log.String(), "\n")[1]; line != documented {
		t.Errorf("got %s", line)
	}
	got, err := readLog(log.String())
	testenv.Check(t, err)
	if diff := cmp.Diff(mixed, got); diff != "" {
		t.Error(diff)
	}
	if got, err := readLog(log.String()[:log.Len()-5]); len(got) != 3 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a cut log gave %d records and %v", len(got), err)
	}
	if _, err := readLog(strings.Replace(log.String(), "to_sut", "up", 1)); err == nil || !strings.Contains(err.Error(), `record 2: "up" is none of`) {
		t.Errorf("a wrong direction gave %v", err)
	}
}

func TestTlogHoldsWhatTheSUTSawAndNoKey(t *testing.T) {
	key := mavlink.Key(bytes.Repeat([]byte("key!"), 8))
	encoder := mavlink.Encoder{Source: mavlink.Companion}
	frame := func() []byte { return encoder.Encode(&apm.MessageSetupSigning{SecretKey: key}) }
	var log bytes.Buffer
	now := time.Now()
	testenv.Check(t, link.WriteTlog(&log, each(
		link.Record{Time: now, Origin: link.Dropped, Bytes: frame()},
		link.Record{Time: now, Direction: link.ToSUT, Origin: link.Dropped, Bytes: frame()},
		link.Record{Time: now, Noise: true, Bytes: frame()[1:]},
		link.Record{Time: now, Direction: link.ToSUT, Origin: link.Substituted, Bytes: frame()},
	)))
	if bytes.Contains(log.Bytes(), []byte("key!")) {
		t.Error("the key is in the log")
	}
	var sequence []uint8
	for in := tlog.NewReader(&log); ; {
		r, err := in.Next()
		if err != nil {
			break
		}
		sequence = append(sequence, r.Frame.Sequence())
	}
	if !bytes.Equal(sequence, []uint8{0, 3}) {
		t.Errorf("the log holds frames %v", sequence)
	}
}
