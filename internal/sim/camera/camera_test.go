package camera

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/test/testenv"
)

// above is level, 100 m over the middle of a tile that is 98 m wide.
var above = flight.State{Position: flight.TileAt(geo.Point{Lat: 50, Lon: 36}, 18).Centre(), AltM: 240}

func asPNG(img image.Image) []byte {
	var file bytes.Buffer
	testenv.Must(0, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, img))
	return file.Bytes()
}

func drawn(side int, shade func(x, y int) uint8) []byte {
	img := image.NewGray(image.Rect(0, 0, side, side))
	for i := range img.Pix {
		img.Pix[i] = shade(i%side, i/side)
	}
	return asPNG(img)
}

func painted(width, height int, c color.Color) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(img, img.Rect, image.NewUniform(c), image.Point{}, draw.Src)
	return img
}

// paved is ground that has one tile everywhere.
func paved(tile []byte) *Map {
	return NewMap(18, 140, func(context.Context, flight.TileID) ([]byte, error) { return tile, nil })
}

func take(t *testing.T, m Model, ground *Map, s flight.State, flaws flight.Flaws) picture {
	t.Helper()
	data, err := New(m, ground).Picture(t.Context(), s, flaws, 1)
	testenv.Check(t, err)
	if h := testenv.Must(ReadHeader(data)); h != (Header{m.Width, m.Height, m.Channels, true}) {
		t.Fatalf("%+v from %+v", h, m)
	}
	return testenv.Must(decode(data))
}

func (p plane) stats() (mean, deviation float64) {
	var sum, squares float64
	for y := range p.height {
		for _, v := range p.row(y) {
			sum, squares = sum+float64(v), squares+float64(v)*float64(v)
		}
	}
	n := float64(p.width * p.height)
	return sum / n, math.Sqrt(max(squares/n-sum*sum/n/n, 0))
}

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s is %.2f, want %g within %g", what, got, want, within)
	}
}

func TestAFineMapIsAveragedAndACoarseOneKeepsItsContrast(t *testing.T) {
	chequer := func(square int) *Map {
		return paved(drawn(256, func(x, y int) uint8 { return uint8(40 + 160*((x/square+y/square)%2)) }))
	}
	s, m := above, Pinhole(64, 48, 60)
	s.HeadingDeg, s.RollDeg = 17, 5
	fine, coarse := chequer(1), chequer(64)
	for _, height := range []float64{60, 77, 100, 160, 400} { // 2.8 to 19 texels a pixel
		s.AltM = 140 + height
		mean, deviation := take(t, m, fine, s, flight.Flaws{})[0].stats()
		near(t, "the mean of a fine pattern", mean, 120, 2)
		near(t, "what aliasing leaves of its 80 levels", deviation, 0, 6)
	}
	_, deviation := take(t, Default(), coarse, above, flight.Flaws{})[0].stats()
	near(t, "the contrast of a coarse pattern", deviation, 80, 3)
}

func TestColoursSkyAndTheEdgeOfTheMap(t *testing.T) {
	red, below := asPNG(painted(256, 256, color.RGBA{200, 40, 30, 255})), flight.TileAt(above.Position, 18)
	island := NewMap(18, 140, func(_ context.Context, id flight.TileID) ([]byte, error) {
		if id != below {
			return nil, nil
		}
		return red, nil
	})
	m := Default()
	m.Channels = 3
	wantColour := func(what string, p picture, x, y int, want [3]uint8) {
		for channel := range p {
			near(t, what, float64(p[channel].row(y >> min(channel, 1))[x>>min(channel, 1)]), float64(want[channel]), 2)
		}
	}
	p := take(t, m, island, above, flight.Flaws{})
	y, cb, cr := color.RGBToYCbCr(200, 40, 30)
	wantColour("the tile", p, 160, 120, [3]uint8{y, cb, cr})
	wantColour("beyond the map", p, 4, 120, offMap)

	m.Mount.Pitch = 75
	p = take(t, m, paved(red), above, flight.Flaws{})
	wantColour("the ground ahead", p, 160, 230, [3]uint8{y, cb, cr})
	wantColour("the sky", p, 160, 10, skyColour)
}

