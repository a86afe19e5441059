package importer_test

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/data/fixture"
	"tierloop/internal/data/importer"
	"tierloop/internal/data/tilecache"
	"tierloop/internal/test/testenv"
)

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644))
}

// contents returns the files below dir.
func contents(dir string) map[string]string {
	files := map[string]string{}
	testenv.Must(0, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path] = string(testenv.Must(os.ReadFile(path)))
		}
		return err
	}))
	return files
}

// tool runs a command line in dir.
func tool(t *testing.T, dir, stdin, line string) string {
	t.Helper()
	words := strings.Fields(line)
	cmd := exec.Command(testenv.Tool(t, words[0]), words[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), t.Output()
	return string(testenv.Must(cmd.Output()))
}

// spot is a dark picture with a bright spot around a pixel.
func spot(side int, at image.Point) *image.Gray {
	img := image.NewGray(image.Rect(0, 0, side, side))
	for i := range img.Pix {
		img.Pix[i] = uint8(40 + 200*math.Exp(-math.Pow(math.Hypot(float64(i%side-at.X), float64(i/side-at.Y))/4, 2)))
	}
	return img
}

func asPNG(img image.Image) []byte {
	var file bytes.Buffer
	testenv.Must(0, png.Encode(&file, img))
	return file.Bytes()
}

func asJPEG(img image.Image) []byte {
	var file bytes.Buffer
	testenv.Must(0, jpeg.Encode(&file, img, nil))
	return file.Bytes()
}

func decoded(path string) image.Image {
	return testenv.Must(jpeg.Decode(bytes.NewReader(testenv.Must(os.ReadFile(path)))))
}

func grey(img image.Image, x, y int) float64 {
	return float64(color.GrayModel.Convert(img.At(x, y)).(color.Gray).Y)
}

// findSpot returns the middle of what is bright, in pixels of the whole map.
func findSpot(tiles []flight.Tile) (x, y float64) {
	var sum float64
	for _, tile := range tiles {
		img := decoded(tile.Path)
		for i := range 256 * 256 {
			weight := max(grey(img, i%256, i/256)-150, 0)
			x, y, sum = x+weight*(float64(256*tile.X+i%256)+0.5), y+weight*(float64(256*tile.Y+i/256)+0.5), sum+weight
		}
	}
	return x / sum, y / sum
}

func importMap(t *testing.T, source string, o importer.MapOptions) (tiles []flight.Tile, said string, err error) {
	t.Helper()
	dir, said, err := imported(t, func(out importer.Output) error { return importer.Map(t.Context(), source, out, o) })
	if err != nil {
		return nil, said, err
	}
	cache := testenv.Must((&fixture.Source{TileCacheDir: dir}).TileCache(t.Context(), 0))
	if cache.Synthetic {
		t.Errorf("%s gave a synthetic cache", source)
	}
	return cache.Tiles, said, nil
}

func TestEveryKindOfMapPutsALandmarkWhereGDALDoes(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "-it's 100% mine")
	write(t, filepath.Join(dir, "plain.png"), asPNG(spot(300, image.Pt(211, 87))))
	tool(t, dir, "", "gdal_translate -q -a_srs EPSG:32637 -a_ullr 296000 5551120 296120 5551000 -b 1 -b 1 -b 1 -co PHOTOMETRIC=RGB plain.png utm.tif")
	place := func(pixel string) (p geo.Point) {
		testenv.Must(fmt.Sscan(tool(t, dir, pixel, "gdaltransform -t_srs EPSG:4326 utm.tif"), &p.Lon, &p.Lat))
		return p
	}
	type source struct {
		name, command string
		importer.MapOptions
	}
	sources := []source{
		{name: "utm.tif"},
		{name: "a.mbtiles", command: "gdal_translate -q -of MBTiles -co ZOOM_LEVEL_STRATEGY=AUTO utm.tif a.mbtiles"},
		{name: "tms", command: "gdal2tiles.py -q -z 18 -r bilinear utm.tif tms"},
	}
	if testenv.Full() {
		sources = append(sources,
			source{name: "xyz", command: "gdal2tiles.py -q -z 18 -r bilinear --xyz --tiledriver WEBP utm.tif xyz"},
			source{name: "degrees.tif", command: "gdalwarp -q -r cubic -t_srs EPSG:4326 -dstnodata 0 utm.tif degrees.tif"},
			source{name: "deep.tif", command: "gdal_translate -q -ot UInt16 -scale 0 255 1000 9000 -b 1 -b 1 -b 1 -b 1 utm.tif deep.tif"},
			source{name: "grey.tif", command: "gdal_translate -q -b 1 -co COMPRESS=JPEG -co TILED=YES utm.tif grey.tif"},
			source{name: "palette.tif", command: "rgb2pct.py utm.tif palette.tif"},
			source{"world.jpg", "gdal_translate -q --config GDAL_PAM_ENABLED NO -co WORLDFILE=YES utm.tif world.jpg", importer.MapOptions{SRS: "EPSG:32637"}},
			source{"plain.png", "", importer.MapOptions{Corners: []geo.Point{place("0 0"), place("300 0"), place("0 300")}}},
		)
	}
	wantX, wantY := flight.MapXY(place("211.5 87.5"), 18+8)
	found := map[string][2]float64{"GDAL's answer": {wantX, wantY}}
	for _, s := range sources {
		if s.command != "" {
			tool(t, dir, "", s.command)
		}
		before := contents(dir)
		tiles, said, err := importMap(t, filepath.Join(dir, s.name), s.MapOptions)
		testenv.Check(t, err)
		x, y := findSpot(tiles)
		t.Logf("%s: %.2f pixels from GDAL's answer", s.name, math.Hypot(x-wantX, y-wantY))
		for other, at := range found {
			if off := math.Hypot(x-at[0], y-at[1]); !(off < 1) {
				t.Errorf("%s is %.2f pixels from %s\n%s", s.name, off, other, said)
			}
		}
		if found[s.name] = [2]float64{x, y}; !maps.Equal(before, contents(dir)) {
			t.Errorf("importing %s changed its folder", s.name)
		}
	}

	write(t, filepath.Join(dir, "cut.tif"), []byte(contents(dir)[filepath.Join(dir, "utm.tif")][:100_000]))
	write(t, filepath.Join(dir, "text.mbtiles"), []byte("hello"))
	for name, want := range map[string]string{"plain.png": "give --corners", "cut.tif": "gdal_translate cannot read it", "text.mbtiles": "ogr2ogr cannot read it"} {
		_, _, err := importMap(t, filepath.Join(dir, name), importer.MapOptions{})
		testenv.WantError(t, err, name, want)
	}
}

