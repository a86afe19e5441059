package flight

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"tierloop/e2e/geo"
)

// The specified outlier densities, as values of Outliers.Every.
const (
	Light  = 100
	Medium = 10
	Heavy  = 3
)

// Outliers replaces frames with tiles of somewhere else.
type Outliers struct {
	Every      int           // one frame in so many. Default: Medium.
	After      time.Duration // frames before this are left alone
	MinOffsetM float64       // from the true position. Default: 350.
	Seed       uint64
}

// Replacement is one injected outlier.
type Replacement struct {
	Frame   int // index into Flight.Frames
	At      time.Duration
	Tile    Tile
	OffsetM float64 // from the true position to the tile's centre
}

// WithOutliers replaces the last frame of every o.Every with a seeded pick of tiles.
func (f Flight) WithOutliers(tiles []Tile, o Outliers) (Flight, []Replacement, error) {
	every, minOffset := cmp.Or(o.Every, Medium), cmp.Or(o.MinOffsetM, 350)
	if every < 2 {
		return Flight{}, nil, fmt.Errorf("outliers every %d frames leave no good frame: want 2 or more", every)
	}
	random := rand.New(rand.NewPCG(o.Seed, 1))
	f.Frames = slices.Clone(f.Frames)
	var replaced []Replacement
	for i := f.frameFrom(o.After) + every - 1; i < len(f.Frames); i += every {
		at := f.Frames[i].At
		truth := f.Truth(at)
		tile, ok := FarTile(tiles, truth, minOffset, random)
		if !ok {
			return Flight{}, nil, fmt.Errorf("none of the %d tiles is %g m from %v, where the flight is at %v: use a tile cache that covers more ground",
				len(tiles), minOffset, truth, at)
		}
		f.Frames[i] = Frame{At: at, Path: tile.Path, Kind: Outlier}
		replaced = append(replaced, Replacement{i, at, tile, geo.Distance(truth, tile.Centre())})
	}
	if len(replaced) == 0 {
		return Flight{}, nil, fmt.Errorf("a flight of %v has too few frames after %v for one outlier in %d: make it longer", f.Length, o.After, every)
	}
	return f, replaced, nil
}

// FarTile picks one of the tiles that are at least so far from a point.
func FarTile(tiles []Tile, from geo.Point, metres float64, random *rand.Rand) (Tile, bool) {
	start := random.IntN(max(len(tiles), 1))
	for i := range tiles {
		if tile := tiles[(start+i)%len(tiles)]; geo.Distance(from, tile.Centre()) >= metres {
			return tile, true
		}
	}
	return Tile{}, false
}
