package importer

import (
	"bufio"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/base/exit"
	"tierloop/internal/data/tilecache"
)

// MapOptions say what imagery does not say of itself.
type MapOptions struct {
	Captured time.Time   // Default: the dates in a manifest, else today.
	Zoom     int         // Default: all that tiles have, and for a raster the one that keeps its detail.
	TMS      bool        // a folder's rows count from the south
	SRS      string      // a raster's projection, as GDAL spells it
	Corners  []geo.Point // of a plain picture: top left, top right and bottom left
}

// mapImport collects the tiles of one source.
type mapImport struct {
	Output
	MapOptions
	source string // absolute, so that no program takes it for an option
	writer tilecache.Writer

	mu      sync.Mutex
	zooms   map[int]int // how many tiles each has
	finest  flight.TileID
	skipped int // at other zooms than the one asked for
	blank   int
}

// Map makes a tile cache from a folder of tiles, an MBTiles file, or a raster that GDAL reads.
func Map(ctx context.Context, source string, out Output, o MapOptions) error {
	path, err := filepath.Abs(source)
	if err != nil {
		return err
	}
	m := &mapImport{Output: out, MapOptions: o, source: path, writer: tilecache.Writer{Dir: out.Dir}, zooms: map[int]int{}}
	return out.fill(func() error {
		if err := m.read(ctx); err != nil {
			if !strings.Contains(err.Error(), path) {
				err = fmt.Errorf("%s: %w", source, err)
			}
			return err
		} else if len(m.zooms) == 0 && m.skipped > 0 {
			return exit.Errorf(exit.Usage, "%s has no tile at zoom %d", source, o.Zoom)
		} else if len(m.zooms) == 0 {
			return exit.Errorf(exit.Usage, "%s has no imagery: it is empty, or transparent all over", source)
		} else if err := m.writer.Finish(); err != nil {
			return err
		}
		for _, zoom := range slices.Sorted(maps.Keys(m.zooms)) {
			out.say("zoom %d: %d tiles", zoom, m.zooms[zoom])
		}
		if m.skipped > 0 {
			out.say("left out, at other zooms: %d tiles", m.skipped)
		}
		if m.blank > 0 {
			out.say("left out, transparent all over: %d tiles", m.blank)
		}
		out.say("the north-west tile is at %v", m.finest.Centre())
		if o.Captured.IsZero() {
			out.say("tiles without a date are dated today: if the SUT minds their age, give --captured")
		}
		out.say("use it with: --set tile_cache.dir=%s, or as the ground: --set world.map=%[1]s", out.Dir)
		return nil
	}, source)
}

func (m *mapImport) read(ctx context.Context) error {
	info, err := os.Stat(m.source)
	if err != nil {
		return err
	}
	mbtiles := strings.EqualFold(filepath.Ext(m.source), ".mbtiles")
	switch {
	case m.TMS && !info.IsDir():
		return exit.Errorf(exit.Usage, "--tms applies to a folder of tiles")
	case (m.SRS != "" || m.Corners != nil) && (info.IsDir() || mbtiles):
		return exit.Errorf(exit.Usage, "--srs and --corners apply to a raster, not to tiles")
	case info.IsDir():
		return m.folder(ctx)
	case mbtiles:
		return m.mbtiles(ctx)
	}
	return m.raster(ctx)
}

// add writes a tile, unless it is blank or at a zoom that is not wanted.
func (m *mapImport) add(tile flight.Tile, read func() (tilecache.Picture, error)) error {
	if m.Zoom != 0 && tile.Zoom != m.Zoom {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.skipped++
		return nil
	}
	picture, err := read()
	if err != nil {
		return err
	}
	m.mu.Lock()
	if picture.Blank {
		defer m.mu.Unlock()
		m.blank++
		return nil
	}
	if cmp.Or(m.finest.Zoom-tile.Zoom, tile.Compare(m.finest)) < 0 {
		m.finest = tile.TileID
	}
	m.zooms[tile.Zoom]++
	m.mu.Unlock()
	tile.Captured = cmp.Or(m.Captured, tile.Captured, time.Now().UTC())
	if tile.Source == "" || tile.Source == "unknown" {
		tile.Source = filepath.Base(m.source)
	}
	return m.writer.Add(tile, picture)
}

func (m *mapImport) folder(ctx context.Context) error {
	folder, err := tilecache.ReadFolder(m.source, time.Time{}, m.TMS)
	if err != nil {
		return err
	}
	m.leftOut("not ZOOM/X/Y tiles", folder.Others)
	if folder.TMS {
		m.say("rows count from the south (TMS)")
	}
	bar := m.progress("tiles", len(folder.Tiles))
	defer bar.Close()
	return each(ctx, len(folder.Tiles), func(_ context.Context, i int) error {
		_ = bar.Add(1)
		return m.add(folder.Tiles[i], func() (tilecache.Picture, error) { return tilecache.ReadPicture(folder.Tiles[i]) })
	})
}

// mbtiles has GDAL list the table of tiles. Reading it as a raster would encode
// every JPEG again, and visit all the empty ground around a corridor.
func (m *mapImport) mbtiles(ctx context.Context) error {
	const query = `SELECT zoom_level || ' ' || tile_column || ' ' || tile_row || ' ' || hex(tile_data) AS tile FROM tiles`
	bar := m.progress("tiles", -1)
	defer bar.Close()
	return stream(ctx, func(r io.Reader) error {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, 2*tilecache.MaxTileBytes+100)
		lines.Scan() // the header
		seen := map[flight.TileID]bool{}
		for lines.Scan() {
			var id flight.TileID
			row := strings.Trim(lines.Text(), "\",\r")
			if _, err := fmt.Sscan(row, &id.Zoom, &id.X, &id.Y); err != nil {
				return exit.Errorf(exit.Usage, "a row of its table of tiles starts with %.20q, want a zoom, a column and a row", row)
			}
			err := tilecache.CheckID(id)
			if seen[id] {
				err = errors.New("is there twice")
			}
			if seen[id] = true; err == nil {
				err = m.add(flight.Tile{TileID: tilecache.FlipRow(id)}, func() (tilecache.Picture, error) {
					data, _ := hex.DecodeString(row[strings.LastIndexByte(row, ' ')+1:]) // ParsePicture refuses what is cut short
					if strings.HasPrefix(string(data), "\x1f\x8b") {
						return tilecache.Picture{}, errors.New("is a vector tile, want imagery")
					}
					return tilecache.ParsePicture(data)
				})
			}
			if err != nil {
				return exit.Errorf(exit.Usage, "tile %d/%d/%d %w", id.Zoom, id.X, id.Y, err)
			}
			_ = bar.Add(1)
		}
		return exit.With(exit.Usage, lines.Err())
	}, "ogr2ogr", "-f", "CSV", "/vsistdout/", "SQLITE:"+m.source, "-sql", query)
}
