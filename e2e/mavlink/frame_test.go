package mavlink_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bluenviron/gomavlib/v3/pkg/dialect"
	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/bluenviron/gomavlib/v3/pkg/frame"
	"github.com/bluenviron/gomavlib/v3/pkg/x25"
	"github.com/google/go-cmp/cmp"

	"tierloop/e2e/mavlink"
	"tierloop/internal/test/recording"
)

func TestGomavlibReadsEveryMessageThatWeSign(t *testing.T) {
	t.Parallel()
	key := mavlink.Key{1, 2, 3}
	encoder := mavlink.Encoder{Source: mavlink.Companion, Key: &key, LinkID: 7}
	codec := &dialect.ReadWriter{Dialect: apm.Dialect}
	var link bytes.Buffer
	theirs := &frame.Reader{BufByteReader: bufio.NewReader(&link), DialectRW: codec, InKey: frame.NewV2Key(key[:])}
	if err := errors.Join(codec.Initialize(), theirs.Initialize()); err != nil {
		t.Fatal(err)
	}
	for i, m := range apm.Dialect.Messages {
		ours := encoder.Encode(m)
		link.Write(ours)
		got, err := theirs.Read()
		if err != nil {
			t.Fatalf("%s: %v", ours.Name(), err)
		}
		if !reflect.DeepEqual(got.GetMessage(), ours.Message()) || got.GetSequenceNumber() != uint8(i) || ours.Sequence() != uint8(i) {
			t.Errorf("%s: gomavlib read %+v", ours, got)
		}
		if found, ok := mavlink.Lookup(ours.Name()); !ok || found.GetID() != m.GetID() {
			t.Errorf("Lookup(%s) = %T", ours.Name(), found)
		}
	}
}

func TestDecodingLeavesTheBytesAlone(t *testing.T) {
	encoder := mavlink.Encoder{Source: mavlink.Companion}
	// Most of this payload is trailing zeros, which decoding has to put back.
	two := slices.Concat(encoder.Encode(&apm.MessageStatustext{Text: "a"}), encoder.Encode(&apm.MessageStatustext{Text: "b"}))
	before := slices.Clone(two)
	var texts []string
	for f := range mavlink.Split(two) {
		if _, ok := mavlink.As[*apm.MessageHeartbeat](f); ok {
			t.Error("a text decoded as a heartbeat")
		}
		text, _ := mavlink.As[*apm.MessageStatustext](f)
		texts = append(texts, text.Text)
	}
	if !bytes.Equal(two, before) || !slices.Equal(texts, []string{"a", "b"}) {
		t.Errorf("texts %q, bytes % x, were % x", texts, two, before)
	}
}

func TestParseRefusesEveryFlippedBitAndEveryCut(t *testing.T) {
	f := new(mavlink.Encoder).Encode(&apm.MessageGpsInput{Lat: 500812345, Lon: 361123456, FixType: 3})
	for n := range len(f) {
		if _, err := mavlink.Parse(f[:n]); !errors.Is(err, mavlink.ErrShort) {
			t.Errorf("%d of %d bytes: %v", n, len(f), err)
		}
	}
	for bit := range len(f) * 8 {
		damaged := slices.Clone(f)
		damaged[bit/8] ^= 1 << (bit % 8)
		if got, err := mavlink.Parse(damaged); err == nil && got.Known() {
			t.Errorf("bit %d flipped: accepted as %s", bit, got)
		}
	}
}

func TestScannerFindsEveryFrameAmongNoise(t *testing.T) {
	t.Parallel()
	events := recording.Load(t, "signing_sut_link").Events
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var stream []byte
		var want []mavlink.Frame
		noise := 0
		for _, e := range events {
			switch size := len(stream); random.IntN(8) {
			case 0:
				stream = append(stream, e.Frame[:random.IntN(len(e.Frame.Payload())+1)]...)
				noise += len(stream) - size
			case 1:
				stream = append(stream, "\xfe\xfdInit ArduPlane\n"[:random.IntN(17)]...)
				noise += len(stream) - size
			}
			stream, want = append(stream, e.Frame...), append(want, e.Frame)
		}
		stream, noise = append(stream, 0xFD, 200), noise+2

		for _, r := range []io.Reader{bytes.NewReader(stream), iotest.OneByteReader(bytes.NewReader(stream)), iotest.DataErrReader(bytes.NewReader(stream))} {
			scanner := mavlink.NewScanner(r)
			if got := scanAll(t, scanner); !reflect.DeepEqual(got, want) || scanner.Skipped() != int64(noise) {
				t.Fatalf("seed %d: %d frames and %d skipped bytes, want %d and %d", seed, len(got), scanner.Skipped(), len(want), noise)
			}
		}
	}
}

func scanAll(t *testing.T, s *mavlink.Scanner) (frames []mavlink.Frame) {
	for {
		f, err := s.Next()
		if errors.Is(err, io.EOF) {
			return frames
		}
		if err != nil {
			t.Fatal(err)
		}
		frames = append(frames, f)
	}
}

func TestScannerPassesOnAMessageOutsideTheDialect(t *testing.T) {
	// Message 54329 with payload 01 02, whose definition gives the checksum byte 0x2A.
	unknown := []byte{0xFD, 2, 0, 0, 0, 1, 191, 0x39, 0xD4, 0, 1, 2}
	sum := x25.New()
	sum.Write(append(slices.Clone(unknown[1:]), 0x2A))
	unknown = append(unknown, byte(sum.Sum16()), byte(sum.Sum16()>>8))
	got := scanAll(t, mavlink.NewScanner(bytes.NewReader(unknown)))
	if len(got) != 1 || got[0].Name() != "UNKNOWN_54329" || got[0].Known() {
		t.Errorf("got %v", got)
	}
}

func TestScannerCarriesOnAfterATimeout(t *testing.T) {
	want := new(mavlink.Encoder).Encode(&apm.MessageStatustext{Text: "split"})
	scanner := mavlink.NewScanner(iotest.TimeoutReader(iotest.OneByteReader(bytes.NewReader(want))))
	if _, err := scanner.Next(); !errors.Is(err, iotest.ErrTimeout) {
		t.Fatalf("first: %v", err)
	}
	if got, err := scanner.Next(); err != nil || !bytes.Equal(got, want) {
		t.Errorf("second: %v, %v", got, err)
	}
}

func TestFieldNamesAreTheProtocols(t *testing.T) {
	got := strings.Join(mavlink.FieldNames(&apm.MessageGlobalPositionInt{}), " ")
	if diff := cmp.Diff("time_boot_ms lat lon alt relative_alt vx vy vz hdg", got); diff != "" {
		t.Error(diff)
	}
}

func FuzzScanner(f *testing.F) {
	for _, e := range recording.Load(f, "signing_sut_link").Events[100:140] {
		f.Add([]byte(e.Frame))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		scanner := mavlink.NewScanner(iotest.OneByteReader(bytes.NewReader(data)))
		frames := scanAll(t, scanner)
		if split := slices.Collect(mavlink.Split(data)); !reflect.DeepEqual(frames, split) {
			t.Fatalf("Scanner found %v and Split %v", frames, split)
		}
		size := scanner.Skipped()
		for _, f := range frames {
			size += int64(len(f))
			_, _ = f.String(), f.SignedWith(mavlink.Key{})
		}
		if size != int64(len(data)) {
			t.Fatalf("%d of %d bytes are accounted for", size, len(data))
		}
	})
}
