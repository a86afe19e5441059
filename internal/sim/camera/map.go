package camera

import (
	"container/list"
	"context"
	"fmt"
	"math/bits"
	"sync"

	"tierloop/e2e/flight"
)

// mapBytes is the most that a Map keeps.
const mapBytes = 48 << 20

// offMap is the Y, Cb and Cr of ground that the map does not have.
var offMap = [3]uint8{110, 128, 128}

// Map is flat ground, made of web-Mercator tiles. It keeps the tiles that were
// used last, decoded and scaled. It is safe for concurrent use.
type Map struct {
	zoom       int
	groundAltM float64
	tile       func(context.Context, flight.TileID) ([]byte, error)

	mu      sync.Mutex
	kept    map[tileKey]*list.Element
	byUse   list.List // of *keptTile, the latest first
	bytes   int
	maxSize int
}

// tileKey names a tile as it was decoded (level 0), or one channel of it scaled to level texels a side.
type tileKey struct{ x, y, channel, level int }

type keptTile struct {
	key     tileKey
	picture picture // nil where the map has no tile
}

// NewMap returns ground at a height above the sea. tile returns a JPEG or PNG,
// or no bytes where the map has none. It is only asked for tiles at zoom.
func NewMap(zoom int, groundAltM float64, tile func(context.Context, flight.TileID) ([]byte, error)) *Map {
	return &Map{zoom: zoom, groundAltM: groundAltM, tile: tile, kept: map[tileKey]*list.Element{}, maxSize: mapBytes}
}

// levelFor returns the largest of 1, 2, 3, 4, 6, 8, 12, 16 and so on that is at
// most side. With two levels an octave, no seam shows where a picture changes level.
func levelFor(side float64) int {
	n := max(int(side), 1)
	dropped := max(bits.Len(uint(n))-2, 0)
	return n >> dropped << dropped
}

// read fills out with one channel of the map, at level texels to a tile, from a texel on.
func (m *Map) read(ctx context.Context, out plane, channel, level, left, top int) error {
	within := func(texel int) int { return (texel%level + level) % level }
	for y := 0; y < out.height; y += level - within(top+y) {
		for x := 0; x < out.width; x += level - within(left+x) {
			inX, inY := within(left+x), within(top+y)
			tile, err := m.get(ctx, tileKey{(left + x - inX) / level, (top + y - inY) / level, channel, level})
			if err != nil {
				return err
			}
			part := out.crop(x, y, level-inX, level-inY)
			if tile == nil {
				part.fill(offMap[channel])
				continue
			}
			from := tile[0].pix[inY*tile[0].stride+inX:]
			for row := range part.height {
				copy(part.row(row), from[row*tile[0].stride:])
			}
		}
	}
	return nil
}

func (m *Map) get(ctx context.Context, key tileKey) (picture, error) {
	key.x &= 1<<m.zoom - 1 // the map joins up at the date line
	m.mu.Lock()
	element, ok := m.kept[key]
	if ok {
		m.byUse.MoveToFront(element)
	}
	m.mu.Unlock()
	if ok {
		return element.Value.(*keptTile).picture, nil
	}
	p, err := m.load(ctx, key)
	if err == nil {
		m.keep(&keptTile{key, p})
	}
	return p, err
}

func (m *Map) load(ctx context.Context, key tileKey) (picture, error) {
	if key.level > 0 {
		whole, err := m.get(ctx, tileKey{x: key.x, y: key.y})
		if key.channel >= len(whole) { // no tile, or a grey one, whose Cb and Cr are those of offMap
			return nil, err
		}
		return picture{whole[key.channel].resized(key.level, key.level)}, nil
	}
	if key.y < 0 || key.y >= 1<<m.zoom {
		return nil, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var p picture
	data, err := m.tile(ctx, flight.TileID{Zoom: m.zoom, X: key.x, Y: key.y})
	if err == nil && len(data) > 0 {
		p, err = decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("tile %d/%d/%d of the map: %w", m.zoom, key.x, key.y, err)
	}
	return p, nil
}

func (t *keptTile) size() int {
	size := 256 // its place in the map and the list
	for _, channel := range t.picture {
		size += len(channel.pix)
	}
	return size
}

func (m *Map) keep(t *keptTile) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kept[t.key] != nil {
		return // another picture loaded it meanwhile
	}
	m.kept[t.key] = m.byUse.PushFront(t)
	for m.bytes += t.size(); m.bytes > m.maxSize; {
		oldest := m.byUse.Remove(m.byUse.Back()).(*keptTile)
		delete(m.kept, oldest.key)
		m.bytes -= oldest.size()
	}
}
