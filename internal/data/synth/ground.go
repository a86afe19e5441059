package synth

import (
	"io"

	"tierloop/e2e/flight"
	"tierloop/internal/sim/ground"
)

// The names of package ground, until tilecache imports that.
const (
	Zoom     = ground.Zoom
	TileSize = ground.TileSize
)

// Descriptor is ground.Descriptor.
var Descriptor = ground.Descriptor

// Tile writes ground.Tile.
func Tile(w io.Writer, seed uint64, id flight.TileID) error {
	_, err := w.Write(ground.Tile(seed, ground.CacheDay, id))
	return err
}
