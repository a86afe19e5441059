package track_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"image"
	"image/jpeg"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/track"
	"tierloop/internal/test/testenv"
)

type file struct{ *fstest.MapFile }

func (f file) Write(p []byte) (int, error) { f.Data = append(f.Data, p...); return len(p), nil }
func (file) Close() error                  { return nil }

// fly writes a flight into memory, and opens it.
func fly(t *testing.T, o track.Options, write func(*track.Writer)) (fstest.MapFS, *track.Reader) {
	t.Helper()
	files := fstest.MapFS{}
	o.Number = 1
	w := track.NewWriter(func(name string) (io.WriteCloser, error) {
		files[name] = &fstest.MapFile{}
		return file{files[name]}, nil
	}, o)
	write(w)
	testenv.Check(t, w.Close())
	r, err := track.Open(files, "flight-1")
	testenv.Check(t, err)
	return files, r
}

var (
	home = geo.Point{Lat: 50, Lon: 36}
	nan  = math.NaN()
)

func TestWhatIsWrittenReadsBack(t *testing.T) {
	truth := flight.State{At: 1200 * time.Millisecond, Position: home, AltM: 300, Velocity: [3]float64{20, 0, -1}, RollDeg: -12.5, PitchDeg: 2, HeadingDeg: 3}
	fixes := []track.Fix{{
		At: truth.At, Position: geo.Point{Lat: 50.0000001, Lon: -36.5}, AltM: 301.25, Velocity: [3]float64{1, -2, 3}, YawDeg: 359,
		Type: 3, Satellites: 12, AccuracyM: 4.5, Delivered: true, Truth: truth, ErrorM: 6, AltErrorM: -7, VelocityError: 8,
		Age: 90 * time.Millisecond, Frame: 10, Label: "=a,\"b\"", Fault: "spoof", Breach: "error_max", Spoof: geo.Point{Lat: 51, Lon: 37},
	}, {
		At: truth.At, AltM: nan, Velocity: [3]float64{nan, nan, nan}, YawDeg: nan, AccuracyM: math.Inf(1), Truth: truth,
		ErrorM: nan, AltErrorM: nan, VelocityError: nan, Age: -time.Second, Frame: -1,
	}}
	// Half a second after the truth, the aircraft is 10 m further north.
	belief := flight.Autopilot{At: 1700 * time.Millisecond, Position: geo.Point{Lat: 50.0003, Lon: 36}, Navigating: true, Status: "ok", Reached: 2}
	files, r := fly(t, track.Options{}, func(w *track.Writer) {
		w.Truth(truth)
		w.Frame(10, time.Second, flight.Black, []byte("not kept"))
		w.Fix(fixes[0])
		w.Fix(fixes[1])
		said := belief
		said.Texts = []string{"EKF variance"}
		w.Autopilot(said)
	})
	for _, diff := range []string{
		cmp.Diff(fixes, slices.Collect(r.Fixes()), cmpopts.EquateNaNs()),
		cmp.Diff([]flight.State{truth}, slices.Collect(r.Truth())),
		cmp.Diff([]track.Estimate{{belief, 23.369}}, slices.Collect(r.Autopilot())),
		cmp.Diff([]track.Frame{{time.Second, 10, flight.Black}}, slices.Collect(r.Frames())),
		cmp.Diff([]track.Event{{truth.At, track.Breach, "error_max"}, {belief.At, track.AutopilotText, "EKF variance"}}, slices.Collect(r.Events())),
	} {
		if diff != "" {
			t.Error(diff)
		}
	}
	testenv.Check(t, r.Err())
	if pictures := r.Pictures(); pictures != nil {
		t.Errorf("pictures are off, and it kept %v", pictures)
	}
	if csv := string(files["flight-1/fixes.csv"].Data); !strings.Contains(csv, `,"'=a,""b""",`) {
		t.Errorf("a spreadsheet would run the label:\n%s", csv)
	}
}

func TestAwkwardTextStaysOneField(t *testing.T) {
	_, r := fly(t, track.Options{}, func(w *track.Writer) {
		for _, s := range testenv.Awkward {
			w.Event(0, track.SUTText, s)
		}
	})
	events := slices.Collect(r.Events())
	for i, s := range testenv.Awkward {
		if want := text.Line(text.Cut(s, 500)); events[i].Text != want {
			t.Errorf("got %q, want %q", events[i].Text, want)
		}
	}
}

