package tilecache

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"image/jpeg"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
	"tierloop/internal/data/hnsw"
	"tierloop/internal/sim/ground"
)

// Recipe says what Build makes.
type Recipe struct {
	Tiles       []flight.Tile // from Cover or Supplied; one with no Path is drawn
	Descriptors string        // the user's CSV file. Default: synthetic ones.
	Dimension   int           // Default: that of Descriptors, else 256.
	Seed        uint64
}

// Cover returns the synthetic tiles that lie within a margin of any of the points.
func Cover(points []geo.Point, marginM float64, captured time.Time) ([]flight.Tile, error) {
	const side = 1 << ground.Zoom
	var tiles []flight.Tile
	centres, have := map[flight.TileID]bool{}, map[flight.TileID]bool{}
	for _, p := range points {
		centre := flight.TileAt(p, ground.Zoom)
		if centres[centre] {
			continue
		}
		centres[centre] = true
		reach := int(min(math.Ceil(marginM/(metresPerPixel(centre)*ground.TileSize)), side))
		for x := centre.X - reach; x <= centre.X+reach; x++ {
			for y := max(centre.Y-reach, 0); y <= min(centre.Y+reach, side-1); y++ {
				id := flight.TileID{Zoom: ground.Zoom, X: x & (side - 1), Y: y}
				if have[id] {
					continue
				}
				if have[id] = true; len(have) > MaxTiles || 4*reach*reach > MaxTiles {
					return nil, exit.Errorf(exit.Usage, "a margin of %g m around the flight takes more than %d tiles: use a smaller one", marginM, MaxTiles)
				}
				tiles = append(tiles, flight.Tile{
					TileID: id, Captured: captured, Source: syntheticSource, MetresPerPixel: metresPerPixel(id), Provenance: syntheticTile,
				})
			}
		}
	}
	return tiles, nil
}

// Build writes a cache into an empty folder.
func Build(ctx context.Context, dir string, recipe Recipe) error {
	tiles := slices.SortedFunc(slices.Values(recipe.Tiles), func(a, b flight.Tile) int { return a.Compare(b.TileID) })
	vectors, origin, err := recipe.descriptors(tiles)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	group.Go(func() error { return writeIndex(ctx, filepath.Join(dir, IndexFile), vectors, recipe.Seed) })
	entries := make([]entry, len(tiles))
	for i, tile := range tiles {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				entries[i], err = writeTile(dir, tile, origin, recipe.Seed)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return disk.Create(filepath.Join(dir, ManifestFile), func(w io.Writer) error { return writeManifest(w, entries) })
}

func (r Recipe) descriptors(tiles []flight.Tile) (vectors [][]float32, origin string, err error) {
	if r.Descriptors != "" {
		vectors, err = readDescriptors(r.Descriptors, tiles, r.Dimension)
		return vectors, suppliedDescriptor, err
	}
	for _, tile := range tiles {
		vectors = append(vectors, ground.Descriptor(r.Seed, tile.TileID, cmp.Or(r.Dimension, 256)))
	}
	return vectors, syntheticDescriptor, nil
}

func writeIndex(ctx context.Context, path string, vectors [][]float32, seed uint64) error {
	index, err := hnsw.Build(ctx, vectors, seed)
	if err != nil {
		return err
	}
	return disk.Create(path, index.WriteFAISS)
}

// entry is a row of the manifest, and a tile's sidecar.
type entry struct {
	Zoom           int     `json:"zoom_level"`
	X              int     `json:"tile_x"`
	Y              int     `json:"tile_y"`
	Captured       string  `json:"capture_date"`
	Source         string  `json:"source"`
	MetresPerPixel float64 `json:"m_per_px"`
	Path           string  `json:"jpeg_path"`
	SHA256         string  `json:"content_hash"`
	Provenance     string  `json:"provenance"`
}

func writeTile(dir string, tile flight.Tile, descriptorOrigin string, seed uint64) (entry, error) {
	data, err := pixels(tile, seed)
	if err != nil {
		return entry{}, err
	}
	// The tile may come from a cache of ours, whose descriptor is not carried over.
	tileOrigin := strings.NewReplacer("+"+syntheticDescriptor, "", "+"+suppliedDescriptor, "").Replace(cmp.Or(tile.Provenance, suppliedTile))
	e := entry{
		tile.Zoom, tile.X, tile.Y, tile.Captured.Format(time.DateOnly), tile.Source, tile.MetresPerPixel,
		"tiles/" + name(tile.TileID) + ".jpg", fmt.Sprintf("%x", sha256.Sum256(data)), tileOrigin + "+" + descriptorOrigin,
	}
	if tile.SHA256 != "" && tile.SHA256 != e.SHA256 {
		return entry{}, exit.Errorf(exit.Usage, "%s does not match its content_hash in %s: its SHA-256 is %s", tile.Path, ManifestFile, e.SHA256)
	}
	sidecar, err := json.Marshal(e)
	if err != nil {
		return entry{}, err
	}
	path := filepath.Join(dir, e.Path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return entry{}, err
	}
	return e, errors.Join(os.WriteFile(path, data, 0o644), os.WriteFile(sidecarOf(path), append(sidecar, '\n'), 0o644))
}

func sidecarOf(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) + ".json" }

func pixels(tile flight.Tile, seed uint64) ([]byte, error) {
	if tile.Path == "" {
		return ground.Tile(seed, ground.CacheDay, tile.TileID), nil
	}
	data, err := os.ReadFile(tile.Path)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	if _, err := jpeg.DecodeConfig(bytes.NewReader(data)); err != nil {
		return nil, exit.Errorf(exit.Usage, "%s is not a JPEG: %w", tile.Path, err)
	}
	return data, nil
}

func writeManifest(w io.Writer, entries []entry) error {
	out := csv.NewWriter(w)
	var header []string
	for _, column := range manifestColumns {
		header = append(header, column.Name)
	}
	_ = out.Write(header) // Error reports the first failure
	for _, e := range entries {
		_ = out.Write([]string{
			strconv.Itoa(e.Zoom), strconv.Itoa(e.X), strconv.Itoa(e.Y), e.Captured, e.Source,
			strconv.FormatFloat(e.MetresPerPixel, 'f', -1, 64), e.Path, e.SHA256, e.Provenance,
		})
	}
	out.Flush()
	return out.Error()
}
