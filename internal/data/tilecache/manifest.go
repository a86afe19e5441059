// Package tilecache owns the layout of a tile cache: tiles/ZOOM/X/Y.jpg, each
// with a .json beside it, manifest.csv, and optionally descriptors.index,
// whose ids are the manifest's rows counted from zero.
package tilecache

import (
	"encoding/hex"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"tierloop/e2e/flight"
	"tierloop/internal/data/table"
)

// The files at the top of a cache.
const (
	ManifestFile = "manifest.csv"
	IndexFile    = "descriptors.index"
)

// MaxTiles is the most that a cache may hold.
const MaxTiles = 1_000_000

// MaxZoom has pixels of a centimetre.
const MaxZoom = 24

// What the manifest says of where a tile and its descriptor came from.
const (
	syntheticSource     = "synthetic"
	syntheticTile       = "synthetic-tile"
	syntheticDescriptor = "synthetic-descriptor"
	suppliedTile        = "supplied-tile"
	suppliedDescriptor  = "supplied-descriptor"
)

var (
	idColumns = []table.Column{
		{Name: "zoom_level", Aliases: []string{"zoom", "z"}},
		{Name: "tile_x", Aliases: []string{"x"}},
		{Name: "tile_y", Aliases: []string{"y"}},
	}
	manifestColumns = append(idColumns[:3:3],
		table.Column{Name: "capture_date"},
		table.Column{Name: "source", Optional: true},
		table.Column{Name: "m_per_px", Optional: true},
		table.Column{Name: "jpeg_path"},
		table.Column{Name: "content_hash", Optional: true},
		table.Column{Name: "provenance", Optional: true},
	)
)

// Synthetic reports whether a tile or its descriptor is made up.
func Synthetic(tile flight.Tile) bool {
	return strings.EqualFold(tile.Source, syntheticSource) || strings.EqualFold(tile.Source, "stub") ||
		strings.Contains(tile.Provenance, syntheticDescriptor)
}

// Read returns the tiles that the manifest in dir lists, in its order. It does
// not look at their files.
func Read(dir string) ([]flight.Tile, error) {
	t, err := table.Open(filepath.Join(dir, ManifestFile), manifestColumns...)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	var tiles []flight.Tile
	listed := lines{}
	for r, err := range t.Rows() {
		if err != nil {
			return nil, err
		}
		id := listed.id(r)
		tile := flight.Tile{
			TileID:         id,
			Captured:       r.Date("capture_date"),
			Source:         r.TextOr("source", "unknown"),
			MetresPerPixel: MetresPerPixel(id, TileSize),
			SHA256:         strings.ToLower(r.TextOr("content_hash", "")),
			Provenance:     r.TextOr("provenance", ""),
		}
		if t.Index("m_per_px") >= 0 {
			tile.MetresPerPixel = r.Number("m_per_px", 0, 200_000)
		}
		if sum, err := hex.DecodeString(tile.SHA256); tile.SHA256 != "" && (err != nil || len(sum) != 32) {
			r.Failf("content_hash is %.80q, want a SHA-256 as 64 hex digits", tile.SHA256)
		}
		file := strings.ReplaceAll(r.Text("jpeg_path"), `\`, "/")
		if !filepath.IsLocal(file) {
			r.Failf("jpeg_path is %.200q, want a path inside the cache's folder", file)
		}
		if r.Err() != nil {
			return nil, r.Err()
		}
		tile.Path = filepath.Join(dir, file)
		tiles = append(tiles, tile)
	}
	return tiles, nil
}

// lines remembers where a table lists each tile.
type lines map[flight.TileID]int

// id reads a row's tile, which no earlier row may have.
func (l lines) id(r *table.Row) flight.TileID {
	id := flight.TileID{Zoom: r.Int("zoom_level", 0, MaxZoom)}
	id.X, id.Y = r.Int("tile_x", 0, 1<<id.Zoom-1), r.Int("tile_y", 0, 1<<id.Zoom-1)
	if line, ok := l[id]; ok {
		r.Failf("tile %s is also on line %d: remove one", name(id), line)
	}
	if len(l) == MaxTiles {
		r.Failf("more than %d tiles", MaxTiles)
	}
	l[id] = r.Line
	return id
}

// MetresPerPixel is for a tile with so many pixels a side, to the millimetre.
func MetresPerPixel(id flight.TileID, side int) float64 {
	const equator = 40_075_016.686
	return math.Round(math.Ldexp(1000*equator/float64(side)*math.Cos(id.Centre().Lat*math.Pi/180), -id.Zoom)) / 1000
}

func name(id flight.TileID) string { return fmt.Sprintf("%d/%d/%d", id.Zoom, id.X, id.Y) }
