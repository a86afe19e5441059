package flight_test

import (
	"bytes"
	"fmt"
	"image/jpeg"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

var start = geo.Point{Lat: 50, Lon: 179.99} // the flight crosses the antimeridian

// eastward flies at 20 m/s, with rows at 10 Hz and frames at 3 Hz.
func eastward(seconds int) flight.Flight {
	f := flight.Flight{Length: time.Duration(seconds) * time.Second}
	for i := range 10 * seconds {
		f.Rows = append(f.Rows, flight.Row{At: time.Duration(i) * time.Second / 10, BootMS: float64(100 * i), Position: geo.Offset(start, 90, float64(2*i))})
	}
	for i := range 3 * seconds {
		f.Frames = append(f.Frames, flight.Frame{At: time.Duration(i) * time.Second / 3, Path: fmt.Sprint(i)})
	}
	return f
}

func tilesAlong(f flight.Flight) (tiles []flight.Tile) {
	for _, row := range f.Rows {
		id := flight.TileAt(row.Position, 18)
		tiles = append(tiles, flight.Tile{TileID: id, Path: fmt.Sprint(id)})
	}
	return slices.Compact(tiles)
}

func TestTruthIsInterpolated(t *testing.T) {
	f := eastward(60)
	for at := -time.Second; at < 61*time.Second; at += 37 * time.Millisecond {
		want := geo.Offset(start, 90, 20*min(max(at.Seconds(), 0), 59.9))
		if miss := geo.Distance(f.Truth(at), want); !(miss < 0.001) {
			t.Fatalf("at %v: %g m off", at, miss)
		}
	}
}

func TestRepeatAndSlice(t *testing.T) {
	f := eastward(10)
	long := f.Repeat(25 * time.Second)
	if len(long.Rows) != 250 || len(long.Frames) != 75 || !slices.Equal(long.Seams, []time.Duration{10 * time.Second, 20 * time.Second}) || long.Rows[249].BootMS != 24900 {
		t.Fatalf("%d rows, %d frames, seams %v, last %+v", len(long.Rows), len(long.Frames), long.Seams, long.Rows[len(long.Rows)-1])
	}
	if got := long.Truth(9950 * time.Millisecond); got != f.Rows[99].Position {
		t.Errorf("just before a seam the truth is %v, want the last row's", got)
	}
	part := long.Slice(8*time.Second, 12*time.Second)
	if part.Length != 4*time.Second || part.Rows[0].At != 0 || part.Frames[0].Path != "24" || part.Truth(2*time.Second) != f.Rows[0].Position || part.Seams[0] != 2*time.Second {
		t.Errorf("%+v", part)
	}
	if !reflect.DeepEqual(f.Cut(time.Hour), f) {
		t.Error("Cut made the flight longer")
	}
}

func TestTileAtMatchesTheWebMap(t *testing.T) {
	// At zoom 2 the squares' edges are at 0 and ±90 degrees of longitude, and 0 and ±66.513 of latitude.
	for p, want := range map[geo.Point]flight.TileID{
		{Lat: 66.51, Lon: 89.9}: {Zoom: 2, X: 2, Y: 1}, {Lat: 66.52, Lon: 90.1}: {Zoom: 2, X: 3, Y: 0}, {Lat: -0.1, Lon: -0.1}: {Zoom: 2, X: 1, Y: 2},
		{Lat: 90, Lon: 180}: {Zoom: 2, X: 3, Y: 0}, {Lat: -90, Lon: -180}: {Zoom: 2, X: 0, Y: 3},
	} {
		if got := flight.TileAt(p, 2); got != want || !got.Contains(got.Centre()) {
			t.Errorf("%v is in %v, want %v", p, got, want)
		}
	}
}

func TestOutliers(t *testing.T) {
	f := eastward(100)
	tiles := tilesAlong(f)
	for every, count := range map[int]int{flight.Light: 3, flight.Medium: 30, flight.Heavy: 100} {
		got, replaced, err := f.WithOutliers(tiles, flight.Outliers{Every: every})
		if err != nil || len(replaced) != count {
			t.Fatalf("1 in %d: %d outliers, want %d: %v", every, len(replaced), count, err)
		}
		for i, frame := range got.Frames {
			if (i+1)%every != 0 {
				if !reflect.DeepEqual(frame, f.Frames[i]) {
					t.Fatalf("frame %d changed: %+v", i, frame)
				}
				continue
			}
			r := replaced[i/every]
			if away := geo.Distance(r.Tile.Centre(), f.Truth(frame.At)); away < 350 || away != r.OffsetM || r.Frame != i || frame.Path != r.Tile.Path || frame.Kind != flight.Outlier {
				t.Fatalf("frame %d is %+v, %g m away, listed as %+v", i, frame, away, r)
			}
		}
	}
}

func TestSpoofedBlackouts(t *testing.T) {
	f := eastward(60)
	for seed := range uint64(30) {
		length := []time.Duration{5, 15, 35}[seed%3] * time.Second
		got, w, err := f.WithBlackout(flight.Blackout{Start: time.Duration(seed) * 370 * time.Millisecond, Length: length, Spoof: true, Seed: seed})
		if err != nil || w.End-w.Start != length || w.First == 0 {
			t.Fatalf("%+v: %v", w, err)
		}
		for i, frame := range got.Frames {
			if dark := frame.Kind == flight.Black; dark != w.Contains(frame.At) || dark != (w.First <= i && i <= w.Last) {
				t.Fatalf("frame %d is %q, and the window is %+v", i, frame.Kind, w)
			}
		}
		spoofed := slices.DeleteFunc(got.Rows, func(row flight.Row) bool { return row.Spoof == nil })
		if last := spoofed[len(spoofed)-1]; (spoofed[0].At-w.Start).Abs() > 40*time.Millisecond || last.At >= w.End || last.At < w.End-100*time.Millisecond {
			t.Fatalf("spoofed from %v to %v in %+v", spoofed[0].At, last.At, w)
		}
		previous := spoofed[0].Position
		for _, row := range spoofed {
			fix := row.Spoof
			step := geo.Distance(previous, fix.Position)
			if step < 200 || step > 500 || geo.Distance(row.Position, fix.Position) < 200 || fix.Type < 3 || fix.Type > 4 || fix.HDOP < 0.5 || fix.HDOP > 2.5 {
				t.Fatalf("at %v: %+v, %g m from the one before", row.At, fix, step)
			}
			previous = fix.Position
		}
	}
}

func TestABlackFrameIsBlack(t *testing.T) {
	got, w, _ := eastward(5).WithBlackout(flight.Blackout{Length: time.Second})
	img, err := jpeg.Decode(bytes.NewReader(got.Frames[w.First].Data))
	if err != nil {
		t.Fatal(err)
	}
	if r, _, _, _ := img.At(100, 100).RGBA(); r != 0 || img.Bounds().Dx() != 256 || slices.ContainsFunc(got.Rows, func(row flight.Row) bool { return row.Spoof != nil }) {
		t.Errorf("shade %d in %v, or a spoof that nobody asked for", r, img.Bounds())
	}
}

func TestSegments(t *testing.T) {
	for _, s := range []flight.Segments{{Length: 12 * time.Second, MinGap: 30 * time.Second}, {Length: time.Second, MinGap: 1500 * time.Millisecond}} {
		f := eastward(200).Cut(s.FlightLength())
		_, windows, err := f.WithSegments(s)
		if err != nil || len(windows) != 3 || 4*3*s.Length > f.Length {
			t.Fatalf("%+v in %v: %v", windows, f.Length, err)
		}
		var end time.Duration
		for _, w := range windows {
			if w.Start-end < s.MinGap || w.End-w.Start != s.Length {
				t.Errorf("%+v gave %+v", s, windows)
			}
			end = w.End
		}
	}
}

func TestInjectorsAreSeededAndLeaveTheirSourceAlone(t *testing.T) {
	f := eastward(160)
	inject := func(seed uint64) []any {
		a, _, _ := f.WithOutliers(tilesAlong(f), flight.Outliers{Seed: seed})
		b, _, _ := f.WithBlackout(flight.Blackout{Length: time.Second, Spoof: true, Seed: seed})
		_, _, _ = f.WithSegments(flight.Segments{})
		return []any{a, b, flight.BadImages(seed)}
	}
	first, again, other := inject(1), inject(1), inject(2)
	for i := range first {
		if !reflect.DeepEqual(first[i], again[i]) || reflect.DeepEqual(first[i], other[i]) {
			t.Errorf("injector %d does not follow its seed", i)
		}
	}
	if !reflect.DeepEqual(f, eastward(160)) {
		t.Error("the source changed")
	}
}

func TestAnInjectionThatDoesNotFitIsRefused(t *testing.T) {
	f := eastward(10)
	_, _, near := f.WithOutliers(tilesAlong(f), flight.Outliers{})
	_, _, few := f.WithOutliers(nil, flight.Outliers{Every: flight.Light})
	_, _, long := f.WithBlackout(flight.Blackout{Start: 6 * time.Second, Length: 5 * time.Second})
	_, _, crowded := f.WithSegments(flight.Segments{})
	for want, err := range map[string]error{"is 350 m from": near, "too few frames": few, "no frame after it": long, "need a flight of 2m36s": crowded} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBadImagesDoNotDecode(t *testing.T) {
	for _, image := range flight.BadImages(0) {
		magic := map[bool]string{false: "\xff\xd8", true: "\x00\x00\x00\x0cjP  "}[strings.HasSuffix(image.Name, ".jp2")]
		if _, err := jpeg.Decode(bytes.NewReader(image.Data)); err == nil || !bytes.HasPrefix(image.Data, []byte(magic)) {
			t.Errorf("%s starts %.8q and decodes with %v", image.Name, image.Data, err)
		}
	}
}
