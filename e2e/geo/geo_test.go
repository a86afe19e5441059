package geo_test

import (
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/gocarina/gocsv"

	"tierloop/e2e/geo"
)

const tolerance = 1e-5 // metres; the requirement is a millimetre

type reference struct {
	Category string  `csv:"category"`
	Lat1     float64 `csv:"lat1"`
	Lon1     float64 `csv:"lon1"`
	Lat2     float64 `csv:"lat2"`
	Lon2     float64 `csv:"lon2"`
	Azimuth  float64 `csv:"azi1_deg"`
	Metres   float64 `csv:"s12_m"`
	Unique   int     `csv:"azimuth_unique"`
}

func references(t *testing.T, name string, want int) []reference {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	var cases []reference
	if err := gocsv.UnmarshalBytes(data, &cases); err != nil || len(cases) != want {
		t.Fatalf("%d cases, want %d: %v", len(cases), want, err)
	}
	return cases
}

// chord measures a small miss without the code under test.
func chord(a, b geo.Point) float64 {
	unit := func(p geo.Point) (x, y, z float64) {
		sinLat, cosLat := math.Sincos(p.Lat * math.Pi / 180)
		sinLon, cosLon := math.Sincos(p.Lon * math.Pi / 180)
		return cosLat * cosLon, cosLat * sinLon, sinLat
	}
	ax, ay, az := unit(a)
	bx, by, bz := unit(b)
	return 6.4e6 * math.Hypot(math.Hypot(ax-bx, ay-by), az-bz)
}

func TestDistanceAndBearingMatchGeographicLib(t *testing.T) {
	for i, c := range references(t, "inverse.csv", 300) {
		a, b := geo.Point{Lat: c.Lat1, Lon: c.Lon1}, geo.Point{Lat: c.Lat2, Lon: c.Lon2}
		if got := geo.Distance(a, b); !(math.Abs(got-c.Metres) < tolerance) {
			t.Errorf("line %d (%s): %.9f m, want %.9f", i+2, c.Category, got, c.Metres)
		}
		got := geo.Bearing(a, b)
		sideways := math.Abs(math.Remainder(got-c.Azimuth, 360)) * math.Pi / 180 * c.Metres
		if got < 0 || got >= 360 || c.Unique == 1 && !(sideways < 1e-3) {
			t.Errorf("line %d (%s): bearing %.12f, want %.12f", i+2, c.Category, got, c.Azimuth)
		}
	}
}

func TestOffsetMatchesGeographicLib(t *testing.T) {
	for i, c := range references(t, "direct.csv", 100) {
		got := geo.Offset(geo.Point{Lat: c.Lat1, Lon: c.Lon1}, c.Azimuth, c.Metres)
		if miss := chord(got, geo.Point{Lat: c.Lat2, Lon: c.Lon2}); !(miss < tolerance) || !got.Valid() {
			t.Errorf("line %d (%s): %v is %g m off", i+2, c.Category, got, miss)
		}
	}
}

func TestOffsetUndoesDistanceAndBearing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	nudge := func() float64 { return float64(r.IntN(3)-1) * math.Pow(10, -16*r.Float64()) }
	latitude := func() float64 { return []float64{0, 90, -90, 180*r.Float64() - 90}[r.IntN(4)] + nudge() }
	for range 50000 {
		a := geo.Point{Lat: latitude(), Lon: 360*r.Float64() - 180}
		b := []geo.Point{
			{Lat: a.Lat + nudge(), Lon: a.Lon + nudge()},
			{Lat: nudge() - a.Lat, Lon: math.Remainder(a.Lon+180+nudge(), 360)},
			{Lat: latitude(), Lon: 360*r.Float64() - 180},
		}[r.IntN(3)]
		if !a.Valid() || !b.Valid() {
			continue
		}
		metres := geo.Distance(a, b)
		miss := chord(geo.Offset(a, geo.Bearing(a, b), metres), b)
		if !(miss < tolerance) || metres > 20003931.46 || math.Abs(metres-geo.Distance(b, a)) > tolerance {
			t.Fatalf("%#v to %#v: %.9f m, back %.9f m, missed by %g m", a, b, metres, geo.Distance(b, a), miss)
		}
	}
}

func TestAnImpossiblePositionIsNeverNear(t *testing.T) {
	for _, p := range []geo.Point{{Lat: 91}, {Lon: 360}, {Lat: math.NaN()}, {Lon: math.Inf(1)}} {
		if d := geo.Distance(p, p); !math.IsNaN(d) {
			t.Errorf("%v: %g m from itself, want NaN", p, d)
		}
	}
}
