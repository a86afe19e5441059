package importer_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/data/fixture"
	"tierloop/internal/data/importer"
	"tierloop/internal/test/testenv"
)

func app1(content []byte) []byte {
	return append(binary.BigEndian.AppendUint16([]byte{0xFF, 0xE1}, uint16(2+len(content))), content...)
}

// exif has a GPS block with a position and an altitude.
func exif(order binary.AppendByteOrder, p geo.Point, altM float64) []byte {
	tiff := order.AppendUint32(order.AppendUint16([]byte(map[bool]string{true: "MM", false: "II"}[order == binary.BigEndian]), 42), 8)
	entry := func(tag, kind uint16, count uint32, value []byte) {
		tiff = append(order.AppendUint32(order.AppendUint16(order.AppendUint16(tiff, tag), kind), count), value...)
	}
	sign := func(value float64, letters string) []byte {
		return []byte{letters[map[bool]int{true: 1}[value < 0]], 0, 0, 0}
	}
	const gps, data = 26, 26 + 2 + 6*12 + 4
	tiff = order.AppendUint16(tiff, 1)
	entry(0x8825, 4, 1, order.AppendUint32(nil, gps))
	tiff = order.AppendUint16(order.AppendUint32(tiff, 0), 6)
	entry(1, 2, 2, sign(p.Lat, "NS"))
	entry(2, 5, 3, order.AppendUint32(nil, data))
	entry(3, 2, 2, sign(p.Lon, "EW"))
	entry(4, 5, 3, order.AppendUint32(nil, data+24))
	entry(5, 1, 1, sign(altM, "\x00\x01"))
	entry(6, 5, 1, order.AppendUint32(nil, data+48))
	tiff = order.AppendUint32(tiff, 0)
	for _, value := range []float64{math.Trunc(p.Lat), 0, 3600 * math.Mod(p.Lat, 1), math.Trunc(p.Lon), 0, 3600 * math.Mod(p.Lon, 1), altM} {
		tiff = order.AppendUint32(order.AppendUint32(tiff, uint32(math.Round(1e5*math.Abs(value)))), 1e5)
	}
	return app1(append([]byte("Exif\x00\x00"), tiff...))
}

func xmp(attributes, elements string) []byte {
	return app1(fmt.Appendf(nil, "http://ns.adobe.com/xap/1.0/\x00<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>"+
		"<rdf:Description xmlns:m='http://maker.example/' %s>%s</rdf:Description></rdf:RDF></x:xmpmeta>", attributes, elements))
}

func photograph(width, height int, segments ...[]byte) []byte {
	plain := asJPEG(image.NewGray(image.Rect(0, 0, width, height)))
	return slices.Concat(plain[:2], slices.Concat(segments...), plain[2:])
}

func importStills(t *testing.T, files map[string][]byte, o importer.StillsOptions) (stills []flight.Still, said string, err error) {
	t.Helper()
	source := t.TempDir()
	for name, content := range files {
		write(t, filepath.Join(source, name), content)
	}
	dir, said, err := imported(t, func(out importer.Output) error { return importer.Stills(t.Context(), source, out, o) })
	if err != nil {
		return nil, said, err
	}
	return testenv.Must((&fixture.Source{DataDir: dir}).Stills(t.Context())), said, nil
}

func TestEXIFPositionsAnywhereOnEarth(t *testing.T) {
	t.Parallel()
	random, files, want := rand.New(rand.NewPCG(1, 0)), map[string][]byte{}, map[string]flight.Row{}
	for i := range 40 {
		name, row := fmt.Sprint(i, ".JPG"), flight.Row{Position: geo.Point{Lat: 180*random.Float64() - 90, Lon: 360*random.Float64() - 180}, AltM: 600*random.Float64() - 300}
		files[name], want[name] = photograph(32, 24, exif([]binary.AppendByteOrder{binary.BigEndian, binary.LittleEndian}[i%2], row.Position, row.AltM)), row
	}
	stills, said, err := importStills(t, files, importer.StillsOptions{GroundAltM: new(-400.0)})
	testenv.Check(t, err)
	wantSaid(t, said, "40 stills of 32x24", "taken as level: 0.JPG, 1.JPG, 2.JPG, 3.JPG, 4.JPG and 35 more")
	for _, s := range stills {
		if row := want[s.Name]; geo.Distance(s.Position, row.Position) > 0.02 || math.Abs(s.Pose.AltM-row.AltM) > 1e-4 || math.Abs(s.Pose.RelativeAltM-400-row.AltM) > 1e-4 {
			t.Errorf("%+v with %+v, want %+v", s, s.Pose, row)
		}
	}
}

