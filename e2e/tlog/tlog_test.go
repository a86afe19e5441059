package tlog_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/bluenviron/gomavlib/v3/pkg/x25"
	"github.com/google/go-cmp/cmp"

	"tierloop/e2e/mavlink"
	"tierloop/e2e/tlog"
	"tierloop/internal/test/recording"
	"tierloop/internal/test/testenv"
)

func readAll(t testing.TB, r io.Reader) ([]tlog.Record, tlog.Damage) {
	t.Helper()
	var records []tlog.Record
	for reader := tlog.NewReader(r); ; {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return records, reader.Damage()
		}
		if err != nil {
			t.Fatal(err)
		}
		record.Frame = slices.Clone(record.Frame)
		records = append(records, record)
	}
}

func encode(t testing.TB, records ...tlog.Record) []byte {
	var log bytes.Buffer
	w := tlog.NewWriter(&log)
	for _, r := range records {
		if err := w.Write(r); err != nil {
			t.Fatal(err)
		}
	}
	return log.Bytes()
}

func checkCounts(t *testing.T, log []byte, want map[string]int64) {
	t.Helper()
	reader := tlog.NewReader(bytes.NewReader(log))
	got, err := reader.Counts(nil)
	if diff := cmp.Diff(want, got); err != nil || diff != "" || reader.Damage() != (tlog.Damage{}) {
		t.Errorf("error %v, damage %q, counts:\n%s", err, reader.Damage(), diff)
	}
}

func TestCountsEqualPymavlinksOnTheRecordings(t *testing.T) {
	if len(recording.Names()) == 0 {
		t.Fatal("no recordings")
	}
	for _, name := range recording.Names() {
		t.Run(name, func(t *testing.T) {
			r := recording.Load(t, name)
			checkCounts(t, r.Bytes, r.Counts)
			records, _ := readAll(t, bytes.NewReader(r.Bytes))
			version1 := 0
			for _, record := range records {
				version1 += 2 - record.Frame.Version()
			}
			if first := records[0].Time.UnixMicro(); len(records) != r.Records || version1 != r.Version1 || first != r.FirstTimestamp {
				t.Errorf("%d records, %d of MAVLink 1, from %d; want %d, %d, %d", len(records), version1, first, r.Records, r.Version1, r.FirstTimestamp)
			}
			if same := bytes.Equal(encode(t, records...), r.Bytes); same != (r.Counts["SETUP_SIGNING"] == 0) && name != "signing_observer_link" {
				t.Errorf("written again, the bytes are the same: %v", same)
			}
		})
	}
}

func TestCountsEqualPymavlinksOnOtherPeoplesLogs(t *testing.T) {
	logs, _ := filepath.Glob(filepath.Join(testenv.Optional(t, "TIERLOOP_SAMPLES"), "tlog", "*.tlog"))
	if len(logs) == 0 {
		t.Fatal("TIERLOOP_SAMPLES holds no tlog/*.tlog")
	}
	for _, path := range logs {
		log, err1 := os.ReadFile(path)
		table, err2 := os.ReadFile(strings.TrimSuffix(path, ".tlog") + ".counts.csv")
		rows, err3 := csv.NewReader(bytes.NewReader(table)).ReadAll()
		if err := errors.Join(err1, err2, err3); err != nil {
			t.Fatal(err)
		}
		want := map[string]int64{}
		for _, row := range rows[1:] {
			want[row[1]], _ = strconv.ParseInt(row[2], 10, 64)
		}
		t.Run(filepath.Base(path), func(t *testing.T) { checkCounts(t, log, want) })
	}
}

// mixture has both versions, signed frames and a message outside the dialect.
func mixture(t testing.TB) []tlog.Record {
	var records []tlog.Record
	for _, name := range []string{"gps_input_field_mapping", "signing_sut_link"} {
		for i, e := range recording.Load(t, name).Events {
			if e.Frame.Version() == 1 || i%3 == 0 {
				records = append(records, tlog.Record{Time: e.Time, Link: uint8(i % 4), Frame: e.Frame.Redacted()})
			}
		}
	}
	unknown := []byte{0xFD, 2, 0, 0, 0, 1, 191, 0x39, 0xD4, 0, 1, 2}
	sum := x25.New()
	sum.Write(append(slices.Clone(unknown[1:]), 0x2A))
	unknown = append(unknown, byte(sum.Sum16()), byte(sum.Sum16()>>8))
	return slices.Insert(records, 100, tlog.Record{Time: records[100].Time, Frame: unknown})
}