func TestADamagedFileGivesItsFirstLines(t *testing.T) {
	files, _ := fly(t, track.Options{}, func(w *track.Writer) {
		for i := range 5 {
			w.Fix(track.Fix{At: time.Duration(i) * time.Second, Position: home, Label: `a "label"`})
		}
	})
	whole, random := files["flight-1/fixes.csv"].Data, rand.New(rand.NewPCG(1, 1))
	for range 500 {
		damaged, at := slices.Clone(whole), random.IntN(len(whole))
		if damaged[at] = `,"x`[random.IntN(3)]; random.IntN(2) == 0 {
			damaged = damaged[:at]
		}
		files["flight-1/fixes.csv"].Data = damaged
		r := testenv.Must(track.Open(files, "flight-1"))
		if got, intact := len(slices.Collect(r.Fixes())), bytes.Count(whole[:at], []byte("\n"))-1; got < intact {
			t.Fatalf("%d fixes, want %d or more, from\n%s", got, intact, damaged)
		}
	}
	delete(files, "flight-1/fixes.csv")
	r := testenv.Must(track.Open(files, "flight-1"))
	_ = slices.Collect(r.Fixes())
	testenv.WantError(t, r.Err(), "fixes.csv")
}

func TestGeoJSONKeepsEveryPoint(t *testing.T) {
	const points = 13_000
	route := &flight.Route{Waypoints: []flight.Waypoint{{Point: home}, {Point: geo.Point{Lat: 51, Lon: 36}}}}
	files, _ := fly(t, track.Options{Route: route}, func(w *track.Writer) {
		for i := range points {
			w.Truth(flight.State{At: time.Duration(i) * time.Second, Position: geo.Point{Lat: 50, Lon: 36 + float64(i)/1e5}})
		}
		w.Fix(track.Fix{Type: 3, Position: geo.Point{Lat: nan}})
		w.Event(time.Second, track.FaultBegins, `"quoted"`)
	})
	var collection struct {
		Features []struct {
			Properties struct{ Name string }
			Geometry   struct{ Coordinates []json.RawMessage }
		}
	}
	testenv.Check(t, json.Unmarshal(files["flight-1/track.geojson"].Data, &collection))
	lengths := map[string]int{}
	for _, f := range collection.Features {
		lengths[f.Properties.Name] += len(f.Geometry.Coordinates)
	}
	// Each of three pieces starts where the one before ended.
	if diff := cmp.Diff(map[string]int{"route": 2, "truth": points + 2, "fault begins": 2}, lengths); diff != "" {
		t.Error(diff)
	}
	if first := string(collection.Features[0].Geometry.Coordinates[0]); first != "[36,50]" {
		t.Errorf("the route starts at %s, want the longitude first", first)
	}
}

func TestTUMIsEastNorthUp(t *testing.T) {
	files, _ := fly(t, track.Options{}, func(w *track.Writer) {
		for i, truth := range []flight.State{{HeadingDeg: 0}, {HeadingDeg: 90, RollDeg: 90}, {HeadingDeg: 90, PitchDeg: 90}} {
			truth.Position, truth.AltM = home, 100
			fix := track.Fix{At: time.Duration(i) * time.Second, Type: 3, Position: geo.Offset(home, 90, 30), AltM: 105, YawDeg: nan, Truth: truth}
			w.Fix(fix)
			w.Fix(fix) // evo refuses a time that repeats
		}
	})
	for name, want := range map[string]string{
		"truth.tum":    "0 0 0 0 0 0 0.7071068 0.7071068\n1 0 0 0 0.7071068 0 0 0.7071068\n2 0 0 0 0 -0.7071068 0 0.7071068\n",
		"estimate.tum": "0 30 0 5 0 0 0 1\n1 30 0 5 0 0 0 1\n2 30 0 5 0 0 0 1\n",
	} {
		if _, got, _ := strings.Cut(string(files["flight-1/"+name].Data), "\n"); got != want {
			t.Errorf("%s is\n%swant\n%s", name, got, want)
		}
	}
}

