package camera

import (
	"bytes"
	"context"
	"encoding/json"
	"image"
	"math"
	"math/rand/v2"
	"os/exec"
	"testing"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/test/exampletest"
	"tierloop/internal/test/testenv"
)

// dotted is a camera over black ground with white dots.
type dotted struct {
	Camera     Model
	State      flight.State
	GroundAltM float64
	Points     []geo.Point
	zoom       int
}

func randomView(n int) dotted {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	within := func(limit float64) float64 { return limit * (2*random.Float64() - 1) }
	m := Pinhole(320, 240, 60+within(12))
	if n%8 == 7 {
		m = Pinhole(881, 721, 60)
	}
	m.Fy, m.Cx, m.Cy, m.Channels = m.Fy*(1+within(0.03)), m.Cx+within(10), m.Cy+within(10), 1+2*random.IntN(2)
	m.Distortion = []float64{
		within(0.15), within(0.02), within(0.005), within(0.005), within(0.005), within(0.03), within(0.01), within(0.003),
		within(0.004), within(0.002), within(0.004), within(0.002),
	}[:[]int{0, 4, 5, 8, 12}[n%5]]
	m.Mount = Mount{within(15), within(25), within(180), n%3 == 0}

	v := dotted{Camera: m, GroundAltM: 2000 + within(2400), zoom: 18}
	at := geo.Point{Lat: within(70), Lon: within(180)}
	switch n % 4 {
	case 1:
		at.Lon = math.Remainder(180+within(1e-4), 360)
	case 2:
		at.Lat = within(1e-4)
	}
	// At this height, a pixel is about a texel.
	height := m.Fx * 0.6 * math.Cos(at.Lat*degree) * (1 + within(0.3))
	v.State = flight.State{Position: at, AltM: v.GroundAltM + height, RollDeg: within(25), PitchDeg: within(10), HeadingDeg: 180 + within(180)}
	const apartPx = 60
	for north := -1.2; north <= 1.2; north += apartPx / m.Fx {
		for east := -1.2; east <= 1.2; east += apartPx / m.Fx {
			v.Points = append(v.Points, geo.Offset(at, math.Atan2(east, north)/degree, height*math.Hypot(north, east)))
		}
	}
	return v
}

func (v dotted) tile(_ context.Context, id flight.TileID) ([]byte, error) {
	img, side := image.NewGray(image.Rect(0, 0, 256, 256)), math.Ldexp(1, id.Zoom)
	for _, p := range v.Points {
		x := 256 * math.Remainder((p.Lon+180)/360*side-float64(id.X), side)
		y := 256 * ((1-math.Asinh(math.Tan(p.Lat*degree))/math.Pi)/2*side - float64(id.Y))
		for row := max(int(y)-9, 0); row < min(int(y)+9, 256); row++ {
			for column := max(int(x)-9, 0); column < min(int(x)+9, 256); column++ {
				away := math.Hypot(float64(column)+0.5-x, float64(row)+0.5-y)
				img.Pix[row*256+column] = uint8(255 * math.Exp(-away*away/12))
			}
		}
	}
	return asPNG(img), nil
}

func TestGroundPointsLandWhereOpenCVPutsThem(t *testing.T) {
	exampletest.NeedModules(t, "cv2")
	views := make([]dotted, 20)
	if testenv.Full() {
		views = make([]dotted, 240)
	}
	for n := range views {
		views[n] = randomView(n)
	}
	cmd := exec.Command(exampletest.Python, "testdata/project.py")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(testenv.Must(json.Marshal(views))), t.Output()
	var pixels [][][2]float64
	testenv.Check(t, json.Unmarshal(testenv.Must(cmd.Output()), &pixels))

	var worst float64
	var count int
	for n, v := range views {
		seen := take(t, v.Camera, NewMap(v.zoom, v.GroundAltM, v.tile), v.State, flight.Flaws{})[0]
		before := count
		for _, want := range pixels[n] {
			const reach = 11
			left, top := int(want[0])-reach, int(want[1])-reach
			if left < 0 || top < 0 || left+2*reach >= seen.width || top+2*reach >= seen.height {
				continue
			}
			var sum, sumX, sumY float64
			for y := top; y <= top+2*reach; y++ {
				for x := left; x <= left+2*reach; x++ {
					weight := max(float64(seen.row(y)[x])-8, 0) // JPEG's ringing is darker than that
					sum, sumX, sumY = sum+weight, sumX+weight*float64(x), sumY+weight*float64(y)
				}
			}
			miss := math.Hypot(sumX/sum-want[0], sumY/sum-want[1])
			if worst, count = max(worst, miss), count+1; !(miss < 0.5) {
				t.Fatalf("view %d: the point at %.2f is %.2f pixels off\n%+v\n%+v", n, want, miss, v.Camera, v.State)
			}
		}
		if count-before < 4 {
			t.Errorf("view %d has only %d points", n, count-before)
		}
	}
	t.Logf("%d points in %d views: at most %.2f pixels off", count, len(views), worst)
}
