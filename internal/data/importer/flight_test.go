package importer_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/mavlink"
	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
	"tierloop/internal/data/fixture"
	"tierloop/internal/data/importer"
	"tierloop/internal/data/input"
	"tierloop/internal/sim/airframe"
	"tierloop/internal/sim/camera"
	"tierloop/internal/sim/ground"
	"tierloop/internal/test/autopilotlog"
	"tierloop/internal/test/testenv"
)

// imported runs an import into a new folder, and returns that and what was said.
func imported(t *testing.T, work func(importer.Output) error) (dir, said string, err error) {
	t.Helper()
	var log strings.Builder
	dir = filepath.Join(t.TempDir(), "out")
	err = work(importer.Output{Dir: dir, Log: &log})
	if _, left := os.Stat(dir); err != nil && (left == nil || exit.Of(err) != exit.Usage) {
		t.Errorf("%v: want exit code 2, and no folder left behind", err)
	}
	return dir, log.String(), err
}

func wantSaid(t *testing.T, said string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(said, part) {
			t.Errorf("no %q in:\n%s", part, said)
		}
	}
}

func logOf(t *testing.T, rows []flight.Row) string {
	path := filepath.Join(t.TempDir(), "flight.tlog")
	testenv.Check(t, disk.Create(path, func(w io.Writer) error { return autopilotlog.Tlog(w, mavlink.Autopilot, rows, 0) }))
	return path
}

func importFlight(t *testing.T, log, video string, o importer.FlightOptions) (dir, said string, err error) {
	t.Helper()
	return imported(t, func(out importer.Output) error { return importer.Flight(t.Context(), log, video, out, o) })
}

// encode makes a video of JPEG frames.
func encode(t *testing.T, name, rate string, frames []byte) string {
	path := filepath.Join(t.TempDir(), name)
	cmd := exec.Command(testenv.Tool(t, "ffmpeg"), "-v", "error", "-f", "image2pipe", "-c:v", "mjpeg", "-framerate", rate, "-i", "-",
		"-c:v", "libx264", "-preset", "ultrafast", "-crf", "20", "-pix_fmt", "yuv420p", path)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(frames), t.Output()
	testenv.Check(t, cmd.Run())
	return path
}

var farmland = sync.OnceValue(func() *camera.Map {
	return camera.NewMap(ground.Zoom, 140, func(_ context.Context, id flight.TileID) ([]byte, error) {
		return ground.Tile(1, ground.CameraDay, id), nil
	})
})

// film renders a part of a flight.
func film(t *testing.T, c flight.Conditions, mount camera.Mount, from, length time.Duration, rate float64) string {
	model := camera.Pinhole(128, 96, 60)
	model.Mount = mount
	lens, f := camera.New(model, farmland()), airframe.NewFlight(c)
	var frames []byte
	for i := range int(length.Seconds() * rate) {
		state, _ := f.At(from + time.Duration(float64(i)/rate*float64(time.Second)))
		frames = append(frames, testenv.Must(lens.Picture(t.Context(), state, flight.Flaws{Noise: 3}, uint64(i)))...)
	}
	return encode(t, "-a video: 1.mp4", fmt.Sprint(rate), frames)
}

func TestAVideosOffsetIsFoundWithinOneFrameAndOnlyInItsOwnLog(t *testing.T) {
	t.Parallel()
	seeds, length := uint64(1), 45*time.Second
	if testenv.Full() {
		seeds, length = 12, 200*time.Second // more than a lap
	}
	other := logOf(t, autopilotlog.Rows(autopilotlog.Conditions(99), length)) // the same route at the same time, in other gusts
	for seed := range seeds {
		c, random := autopilotlog.Conditions(seed), rand.New(rand.NewPCG(seed, 0))
		mount := []camera.Mount{{}, {Yaw: 90}, {Pitch: 25}, {Gimbal: true}}[seed%4]
		rate, rows := []float64{10, 30, 25, 15, 3}[seed%5], autopilotlog.Rows(c, length)
		start := time.Duration(random.Int64N(int64(length - 25*time.Second)))
		if seed%6 == 5 { // the camera was on first
			rows = rows[(start+5*time.Second)/(40*time.Millisecond):]
		}
		video := film(t, c, mount, start, 20*time.Second, rate)
		dir, said, err := importFlight(t, logOf(t, rows), video, importer.FlightOptions{})
		found := regexp.MustCompile(`starts at (\S+)s \(confidence.*`).FindStringSubmatch(said)
		if err != nil || found == nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, said)
		}
		off := testenv.Must(strconv.ParseFloat(found[1], 64)) - (start - rows[0].At).Seconds()
		if t.Logf("seed %d at %g Hz: %+.0f ms; %s", seed, rate, 1000*off, found[0]); math.Abs(off) > 1/rate {
			t.Errorf("seed %d: off by more than a frame", seed)
		}
		testenv.Must(png.Decode(bytes.NewReader(testenv.Must(os.ReadFile(filepath.Join(dir, input.AlignmentFile))))))

		_, _, err = importFlight(t, other, video, importer.FlightOptions{})
		t.Log(err)
		testenv.WantError(t, err, "cannot tell where in the log", "give --offset")
	}
}

