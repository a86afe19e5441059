package placeholder

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/data/tilecache"
)

// The most cells that the atlas keeps decoded, and the most pixels in one tile.
const (
	maxAtlasCells = 4 << 20
	maxTilePixels = 4096 * 4096
)

// atlas draws maps from the tile cache.
type atlas struct {
	log     *log.Logger
	tiles   map[flight.TileID]flight.Tile
	zooms   []int
	stale   int // tiles that were left out for their age
	decoded map[shrunkTile]raster
	cells   int // in decoded
}

type shrunkTile struct {
	flight.TileID
	side int // cells, roughly
}

// readAtlas lists the tiles in a cache that were captured after a time.
func readAtlas(log *log.Logger, dir string, after time.Time) *atlas {
	a := &atlas{log: log, tiles: map[flight.TileID]flight.Tile{}, decoded: map[shrunkTile]raster{}}
	if dir == "" {
		return a
	}
	tiles, err := tilecache.Read(dir)
	if err != nil {
		a.log.Printf("no anchors: %v", err)
	}
	for _, tile := range tiles {
		if tile.Captured.Before(after) {
			a.stale++
			continue
		}
		a.tiles[tile.TileID] = tile
		if !slices.Contains(a.zooms, tile.Zoom) {
			a.zooms = append(a.zooms, tile.Zoom)
		}
	}
	return a
}

// tileMetres is the width of a tile at a latitude.
func tileMetres(lat float64, zoom int) float64 {
	_, east := metresPerDegree(lat)
	return math.Ldexp(360*east, -zoom)
}

// draw returns a square map with north up. The zoom with about 64 cells to a
// tile comes first, and the others fill what that leaves empty.
func (a *atlas) draw(middle geo.Point, cell float64, side int) raster {
	out := raster{side, side, slices.Repeat([]float32{nothing}, side*side)}
	misfit := func(zoom int) float64 { return math.Abs(math.Log2(tileMetres(middle.Lat, zoom) / cell / 64)) }
	slices.SortFunc(a.zooms, func(x, y int) int { return cmp.Compare(misfit(x), misfit(y)) })
	for _, zoom := range a.zooms {
		if slices.ContainsFunc(out.pix, isNothing) {
			a.paint(out, middle, cell, zoom)
		}
	}
	return out
}

//go:norace
func (a *atlas) paint(out raster, middle geo.Point, cell float64, zoom int) {
	// On the map, in tiles: a cell's width and height, and the centre of the first cell.
	x0, y0 := flight.MapXY(middle, zoom)
	_, below := flight.MapXY(moved(middle, complex(-cell, 0)), zoom)
	dx, dy := cell/tileMetres(middle.Lat, zoom), below-y0
	x0, y0 = x0-dx*float64(out.w-1)/2, y0-dy*float64(out.h-1)/2
	if !(dx < 1 && dy > 0) {
		return
	}
	first := func(tile int, start, step float64) int {
		return min(max(int(math.Ceil((float64(tile)-start)/step)), 0), out.w)
	}
	for ty := int(math.Floor(y0)); first(ty, y0, dy) < out.h; ty++ {
		for tx := int(math.Floor(x0)); first(tx, x0, dx) < out.w; tx++ {
			tile := a.tile(flight.TileID{Zoom: zoom, X: tx & (1<<zoom - 1), Y: ty}, 1/dx)
			left, right := first(tx, x0, dx), first(tx+1, x0, dx)
			for y, end := first(ty, y0, dy), first(ty+1, y0, dy); y < end && tile.w > 1; y++ {
				v := float32((y0+dy*float64(y)-float64(ty))*float64(tile.h) - 0.5)
				for x := left; x < right; x++ {
					if to := &out.pix[y*out.w+x]; isNothing(*to) {
						*to = tile.at(float32((x0+dx*float64(x)-float64(tx))*float64(tile.w)-0.5), v)
					}
				}
			}
		}
	}
}

// tile returns a tile with about so many cells a side, or an empty raster.
func (a *atlas) tile(id flight.TileID, cells float64) raster {
	key := shrunkTile{id, 1 << max(int(math.Ceil(math.Log2(cells)-0.25)), 1)}
	tile, ok := a.decoded[key]
	listed := a.tiles[id]
	if ok || listed.Path == "" {
		return tile
	}
	if a.cells > maxAtlasCells {
		a.cells = 0
		clear(a.decoded)
	}
	data, _ := os.ReadFile(listed.Path) // decoding then fails
	picture, err := decodeGrey(data, maxTilePixels)
	if err != nil || min(picture.Rect.Dx(), picture.Rect.Dy()) < 2 || listed.SHA256 != "" && listed.SHA256 != fmt.Sprintf("%x", sha256.Sum256(data)) {
		a.log.Printf("leaving out tile %s: it is not a readable JPEG, or not the one that the manifest lists", listed.Path)
		delete(a.tiles, id)
	} else {
		tile = shrink(picture, picture.Rect.Dx()/key.side)
	}
	a.decoded[key], a.cells = tile, a.cells+len(tile.pix)
	return tile
}
