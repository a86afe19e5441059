package placeholder

import (
	"log"
	"sync"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/data/tilecache"
)

const maxTileAge = 365 * 24 * time.Hour

// loadAnchors returns a test for a usable tile under a position. The cache is
// read at the first question, to keep it out of the start-up time.
func loadAnchors(c Config, r *recorder) func(geo.Point) bool {
	usable := sync.OnceValue(func() map[flight.TileID]bool {
		if c.tileDir == "" {
			return nil
		}
		tiles, err := tilecache.Read(c.tileDir)
		if err != nil {
			log.Printf("no anchors: %v", err)
		}
		fresh, stale := map[flight.TileID]bool{}, 0
		for _, tile := range tiles {
			if time.Since(tile.Captured) > maxTileAge && !c.has(trustStaleTiles) {
				stale++
			} else {
				fresh[tile.TileID] = true
			}
		}
		if stale > 0 {
			r.write("tile-load-rejected", struct {
				Reason string `json:"reason"`
				Count  int    `json:"count"`
			}{"stale", stale})
		}
		return fresh
	})
	return func(p geo.Point) bool {
		for zoom := range 23 {
			if usable()[flight.TileAt(p, zoom)] {
				return true
			}
		}
		return false
	}
}