func TestWhyThereIsNoPicture(t *testing.T) {
	broken := errors.New("broken")
	failing := NewMap(18, 140, func(context.Context, flight.TileID) ([]byte, error) { return nil, broken })
	grounded, lost := above, above
	grounded.AltM, lost.RollDeg = 140, math.NaN()
	picture := func(ground *Map, s flight.State) error {
		_, err := New(Default(), ground).Picture(t.Context(), s, flight.Flaws{}, 0)
		return err
	}
	for want, err := range map[error]error{ErrOffMap: picture(paved(nil), above), ErrGrounded: picture(paved(nil), grounded), broken: picture(failing, above)} {
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	testenv.WantError(t, picture(paved([]byte("<html>")), above), "tile 18/157286/", "not a JPEG or PNG")
	testenv.WantError(t, picture(paved(nil), lost), "NaN")
}

func TestAnyPoseAndLensGivesAPicture(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	within := func(limit float64) float64 { return limit * (2*random.Float64() - 1) }
	ground := paved(drawn(8, func(x, _ int) uint8 { return uint8(30 * x) }))
	for range 150 {
		m := Pinhole(MinSide+random.IntN(60), MinSide+random.IntN(60), 82+within(77))
		m.Channels, m.Mount, m.Distortion = 1+2*random.IntN(2), Mount{within(180), within(180), within(360), false}, []float64{within(1), within(1), within(0.1), within(0.1)}
		s := flight.State{Position: geo.Point{Lat: within(70), Lon: within(180)}, AltM: 140 + math.Pow(10, within(2)), Rates: [3]float64{within(3)}}
		take(t, m, ground, s, flight.Flaws{MotionBlur: time.Duration(random.IntN(2)) * 20 * time.Millisecond, Blur: within(3), Cloud: within(1)})
	}
}

func TestTheMapKeepsABoundedNumberOfTilesAndLoadsEachOnce(t *testing.T) {
	tile, loads := drawn(64, func(x, y int) uint8 { return uint8(x * y) }), map[flight.TileID]int{}
	ground := NewMap(18, 140, func(_ context.Context, id flight.TileID) ([]byte, error) {
		loads[id]++
		return tile, nil
	})
	ground.maxSize = 200_000
	s := above
	for range 200 {
		s.Position = geo.Offset(s.Position, 80, 40)
		take(t, Pinhole(32, 24, 60), ground, s, flight.Flaws{})
	}
	var kept int
	for _, element := range ground.kept {
		kept += element.Value.(*keptTile).size()
	}
	if len(loads) < 150 || kept > ground.maxSize {
		t.Errorf("after %d tiles it keeps %d bytes, want at most %d", len(loads), kept, ground.maxSize)
	}
	for id, count := range loads {
		if count > 1 {
			t.Errorf("%v was loaded %d times on a straight flight", id, count)
		}
	}
}

func TestPicturesTakenAtOnceAreTheSame(t *testing.T) {
	ground := paved(drawn(64, func(x, y int) uint8 { return uint8(x * y) }))
	ground.maxSize = 10_000
	c, pictures := New(Pinhole(64, 48, 60), ground), make([][]byte, 6)
	var all sync.WaitGroup
	for i := range pictures {
		all.Go(func() {
			pictures[i] = testenv.Must(c.Picture(t.Context(), above, flight.Flaws{Noise: 3, Cloud: 0.2}, uint64(i/3)))
		})
	}
	all.Wait()
	if distinct := len(slices.CompactFunc(pictures, bytes.Equal)); distinct != 2 {
		t.Errorf("two seeds gave %d pictures", distinct)
	}
}

// edgeWidth is the standard deviation, in pixels, of the blur of a step from dark to bright in a row.
func edgeWidth(row []uint8) float64 {
	var sum, first, second float64
	for x := 1; x < len(row); x++ {
		rise := float64(row[x]) - float64(row[x-1])
		sum, first, second = sum+rise, first+rise*float64(x), second+rise*float64(x*x)
	}
	return math.Sqrt(max(second/sum-first*first/sum/sum, 0))
}

func TestFlawsHaveTheirStatedSize(t *testing.T) {
	m := Pinhole(160, 120, 32.2) // with the default camera's focal length
	grey, step := drawn(256, func(int, int) uint8 { return 100 }), drawn(256, func(x, _ int) uint8 { return uint8(50 + x/128*100) })
	rendered := func(tile []byte, flaws flight.Flaws) plane { return take(t, m, paved(tile), above, flaws)[0] }
	recorded := func(tile []byte, flaws flight.Flaws) plane {
		return testenv.Must(decode(testenv.Must(m.Develop(tile, flaws, 1))))[0]
	}
	for kind, of := range map[string]func([]byte, flight.Flaws) plane{"rendered ": rendered, "recorded ": recorded} {
		mean, deviation := of(grey, flight.Flaws{Noise: 12}).stats()
		near(t, kind+"noise", deviation, 12, 1.2)
		near(t, kind+"mean with noise", mean, 100, 0.5)
		mean, _ = of(grey, flight.Flaws{Exposure: -2}).stats()
		near(t, kind+"light two stops down", math.Pow(mean/100, 2.2), 0.25, 0.02)
		_, deviation = of(step, flight.Flaws{Haze: 0.7}).stats()
		near(t, kind+"contrast in haze", deviation, 15, 0.7)
		blurred := of(step, flight.Flaws{Blur: 4})
		near(t, kind+"blur", edgeWidth(blurred.row(60)[64:96]), 4, 0.4)
		for _, share := range []float64{0.1, 0.6, 1} {
			clouded := of(grey, flight.Flaws{Cloud: share}).pix
			covered := len(slices.DeleteFunc(slices.Clone(clouded), func(v uint8) bool { return v < 166 }))
			near(t, kind+"cloud cover", float64(covered)/float64(len(clouded)), share, 0.03)
		}
	}

	// Each smears the picture over 11 pixels, whose standard deviation is 3.2, but flying along the edge does not.
	for _, c := range []struct {
		velocity, rates [3]float64
		want, within    float64
	}{{[3]float64{0, 40, 0}, [3]float64{}, 3.2, 0.4}, {[3]float64{}, [3]float64{0.4, 0, 0}, 3.2, 0.4}, {[3]float64{40, 0, 0}, [3]float64{}, 0, 1.2}} {
		s := above
		s.Velocity, s.Rates = c.velocity, c.rates
		smeared := take(t, m, paved(step), s, flight.Flaws{MotionBlur: 100 * time.Millisecond})[0]
		near(t, "motion blur", edgeWidth(smeared.row(60)[64:96]), c.want, c.within)
	}
}

func TestDevelopMakesAnyPictureTheCameras(t *testing.T) {
	// White at both ends of a picture that is too wide.
	wide := painted(300, 120, color.White)
	draw.Draw(wide, image.Rect(70, 0, 230, 120), image.NewUniform(color.RGBA{0, 0, 200, 255}), image.Point{}, draw.Src)
	for _, channels := range []int{1, 3} {
		m := Pinhole(81, 61, 60)
		m.Channels = channels
		data := testenv.Must(m.Develop(asPNG(wide), flight.Flaws{}, 0))
		y, cb, cr := color.RGBToYCbCr(0, 0, 200)
		for channel, p := range testenv.Must(decode(data)) {
			mean, _ := p.stats()
			near(t, "the cropped picture", mean, float64([]uint8{y, cb, cr}[channel]), 1.5)
		}
		for _, data := range [][]byte{data, m.Black(), testenv.Must(m.Develop(drawn(1, func(int, int) uint8 { return 9 }), flight.Flaws{}, 0))} {
			if h := testenv.Must(ReadHeader(data)); h != (Header{81, 61, channels, true}) {
				t.Errorf("%+v with %d channels", h, channels)
			}
		}
		if again := testenv.Must(m.Develop(data, flight.Flaws{Dropped: 0.5}, 0)); &again[0] != &data[0] {
			t.Error("a JPEG that fits was encoded again")
		}
		_, err := m.Develop(data[:len(data)-40], flight.Flaws{Noise: 1}, 0)
		testenv.WantError(t, err, "a damaged picture")
	}
}
