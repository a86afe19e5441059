package msp_test

import (
	"bufio"
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"tierloop/e2e/msp"
	"tierloop/internal/test/testenv"
)

func TestRecordedRepliesEncodeToTheSameBytes(t *testing.T) {
	framings := map[msp.Framing]int{}
	long := false
	for _, name := range []string{"identity_and_idle", "msp_v1", "flags", "unknown_command", "setting_read"} {
		for _, e := range testenv.Transcript(t, name) {
			if e.Sent {
				continue
			}
			f, err := msp.Parse(e.Bytes)
			if err != nil || !bytes.Equal(f.Bytes(), e.Bytes) {
				t.Errorf("%s, %s: got %x, %v", name, e.Note, f.Bytes(), err)
			}
			framings[f.Framing]++
			long = long || f.Framing == msp.V1 && len(f.Payload) > 255
		}
	}
	if len(framings) != 3 || !long {
		t.Errorf("the transcripts gave framings %v, and a long V1 frame: %v", framings, long)
	}
}

func TestRecordedPayloads(t *testing.T) {
	for name, wants := range map[string][]msp.Message{
		"gps_single_message": {
			msp.SensorGPS{
				Week: 2418, TimeOfWeek: 561600000, FixType: 3, Satellites: 12, HorizontalAccuracy: 1500, VerticalAccuracy: 2500,
				SpeedAccuracy: 40, HDOP: 90, Lon: 361234567, Lat: 500876543, Alt: 15275, VelNorth: 300, VelEast: 400, VelDown: -50,
				Course: 5313, Yaw: msp.NoYaw, Year: 2026, Month: 5, Day: 16, Hour: 11, Minute: 59, Second: 42,
			},
			msp.RawGPS{Fix: msp.Fix3D, Satellites: 12, Lat: 500876543, Lon: 361234567, Alt: 152, Speed: 500, Course: 531, HDOP: 90},
			msp.GPSStatistics{HDOP: 90, EPH: 150, EPV: 250},
			msp.SensorStatus{Healthy: true, Gyro: 1, Acc: 1, Mag: 1, Baro: 1, GPS: msp.SensorOK},
		},
		"imu_attitude_units": {
			msp.Attitude{Roll: 123, Pitch: -45, Yaw: 270},
			msp.RawIMU{Acc: [3]int16{51, -102, 512}, Gyro: [3]int16{4, -8, 12}, Mag: [3]int16{100, 0, 200}},
			msp.Altitude{Baro: 1011},
		},
		"identity_and_idle": {msp.Version{Major: 9}, msp.Features(0x20400886), msp.Status{CycleTime: 501, Sensors: 0x87, ArmingFlags: 0x42200}},
	} {
		var got []msp.Message
		for _, e := range testenv.Transcript(t, name) {
			if f, err := msp.Parse(e.Bytes); err == nil {
				got = append(got, f.Message())
			}
		}
		for _, want := range wants {
			if !slices.Contains(got, want) {
				t.Errorf("%s does not hold %#v", name, want)
			}
		}
	}
}

func TestShortPayloadIsAnError(t *testing.T) {
	_, err := msp.Unmarshal[msp.SensorGPS](make([]byte, 51))
	if err == nil || err.Error() != "MSP2_SENSOR_GPS has 51 bytes, want 52" {
		t.Errorf("got %v", err)
	}
}

func randomBytes(r *rand.Rand, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(r.Uint32())
	}
	return b
}

func randomFrame(r *rand.Rand) msp.Frame {
	sizes := []int{0, 1, r.IntN(64), 248, 249, 254, 255, 256, r.IntN(1000)} // around V1's long form
	f := msp.Frame{
		Framing: msp.Framing(r.IntN(3)), Kind: msp.Kind("<>!"[r.IntN(3)]), Flags: uint8(r.Uint32()),
		Command: msp.Command(r.Uint32()), Payload: randomBytes(r, sizes[r.IntN(len(sizes))]),
	}
	if f.Framing == msp.V1 {
		f.Flags, f.Command = 0, f.Command%255
	}
	if f.Kind == msp.Request {
		f.Payload = f.Payload[:min(len(f.Payload), msp.MaxRequest-6)] // room for V2InV1's header
	}
	return f
}

func TestFramesSurviveNoiseAndAnySplit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var stream []byte
		var want, got []msp.Frame
		for range 8 {
			noise := [][]byte{nil, []byte("$"), []byte("$X"), []byte("$X>\x00\x01\x00\xff\xff"), bytes.ReplaceAll(randomBytes(r, 20), []byte("$"), nil)}
			f := randomFrame(r)
			stream, want = slices.Concat(stream, noise[r.IntN(len(noise))], f.Bytes()), append(want, f)
		}
		scanner := bufio.NewScanner(iotest.OneByteReader(bytes.NewReader(stream)))
		scanner.Split(msp.Split)
		for scanner.Scan() {
			if f, err := msp.Parse(bytes.Clone(scanner.Bytes())); err == nil {
				got = append(got, f)
			}
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestAnyFlippedBitIsNoticed(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		b := randomFrame(r).Bytes()
		at := 3 + r.IntN(len(b)-3) // the first three bytes are outside the checksum
		b[at] ^= 1 << r.IntN(8)
		if f, err := msp.Parse(b); err == nil {
			t.Fatalf("a flip in byte %d of %x gave %s", at, b, f)
		}
	}
}

func FuzzCut(f *testing.F) {
	for _, e := range testenv.Transcript(f, "msp_v1") {
		f.Add(e.Bytes)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		for len(b) > 0 {
			frame, n, ok := msp.Cut(b)
			if n == 0 {
				if len(b) > msp.MaxReply+8 {
					t.Fatalf("%d bytes are not enough to tell", len(b))
				}
				return
			}
			if ok {
				again, err := msp.Parse(frame.Bytes())
				if err != nil || again.String() != frame.String() || !bytes.Equal(again.Payload, frame.Payload) {
					t.Fatalf("%s came back as %s, %v", frame, again, err)
				}
			}
			b = b[n:]
		}
	})
}