func TestEachMakersAttitude(t *testing.T) {
	t.Parallel()
	gps := exif(binary.BigEndian, geo.Point{Lat: -33.5, Lon: 151.25}, 300)
	for name, c := range map[string]struct {
		xmp  []byte
		want [5]float64 // altitude, height, roll, pitch and heading
	}{
		"senseFly":  {xmp("", "<m:AltitudeAMSL>320</m:AltitudeAMSL><m:Height>72</m:Height><m:RollAngle>-2</m:RollAngle><m:PitchAngle>10</m:PitchAngle><m:Heading>55</m:Heading>"), [5]float64{320, 72, -2, 10, 55}},
		"Pix4D":     {xmp(`m:AboveGroundAltitude="1201/10" m:Roll="3" m:Pitch="-4" m:Yaw="-90"`, ""), [5]float64{300, 120.1, 3, -4, 270}},
		"DJI":       {xmp(`m:RelativeAltitude="+80.5" m:GimbalRollDegree="+0.0" m:GimbalPitchDegree="-70.0" m:GimbalYawDegree="-30.0" m:FlightYawDegree="+5"`, ""), [5]float64{300, 80.5, 0, 20, 330}},
		"DJI, over": {xmp(`m:RelativeAltitude="+80.5" m:GimbalRollDegree="+180.0" m:GimbalPitchDegree="-90.0" m:GimbalYawDegree="-30.0"`, ""), [5]float64{300, 80.5, 0, 0, 150}},
	} {
		stills, _, err := importStills(t, map[string][]byte{"a.jpg": photograph(32, 24, gps, c.xmp)}, importer.StillsOptions{})
		testenv.Check(t, err)
		if p := stills[0].Pose; [5]float64{p.AltM, p.RelativeAltM, p.RollDeg, p.PitchDeg, p.HeadingDeg} != c.want {
			t.Errorf("%s: %+v, want %v", name, p, c.want)
		}
	}
}

func TestStillsKeepTheirPixelsAndLoseTheirPosition(t *testing.T) {
	t.Parallel()
	gps := exif(binary.BigEndian, geo.Point{Lat: 1, Lon: 2}, 300)
	files := map[string][]byte{
		"a/1.jpg": append(photograph(32, 24, gps), photograph(8, 8, gps)...), "b/1.jpg": photograph(32, 24, gps), "b/2.jpg": photograph(64, 48, gps),
		"mosaic.jpg": photograph(9, 9), "notes.txt": nil, "a/._1.jpg": nil,
	}
	stills, said, err := importStills(t, files, importer.StillsOptions{})
	testenv.Check(t, err)
	wantSaid(t, said, "not JPEG files: notes.txt", "without a position: mosaic.jpg", "3 stills of 32x24 (1 scaled", "give --ground-alt")
	if stills[0].Name != "2.jpg" || stills[1].Name != "a-1.jpg" || decoded(stills[0].Path).Bounds().Dx() != 32 ||
		!bytes.Equal(testenv.Must(os.ReadFile(stills[1].Path)), photograph(32, 24)) {
		t.Errorf("%+v", stills)
	}
	for want, content := range map[string][]byte{"one camera": photograph(24, 32, gps), "cut short": photograph(32, 24, gps)[:len(files["b/1.jpg"])-3], "invalid JPEG": []byte("text")} {
		files["c.jpg"] = content
		_, _, err := importStills(t, files, importer.StillsOptions{})
		testenv.WantError(t, err, "c.jpg", want)
	}
}

func TestDamagedMetadataGivesAnErrorOrAReadableFolder(t *testing.T) {
	t.Parallel()
	metadata := slices.Concat(exif(binary.BigEndian, geo.Point{Lat: 1, Lon: 2}, 300), xmp(`m:Height="70" m:Roll="3" m:Pitch="-4" m:Yaw="-90"`, ""))
	for seed := range uint64(200) {
		damaged, random := slices.Clone(metadata), rand.New(rand.NewPCG(seed, 0))
		for range 1 + random.IntN(3) {
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		}
		if stills, _, err := importStills(t, map[string][]byte{"a.jpg": photograph(32, 24, damaged)}, importer.StillsOptions{}); err == nil && len(stills) != 1 {
			t.Errorf("seed %d: %+v", seed, stills)
		}
	}
}