func TestEveryTileOfAFolderIsReadOrNamed(t *testing.T) {
	t.Parallel()
	captured := time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC)
	for seed := range uint64(12) {
		random, dir, want := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), map[flight.TileID]float64{}
		top, o := []string{"", "tiles", "linked"}[seed%3], importer.MapOptions{Captured: captured, TMS: seed%4 == 3}
		if top == "linked" {
			testenv.Check(t, os.Symlink(t.TempDir(), filepath.Join(dir, top)))
		}
		switch seed % 4 {
		case 1:
			write(t, filepath.Join(dir, top, "tilemapresource.xml"), nil)
		case 2:
			write(t, filepath.Join(dir, top, "metadata.json"), []byte(`{"scheme": "tms"}`))
		}
		for range 8 {
			zoom := 10 + random.IntN(12)
			id, level := flight.TileID{Zoom: zoom, X: random.IntN(1 << zoom), Y: random.IntN(1 << zoom)}, byte(random.IntN(256))
			img, row := &image.Gray{Pix: bytes.Repeat([]byte{level}, 256), Stride: 16, Rect: image.Rect(0, 0, 16, 16)}, id.Y
			if want[id] = float64(level); seed%4 != 0 {
				row = 1<<zoom - 1 - row
			}
			name, content := []string{".jpg", ".JPEG", "@2x.jpg"}[random.IntN(3)], asJPEG(img)
			if random.IntN(2) == 0 {
				name, content = ".png", asPNG(img)
			}
			write(t, filepath.Join(dir, top, fmt.Sprintf("%d/%d/%d%s", zoom, id.X, row, name)), content)
		}
		write(t, filepath.Join(dir, "preview.png"), nil)
		write(t, filepath.Join(dir, top, "10/1/.DS_Store"), nil)
		write(t, filepath.Join(dir, top, "9/1/1.png"), asPNG(image.NewNRGBA(image.Rect(0, 0, 16, 16))))
		tiles, said, err := importMap(t, dir, o)
		testenv.Check(t, err)
		wantSaid(t, said, "preview.png", "transparent all over: 1 tiles")
		for _, tile := range tiles {
			if level, ok := want[tile.TileID]; !ok || math.Abs(grey(decoded(tile.Path), 3, 3)-level) > 2 || !tile.Captured.Equal(captured) {
				t.Errorf("seed %d: %+v", seed, tile)
			}
		}
		if len(tiles) != len(want) {
			t.Errorf("seed %d: %d tiles, want %d", seed, len(tiles), len(want))
		}
	}
}

func TestAFolderWithABadTileIsRefused(t *testing.T) {
	t.Parallel()
	good := asJPEG(spot(16, image.Point{}))
	for name, c := range map[string]struct {
		content []byte
		want    string
	}{
		"5/1/2.tif":  {good, "lies among the tiles"},
		"5/1/1.png":  {good, "are the same tile"},
		"5/32/1.jpg": {good, "is not a tile"},
		"5/1/2.jpg":  {[]byte("<html>"), "is not a JPEG, PNG or WebP"},
		"5/1/3.jpg":  {good[:len(good)-9], "is damaged"},
		"5/1/4.png":  {asPNG(image.NewGray(image.Rect(0, 0, 16, 8))), "want a square"},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "5/1/1.jpg"), good)
		write(t, filepath.Join(dir, name), c.content)
		_, _, err := importMap(t, dir, importer.MapOptions{})
		testenv.WantError(t, err, name, c.want)
	}
}

func TestACacheWhoseTilesAreBehindALinkIsRead(t *testing.T) {
	t.Parallel()
	dir, elsewhere := t.TempDir(), t.TempDir()
	write(t, filepath.Join(elsewhere, "5/1/1.jpg"), asJPEG(spot(16, image.Point{})))
	write(t, filepath.Join(dir, tilecache.ManifestFile), []byte("z,x,y,capture_date,jpeg_path\n5,1,1,2026-02-03,tiles/5/1/1.jpg\n"))
	testenv.Check(t, os.Symlink(elsewhere, filepath.Join(dir, "tiles")))
	tiles, _, err := importMap(t, dir, importer.MapOptions{})
	if err != nil || len(tiles) != 1 || tiles[0].Captured.Day() != 3 {
		t.Errorf("%+v: %v", tiles, err)
	}
	// What a run hands to the SUT must hold the files themselves.
	cache := testenv.Must((&fixture.Source{CacheDir: t.TempDir(), TileCacheDir: dir}).TileCache(t.Context(), 0))
	if contents(cache.Dir)[cache.Tiles[0].Path] == "" {
		t.Errorf("%s is not a file in %s", cache.Tiles[0].Path, cache.Dir)
	}
}