func TestDamageCostsNoIntactRecord(t *testing.T) {
	t.Parallel()
	records := mixture(t)
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var log []byte
		var want []tlog.Record
		lost := 0
		for i, r := range records {
			b := encode(t, r)
			payload := len(r.Frame.Payload())
			switch luck := random.IntN(30); {
			case luck > 2 || i%2 == 0 || !r.Frame.Known():
				log, want = append(log, b...), append(want, r)
				continue
			case luck == 0: // stray bytes in its place
				b = b[:random.IntN(len(b))]
				for j := range b {
					b[j] = byte(random.Uint32())
				}
			case luck == 1: // the writer was killed, and started again
				b = b[:random.IntN(8+payload)]
			case luck == 2: // one bit of the payload
				b[bytes.LastIndex(b, r.Frame.Payload())+random.IntN(payload)] ^= 1 << random.IntN(8)
			}
			log, lost = append(log, b...), lost+len(b)
		}
		var r io.Reader = bytes.NewReader(log)
		if seed%10 == 0 {
			r = iotest.OneByteReader(r)
		}
		got, damage := readAll(t, r)
		if !reflect.DeepEqual(got, want) || damage.Bytes != int64(lost) || damage.BadChecksums == 0 {
			t.Fatalf("seed %d: %d records and %q, want %d records and %d bytes\n%s", seed, len(got), damage, len(want), lost, cmp.Diff(want, got))
		}
	}
}

// No checksum covers a record's time.
func TestDamageInventsNoTime(t *testing.T) {
	records := mixture(t)[:3]
	first, middle, last := encode(t, records[0]), encode(t, records[1]), encode(t, records[2])
	flipped := slices.Clone(middle)
	flipped[1] ^= 4
	for name, damaged := range map[string][]byte{
		"a frame after other bytes": slices.Concat([]byte{0xFE, 0, 0, 0, 1, 1, 0x7D, 0, 0}, middle[8:]),
		"zeros up to its frame":     slices.Concat(make([]byte, 40), middle[5:]),
		"one bit of its time":       flipped,
	} {
		got, damage := readAll(t, bytes.NewReader(slices.Concat(first, damaged, last)))
		if !reflect.DeepEqual(got, []tlog.Record{records[0], records[2]}) || damage.Bytes != int64(len(damaged)) {
			t.Errorf("%s: %q and %v", name, damage, got)
		}
	}
	torn, _ := readAll(t, bytes.NewReader(testenv.Must(os.ReadFile("testdata/torn.tlog"))))
	if len(torn) != 2 || torn[0].Time.Year() != 2025 || torn[1].Time.Year() != 2025 {
		t.Errorf("the torn log has %v", torn)
	}

	// A clock that is set while the log runs is not damage, even straight after some.
	records[0].Time = time.UnixMicro(4_000_000)
	if got, _ := readAll(t, bytes.NewReader(slices.Concat(encode(t, records[0]), []byte{1}, middle, last))); !reflect.DeepEqual(got, records) {
		t.Errorf("after a jump of the clock: %v", got)
	}
}

func TestEveryCutOfTheLastRecordIsReported(t *testing.T) {
	records := mixture(t)
	records = records[len(records)-3:]
	whole, kept := encode(t, records...), len(encode(t, records[:2]...))
	for size := kept; size < len(whole); size++ {
		got, damage := readAll(t, bytes.NewReader(whole[:size]))
		if want := (tlog.Damage{Bytes: int64(size - kept), Cut: size > kept}); !reflect.DeepEqual(got, records[:2]) || damage != want {
			t.Errorf("%d of %d bytes: %d records and %+v", size, len(whole), len(got), damage)
		}
	}
}

func TestALogLongerThanTheBufferIsReadWhole(t *testing.T) {
	records := slices.Repeat(mixture(t), 30)
	if got, damage := readAll(t, bytes.NewReader(encode(t, records...))); !reflect.DeepEqual(got, records) || damage.Bytes != 0 {
		t.Errorf("%d of %d records, %q", len(got), len(records), damage)
	}
}

func TestAFailedReadIsNotTheEndOfTheLog(t *testing.T) {
	broken := errors.New("disk failed")
	_, err := tlog.NewReader(io.MultiReader(bytes.NewReader(encode(t, mixture(t)...)), iotest.ErrReader(broken))).Counts(nil)
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestTheWriterKeepsTheKeyOut(t *testing.T) {
	key := mavlink.Key([]byte("0123456789abcdefghijklmnopqrstuv"))
	log := encode(t, tlog.Record{Time: time.Now(), Frame: new(mavlink.Encoder).Encode(&apm.MessageSetupSigning{SecretKey: key})})
	records, _ := readAll(t, bytes.NewReader(log))
	if len(records) != 1 || records[0].Frame.ID() != new(apm.MessageSetupSigning).GetID() || bytes.Contains(log, key[8:12]) {
		t.Errorf("wrote %q", log)
	}
}

func FuzzReader(f *testing.F) {
	records := mixture(f)
	for i := 0; i+4 < len(records); i += 49 {
		f.Add(encode(f, records[i:i+4]...))
	}
	f.Fuzz(func(t *testing.T, log []byte) {
		records, damage := readAll(t, bytes.NewReader(log))
		slow, slowDamage := readAll(t, iotest.OneByteReader(bytes.NewReader(log)))
		if !reflect.DeepEqual(records, slow) || damage != slowDamage {
			t.Fatal("the result depends on the size of reads")
		}
		size := damage.Bytes
		for _, r := range records {
			size += 8 + int64(len(r.Frame))
			r.Frame.Message()
		}
		if size != int64(len(log)) {
			t.Fatalf("%d of %d bytes are accounted for", size, len(log))
		}
	})
}
