package tilecache

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/base/exit"
)

// Open returns the tiles of a user's own cache, after checking that their files
// are there. When dir is other imagery, the error names the import command.
func Open(dir string) ([]flight.Tile, error) {
	manifest := filepath.Join(dir, ManifestFile)
	if _, err := os.Stat(manifest); err != nil {
		if _, err := ReadFolder(dir, time.Time{}, false); err != nil {
			return nil, err
		}
		return nil, exit.Errorf(exit.Usage, "%s has tiles, but no %s%s", dir, ManifestFile, importCommand(dir))
	}
	tiles, err := Read(dir)
	if err != nil {
		return nil, err
	}
	for _, tile := range tiles {
		if info, err := os.Stat(tile.Path); err != nil {
			return nil, exit.Errorf(exit.Usage, "%s lists a tile that is not there: %w", manifest, err)
		} else if !info.Mode().IsRegular() || info.Size() == 0 {
			return nil, exit.Errorf(exit.Usage, "%s lists %s, which is empty or not a file", manifest, tile.Path)
		}
	}
	return tiles, nil
}

// CheckUnder returns the share of the points that have a tile below them. It is
// a usage error when none has. what names the points, such as "the flight".
func CheckUnder(tiles []flight.Tile, what string, points []geo.Point) (share float64, err error) {
	if len(points) == 0 || len(tiles) == 0 {
		return 1, nil
	}
	// Overviews reach far beyond the imagery, so only the finest zooms count.
	finest := slices.MaxFunc(tiles, func(a, b flight.Tile) int { return a.Zoom - b.Zoom }).Zoom
	coarsest := max(min(finest-3, 15), 0)
	have := map[flight.TileID]bool{}
	for _, tile := range tiles {
		have[tile.TileID] = true
	}
	count := func(flip bool) (under int) {
		for _, p := range points {
			for id := flight.TileAt(p, finest); id.Zoom >= coarsest; id = (flight.TileID{Zoom: id.Zoom - 1, X: id.X / 2, Y: id.Y / 2}) {
				if !flip && have[id] || flip && have[FlipRow(id)] {
					under++
					break
				}
			}
		}
		return under
	}
	if under := count(false); under > 0 {
		return float64(under) / float64(len(points)), nil
	}
	if count(true) > 0 {
		return 0, exit.Errorf(exit.Usage, "no tile lies under %s, since the tiles' rows count from the south (TMS)"+
			"\n  make a tile cache from the ZOOM/X/Y folders with: tierloop import map --tms FOLDER --out DIR", what)
	}
	nearest, metres := geo.Point{}, math.Inf(1)
	for _, tile := range tiles {
		if d := geo.Distance(points[0], tile.Centre()); d < metres && tile.Zoom >= coarsest {
			nearest, metres = tile.Centre(), d
		}
	}
	return 0, exit.With(exit.Usage, fmt.Errorf("no tile lies under %s, which starts at %v: the nearest is %.1f km away, at %v",
		what, points[0], metres/1000, nearest))
}
