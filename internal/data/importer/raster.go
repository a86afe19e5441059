package importer

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tierloop/e2e/flight"
	"tierloop/internal/base/exit"
	"tierloop/internal/data/tilecache"
)

const (
	equatorM = 2 * math.Pi * 6378137 // the width of the web-Mercator map
	// finestDefault has pixels of 15 cm or less. A survey's mosaic would otherwise give 16 times the tiles.
	finestDefault = 20
	blockTiles    = 8 // the side of what one call of GDAL draws
)

// rasterInfo is what gdalinfo says.
type rasterInfo struct {
	Size             [2]int
	GeoTransform     []float64
	CoordinateSystem struct{ WKT string }
	GCPs             *struct{}
	Bands            []struct{ Type, ColorInterpretation string }
}

func describe(ctx context.Context, path string) (info rasterInfo, err error) {
	out, err := run(ctx, "gdalinfo", "-json", "-nomd", "-noct", path)
	if err != nil {
		return info, err
	} else if err := json.Unmarshal(out, &info); err != nil {
		return info, fmt.Errorf("gdalinfo: %w", err)
	} else if len(info.Bands) == 0 {
		return info, exit.Errorf(exit.Usage, "it has no raster bands")
	}
	return info, nil
}

// colours returns the numbers of the bands to show as red, green and blue.
func (r rasterInfo) colours() []int {
	var named, all []int
	for _, colour := range []string{"Red", "Green", "Blue"} {
		for i, band := range r.Bands {
			if band.ColorInterpretation == colour {
				named = append(named, i+1)
			} else if colour == "Red" && band.ColorInterpretation != "Alpha" {
				all = append(all, i+1)
			}
		}
	}
	if len(named) == 3 {
		return named
	} else if len(all) < 3 {
		return []int{1, 1, 1}
	}
	return all[:3]
}

// words splits a line of options, none of which is a path.
func words(format string, args ...any) []string { return strings.Fields(fmt.Sprintf(format, args...)) }

