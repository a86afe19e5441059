package route

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/base/exit"
)

func waypoint(lat, lon, height float64) flight.Waypoint {
	return flight.Waypoint{Point: geo.Point{Lat: lat, Lon: lon}, HeightM: height}
}

var triangle = []flight.Waypoint{waypoint(-35.36, 149.16, 100), waypoint(-35.35, 149.16, 120), waypoint(-35.35, 149.17, 120)}

const (
	waypointsFile = `QGC WPL 110
0	1	0	16	0	0	0	0	-35.363	149.165	584	1
1	0	3	22	15	0	0	0	-35.361	149.164	30	1
2	0	3	178	0	18	-1	0	0	0	0	1
3	0	3	16	0	0	0	nan	-35.36	149.16	100	1
4	0	0	16	0	0	0	0	-35.35	149.16	704	1
5	0	10	19	30	0	0	0	-35.35	149.17	0	1
6	0	3	177	3	-1	0	0	0	0	0	1
7	0	3	16	0	0	0	0	-35.362	149.165	40	1
8	0	3	21	0	0	0	0	-35.363	149.165	0	1
`
	planFile = `{"fileType": "Plan", "version": 1, "mission": {"cruiseSpeed": 18, "plannedHomePosition": [-35.363, 149.165, 584],
"items": [
{"type": "SimpleItem", "command": 22, "frame": 3, "doJumpId": 1, "params": [15, 0, 0, null, -35.361, 149.164, 30]},
{"type": "SimpleItem", "command": 16, "frame": 3, "doJumpId": 2, "params": [0, 0, 0, null], "coordinate": [-35.36, 149.16, 100]},
{"type": "ComplexItem", "complexItemType": "survey", "TransectStyleComplexItem": {"Items": [
 {"type": "SimpleItem", "command": 16, "frame": 0, "doJumpId": 3, "params": [0, 0, 0, null, -35.35, 149.16, 704]},
 {"type": "SimpleItem", "command": 206, "frame": 2, "doJumpId": 4, "params": [25, 0, 1, 0, 0, 0, 0]},
 {"type": "SimpleItem", "command": 16, "frame": 3, "doJumpId": 5, "params": [0, 0, 0, null, -35.35, 149.17, 120]}]}},
{"type": "ComplexItem", "complexItemType": "fwLandingPattern"}]}}
`
	listFile = "name,Latitude,Longitude,Height (m)\na,-35.36,149.16,100\nb,35.35 S,149.16,120\n\nc,-35.35,149.17,120\n"
)

func read(t *testing.T, text string) (flight.Route, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mission.txt")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Read(path, 0)
}

func TestEveryFormatReadsAlike(t *testing.T) {
	spreadsheet := strings.ReplaceAll(waypointsFile, ".", ",")
	for text, airspeed := range map[string]float64{waypointsFile: 18, spreadsheet: 18, planFile: 18, listFile: 0} {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, variant := range []string{
			text, wide, "\ufeff" + text, "\n" + text + "\n\n", strings.TrimSpace(text),
			strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), strings.ReplaceAll(text, "\t", "  "),
		} {
			got, err := read(t, variant)
			if diff := cmp.Diff(flight.Route{Waypoints: triangle, Airspeed: airspeed}, got); err != nil || diff != "" {
				t.Errorf("%.40q: %v\n%s", variant, err, diff)
			}
		}
	}
}

func TestCountedJumpsAreFlown(t *testing.T) {
	r, err := read(t, strings.Replace(waypointsFile, "177\t3\t-1", "177\t4\t2", 1))
	if err != nil || len(r.Waypoints) != 3+2*2+1 {
		t.Errorf("got %v, %v", r, err)
	}
}

func TestBadRoutesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		strings.Replace(waypointsFile, "704", "504", 1):                "item 4 is -80 m above the ground",
		strings.Replace(waypointsFile, "4\t0\t0", "4\t0\t1", 1):        "item 4 is in frame 1",
		strings.Replace(waypointsFile, "177\t3", "177\t30", 1):         "jumps to item 30",
		strings.Replace(waypointsFile, "177\t3\t-1", "177\t6\t1e9", 1): "its jumps make more than",
		strings.Replace(waypointsFile, "\t100\t1", "", 1):              "line 5 has 10 values",
		strings.Replace(planFile, "fwLanding", "StructureScan", 1):     "saved without waypoints",
		planFile[:200]:                             "not a QGroundControl plan",
		"lat,lon,height\n1,2,100\n":                "at least two waypoints",
		"lat,lon,height\n1,2,100\n1,-20,100\n":     "waypoint 2 is 2449 km from the first",
		"-35.36,149.16,100\n-35.35,149.16,120\n":   "want one with the columns lat, lon, height",
		"lat,lon,height\n149.16,-35.36,100\n1,2,3": "lat is 149.16",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) || exit.Of(err) != exit.Usage {
			t.Errorf("got %v, want a usage error with %q", err, want)
		}
	}
}

func TestDamagedFilesGiveARouteThatCanBeFlownOrAnError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 300 {
		text := []byte([]string{waypointsFile, planFile, listFile}[i%3])
		for range 1 + random.IntN(3) {
			text[random.IntN(len(text))] = "0123456789-.e\t\n,"[random.IntN(16)]
		}
		if r, err := read(t, string(text)); err == nil && Check(r) != nil || err != nil && exit.Of(err) != exit.Usage {
			t.Fatalf("%s\ngives %v, %v", text, r, err)
		}
	}
}

var origins = []geo.Point{{Lat: 50, Lon: 36}, {Lat: -17, Lon: 179.999}, {Lat: 89.99, Lon: -60}, {Lat: -78, Lon: 166}, {}}

func TestPlaneHoldsAnywhere(t *testing.T) {
	for _, origin := range origins {
		plane := Plane{origin}
		p := plane.Point(3000, 20_000)
		if north, east := plane.Local(p); math.Hypot(north-3000, east-20_000) > 0.001 {
			t.Errorf("%v: comes back as %g, %g", origin, north, east)
		}
		bearing := geo.Bearing(p, plane.Point(3001, 20_000))
		if got := plane.Convergence(p) / degree; math.Abs(math.Remainder(got-bearing, 360)) > 0.01 {
			t.Errorf("%v: the convergence is %g, want %g", origin, got, bearing)
		}
	}
}

func TestDistance(t *testing.T) {
	for _, origin := range origins {
		plane := Plane{origin}
		r := flight.Route{Waypoints: []flight.Waypoint{
			{Point: origin, HeightM: 100}, {Point: plane.Point(1000, 0), HeightM: 200}, {Point: plane.Point(1000, 1000), HeightM: 100},
		}}
		for _, c := range []struct {
			north, east, off, height float64
			turning                  bool
		}{
			{500, -30, 30, 150, false}, {140, 5, 5, 114, true}, {160, 5, 5, 116, false}, {890, 5, 5, 189, false},
			{910, 5, 5, 191, true}, {1030, -40, 50, 200, true}, {500, 500, 0, 100, false},
		} {
			off, turning, height := Distance(r, plane.Point(c.north, c.east))
			if math.Abs(off-c.off) > 0.01 || math.Abs(height-c.height) > 0.01 || turning != c.turning {
				t.Errorf("%v, %+v: got %g, %v, %g", origin, c, off, turning, height)
			}
		}
	}
}