// hop is 30 s of a flight, of which it is airborne from 4 s to 14 s but for a dip, and again from 26 s to 28 s.
func hop() []flight.Row {
	rows := autopilotlog.Rows(autopilotlog.Conditions(1), 30*time.Second)
	for i, row := range rows {
		if s := row.At.Seconds(); s < 4 || s > 8 && s < 9 || s > 14 && s < 26 || s > 28 {
			rows[i].RelativeAltM, rows[i].AltM = 0, 140
		}
	}
	return rows
}

func TestFramesAndRowsAreTrimmedTogether(t *testing.T) {
	t.Parallel()
	var frames bytes.Buffer
	for i := range 360 { // each is a grey level brighter than the last
		testenv.Check(t, jpeg.Encode(&frames, &image.Gray{Pix: bytes.Repeat([]byte{byte(i)}, 64*48), Stride: 64, Rect: image.Rect(0, 0, 64, 48)}, &jpeg.Options{Quality: 100}))
	}
	log := logOf(t, hop())
	for _, c := range []struct {
		name   string
		rate   string
		hz     float64
		offset time.Duration
	}{{"a.mp4", "30000/1001", 29.97, 2530 * time.Millisecond}, {"a.mkv", "15", 15, -time.Second}, {"a.ts", "25", 25, 6 * time.Second}} {
		dir, said, err := importFlight(t, log, encode(t, c.name, c.rate, frames.Bytes()), importer.FlightOptions{Offset: &c.offset})
		testenv.Check(t, err)
		source := &fixture.Source{CacheDir: t.TempDir(), DataDir: dir}
		if warnings, err := source.Check(t.Context()); err != nil || warnings != nil {
			t.Errorf("%s: %v, %v", c.name, warnings, err)
		}
		f := testenv.Must(source.Flight(t.Context(), 0))
		start := time.Duration(f.Rows[0].BootMS-60_000) * time.Millisecond
		if earliest := max(4*time.Second, c.offset); start < earliest || start > earliest+time.Second || (start+f.Length-14*time.Second).Abs() > 100*time.Millisecond {
			t.Errorf("%s: from %v for %v\n%s", c.name, start, f.Length, said)
		}
		for _, frame := range f.Frames[:18] {
			picture := testenv.Must(jpeg.Decode(bytes.NewReader(testenv.Must(os.ReadFile(frame.Path)))))
			got, want := float64(color.GrayModel.Convert(picture.At(9, 9)).(color.Gray).Y), (start+frame.At-c.offset).Seconds()*c.hz
			if math.Abs(got-want) > 2 { // a level is lost to rounding
				t.Errorf("%s: at %v it has frame %g, want %.1f", c.name, frame.At, got, want)
			}
		}
	}
}

func TestWhichPartOfALogIsKept(t *testing.T) {
	t.Parallel()
	log, seconds := filepath.Join(t.TempDir(), "1.BIN"), func(s time.Duration) *time.Duration { return new(s * time.Second) }
	rows := hop()
	rows[150].Gyro[0] = 35_000 // a knock
	testenv.Check(t, disk.Create(log, func(w io.Writer) error { return autopilotlog.DataFlash(w, rows, 0) }))
	_, said, err := importFlight(t, log, "", importer.FlightOptions{})
	testenv.Check(t, err)
	wantSaid(t, said, "kept 4.0 s to 14.0 s of the log: 251 rows at 25 Hz", "from the longest: 26.0 s to 28.0 s", "1 values of the IMU are clipped")
	_, said, _ = importFlight(t, log, "", importer.FlightOptions{From: seconds(15), To: seconds(20)})
	wantSaid(t, said, "kept 15.0 s to 20.0 s")
	_, _, err = importFlight(t, log, "", importer.FlightOptions{From: seconds(40)})
	testenv.WantError(t, err, "no position between --from and --to", "from 0.0 s to 30.0 s")
	_, _, err = importFlight(t, logOf(t, hop()[:90]), "", importer.FlightOptions{})
	testenv.WantError(t, err, "never 5 m above home")
	_, _, err = importFlight(t, "../input/testdata/si-units.csv", "", importer.FlightOptions{})
	testenv.WantError(t, err, "si-units.csv: the columns contradict each other")
	_, _, err = importFlight(t, log, log, importer.FlightOptions{})
	testenv.WantError(t, err, "it is no video")
}