// raster has GDAL warp the source onto the tiles' grid, a block at a time, so that memory does not grow with it.
func (m *mapImport) raster(ctx context.Context) error {
	work, err := os.MkdirTemp("", "tierloop-map-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	placed, warped := filepath.Join(work, "placed.vrt"), filepath.Join(work, "warped.vrt")
	if err := m.place(ctx, placed); err != nil {
		return err
	}
	warp := func(options ...string) (rasterInfo, error) {
		options = append(options, words("-q -overwrite -of VRT -t_srs EPSG:3857 -r cubic -dstalpha -wo DST_ALPHA_MAX=255")...)
		if _, err := run(ctx, "gdalwarp", append(options, placed, warped)...); err != nil {
			return rasterInfo{}, err
		}
		return describe(ctx, warped)
	}
	info, err := warp()
	if err != nil {
		return err
	}
	west, north, pixel := info.GeoTransform[0], info.GeoTransform[3], info.GeoTransform[1]
	native := int(math.Ceil(math.Log2(equatorM/tilecache.TileSize/pixel) - 0.2))
	zoom := cmp.Or(m.Zoom, min(max(native, 1), finestDefault))
	if m.Zoom == 0 && native > zoom {
		m.say("it has detail for zoom %d: give --zoom to keep more than zoom %d does", native, zoom)
	}
	side := math.Ldexp(equatorM, -zoom)
	const slack = 1e-3 // of a tile: a raster that ends on the grid gets no empty row
	grid := image.Rect(
		int(math.Floor((west+equatorM/2)/side+slack)), int(math.Floor((equatorM/2-north)/side+slack)),
		int(math.Ceil((west+pixel*float64(info.Size[0])+equatorM/2)/side-slack)), int(math.Ceil((equatorM/2-north+pixel*float64(info.Size[1]))/side-slack)),
	).Intersect(image.Rect(0, 0, 1<<zoom, 1<<zoom))
	if grid.Empty() {
		return exit.Errorf(exit.Usage, "it covers no tile at zoom %d: check its projection", zoom)
	} else if grid.Dx()*grid.Dy() > tilecache.MaxTiles {
		return exit.Errorf(exit.Usage, "it spans %d by %d tiles at zoom %d, and the limit is %d: give a lower --zoom, or cut it", grid.Dx(), grid.Dy(), zoom, tilecache.MaxTiles)
	}
	bands, err := m.bandOptions(ctx, warped, info)
	if err != nil {
		return err
	}
	edge := func(tiles int) float64 { return float64(tiles)*side - equatorM/2 }
	if _, err := warp(words("-te %f %f %f %f -ts %d %d", edge(grid.Min.X), -edge(grid.Max.Y), edge(grid.Max.X), -edge(grid.Min.Y),
		grid.Dx()*tilecache.TileSize, grid.Dy()*tilecache.TileSize)...); err != nil {
		return err
	}
	return m.cut(ctx, warped, bands, zoom, grid)
}

// place writes a view of the source that has a projection and no palette.
func (m *mapImport) place(ctx context.Context, view string) error {
	info, err := describe(ctx, m.source)
	if err != nil {
		return err
	}
	options := words("-q -of VRT")
	if info.Bands[0].ColorInterpretation == "Palette" {
		options = append(options, "-expand", "rgba")
	}
	switch {
	case m.Corners != nil:
		for i, at := range []image.Point{{}, {X: info.Size[0]}, {Y: info.Size[1]}} {
			options = append(options, words("-gcp %d %d %.9f %.9f", at.X, at.Y, m.Corners[i].Lon, m.Corners[i].Lat)...)
		}
		options = append(options, "-a_srs", "EPSG:4326")
	case info.GeoTransform == nil && info.GCPs == nil:
		return exit.Errorf(exit.Usage, "it does not say where it lies: give --corners, or put its world file beside it")
	case m.SRS != "":
		options = append(options, "-a_srs", m.SRS)
	case info.CoordinateSystem.WKT == "" && info.GCPs == nil:
		return exit.Errorf(exit.Usage, "it does not name its projection: give --srs, such as EPSG:32636")
	}
	_, err = run(ctx, "gdal_translate", append(options, m.source, view)...)
	return err
}

// draw returns a view's pixels, with their bands interleaved.
func draw(ctx context.Context, view string, options ...string) ([]byte, error) {
	dir, err := os.MkdirTemp(filepath.Dir(view), "")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	raw := filepath.Join(dir, "pixels.raw")
	if _, err := run(ctx, "gdal_translate", slices.Concat(words("-q -of ENVI -co INTERLEAVE=BIP"), options, []string{view, raw})...); err != nil {
		return nil, err
	}
	return os.ReadFile(raw)
}

// bandOptions choose red, green, blue and alpha. Levels of more than 8 bits are stretched over the range that the imagery uses.
func (m *mapImport) bandOptions(ctx context.Context, view string, info rasterInfo) ([]string, error) {
	rgb := info.colours()
	options := words("-b %d -b %d -b %d -b %d", rgb[0], rgb[1], rgb[2], len(info.Bands))
	if info.Bands[0].Type == "Byte" {
		return options, nil
	}
	sample, err := draw(ctx, view, append(words("-ot Float32 -outsize 256 256"), options...)...)
	if err != nil {
		return nil, err
	}
	var levels []float32
	for pixel := range slices.Chunk(sample, 16) {
		band := func(i int) float32 { return math.Float32frombits(binary.NativeEndian.Uint32(pixel[4*i:])) }
		if band(3) > 0 && !math.IsNaN(float64(band(0)+band(1)+band(2))) {
			levels = append(levels, band(0), band(1), band(2))
		}
	}
	if slices.Sort(levels); len(levels) == 0 {
		return options, nil
	}
	low, high := levels[len(levels)/1000], levels[len(levels)-1-len(levels)/1000]
	m.say("its %s levels from %g to %g become 0 to 255", info.Bands[0].Type, low, high)
	return append(options, words("-scale_1 %f %f 0 255 -scale_2 %[1]f %[2]f 0 255 -scale_3 %[1]f %[2]f 0 255", low, high)...), nil
}

// cut adds the tiles of a view that covers grid exactly.
func (m *mapImport) cut(ctx context.Context, view string, bands []string, zoom int, grid image.Rectangle) error {
	const size = tilecache.TileSize
	bar := m.progress("tiles", grid.Dx()*grid.Dy())
	defer bar.Close()
	across, down := (grid.Dx()+blockTiles-1)/blockTiles, (grid.Dy()+blockTiles-1)/blockTiles
	return each(ctx, across*down, func(ctx context.Context, i int) error {
		block := image.Rect(0, 0, blockTiles, blockTiles).Add(grid.Min).Add(image.Pt(i%across, i/across).Mul(blockTiles)).Intersect(grid)
		area, at := image.Rectangle{block.Min.Mul(size), block.Max.Mul(size)}, block.Min.Sub(grid.Min).Mul(size)
		pixels, err := draw(ctx, view, append(words("-ot Byte -srcwin %d %d %d %d", at.X, at.Y, area.Dx(), area.Dy()), bands...)...)
		if err != nil {
			return err
		} else if len(pixels) != 4*area.Dx()*area.Dy() {
			return fmt.Errorf("gdal_translate wrote %d bytes for %v pixels", len(pixels), area.Size())
		}
		img := &image.NRGBA{Pix: pixels, Stride: 4 * area.Dx(), Rect: area}
		for j := range block.Dx() * block.Dy() {
			x, y := block.Min.X+j%block.Dx(), block.Min.Y+j/block.Dx()
			if err := m.add(flight.Tile{TileID: flight.TileID{Zoom: zoom, X: x, Y: y}}, func() (tilecache.Picture, error) {
				return tilecache.Encode(img.SubImage(image.Rect(x*size, y*size, (x+1)*size, (y+1)*size))), nil
			}); err != nil {
				return err
			}
			_ = bar.Add(1)
		}
		return nil
	})
}
