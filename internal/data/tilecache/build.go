package tilecache

import (
	"cmp"
	"context"
	"math"
	"path/filepath"
	"runtime"
	"slices"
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
	Descriptors string        // the user's CSV file. Default: synthetic ones, and none for real tiles without a Dimension.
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
		reach := int(min(math.Ceil(marginM/(MetresPerPixel(centre, TileSize)*TileSize)), side))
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
					TileID: id, Captured: captured, Source: syntheticSource, MetresPerPixel: MetresPerPixel(id, ground.TileSize), Provenance: syntheticTile,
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

	w := Writer{Dir: dir, descriptors: origin}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	if vectors != nil {
		group.Go(func() error { return writeIndex(ctx, filepath.Join(dir, IndexFile), vectors, recipe.Seed) })
	}
	for _, tile := range tiles {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			picture, err := recipe.picture(tile)
			if err != nil {
				return err
			}
			return w.Add(tile, picture)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return w.Finish()
}

func (r Recipe) descriptors(tiles []flight.Tile) (vectors [][]float32, origin string, err error) {
	if r.Descriptors != "" {
		vectors, err = readDescriptors(r.Descriptors, tiles, r.Dimension)
		return vectors, suppliedDescriptor, err
	}
	// Made-up descriptors would turn real tiles into a stand-in, so they have to be asked for.
	if r.Dimension == 0 && !slices.ContainsFunc(tiles, Synthetic) {
		return nil, "", nil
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

func (r Recipe) picture(tile flight.Tile) (Picture, error) {
	if tile.Path == "" {
		return Picture{JPEG: ground.Tile(r.Seed, ground.CacheDay, tile.TileID), Side: ground.TileSize}, nil
	}
	return ReadPicture(tile)
}