// frameOf is a JPEG file of the given size, which is quick to decode.
func frameOf(size int) []byte {
	var out bytes.Buffer
	_ = jpeg.Encode(&out, image.NewGray(image.Rect(0, 0, 256, 16)), nil)
	return append(out.Bytes(), make([]byte, max(size-out.Len(), 0))...)
}

func TestPicturesAreWholeAroundABreachAndSpreadElsewhere(t *testing.T) {
	const frames, breach = 10_000, 7001
	frame := frameOf(0)
	files, r := fly(t, track.Options{Pictures: true}, func(w *track.Writer) {
		for i := range frames {
			kind := flight.Camera
			if i == breach+1 {
				kind = flight.Malformed
			}
			w.Frame(i, 0, kind, frame)
			if i >= breach {
				w.Fix(track.Fix{Breach: "error_max"})
			}
		}
	})
	var whole []int
	last := 0
	for _, p := range r.Pictures() {
		size := testenv.Must(jpeg.DecodeConfig(bytes.NewReader(files[p.Path].Data)))
		if p.Whole {
			whole = append(whole, p.Number)
		}
		if p.Number-last > frames/24 || p.Whole != (size.Width == 256) {
			t.Errorf("picture %+v is %d wide, and follows %d", p, size.Width, last)
		}
		last = p.Number
	}
	if want := []int{breach - 2, breach - 1, breach, breach + 2, breach + 3}; !slices.Equal(whole, want) || last != frames-1 {
		t.Errorf("whole frames are %v, want %v; the last picture is %d", whole, want, last)
	}
}

func TestPicturesStayUnderTheirLimit(t *testing.T) {
	frame := frameOf(900 << 10)
	files, r := fly(t, track.Options{Pictures: true}, func(w *track.Writer) {
		for i := range 200 {
			w.Frame(i, 0, flight.Camera, frame)
			if i%10 == 0 {
				w.Event(0, track.FaultBegins, "blackout")
			}
			if i > 150 {
				w.Event(0, track.Breach, strings.Repeat("x", i))
			}
		}
	})
	total, breachKept := 0, false
	for _, p := range r.Pictures() {
		total += len(files[p.Path].Data)
		breachKept = breachKept || p.Whole && p.Number == 151
	}
	if total > track.MaxPictureBytes || !breachKept {
		t.Errorf("pictures take %d bytes; the first breach's is whole: %v", total, breachKept)
	}
}

func TestCloseReportsAFileThatCouldNotBeMade(t *testing.T) {
	w := track.NewWriter(func(string) (io.WriteCloser, error) { return nil, errors.New("disk full") }, track.Options{Number: 2})
	w.Truth(flight.State{})
	testenv.WantError(t, w.Close(), "flight-2/flight.json", "disk full")
}

func TestClockPlacesRunAndHostTimes(t *testing.T) {
	// A stepped flight of 2025 that ran ten times as fast, in 2027.
	zero, host := time.Date(2025, 6, 1, 0, 0, 0, 0, time.UTC), time.Unix(1_800_000_000, 0)
	files, r := fly(t, track.Options{Zero: zero}, func(w *track.Writer) {
		for i := range 6 {
			w.Frame(i, time.Duration(i)*time.Second/2, flight.Camera, nil)
		}
	})
	wall := files["flight-1/wall.csv"]
	if got := r.Clock().At(time.Now().Add(time.Hour)); bytes.Count(wall.Data, []byte("\n")) != 4 || got.Round(time.Hour) != time.Hour {
		t.Errorf("an hour from now is %v by\n%s", got, wall.Data)
	}
	wall.Data = []byte("time_s,unix_s\n0,1800000000\n10,1800000001\n20,1800000002\n")
	for stamp, want := range map[time.Time]time.Duration{
		zero.Add(3 * time.Second): 3 * time.Second, host.Add(1500 * time.Millisecond): 15 * time.Second, host.Add(-time.Second): -time.Second,
	} {
		if got := r.Clock().At(stamp); got != want {
			t.Errorf("%v is at %v, want %v", stamp, got, want)
		}
	}
}
