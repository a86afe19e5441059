package tilecache

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tierloop/e2e/flight"
	"tierloop/internal/data/table"
)

// MaxDimension is the longest descriptor.
const MaxDimension = 16384

// readDescriptors returns one vector for each tile. Rows for other tiles are passed over.
func readDescriptors(path string, tiles []flight.Tile, dimension int) ([][]float32, error) {
	t, err := table.Open(path, idColumns...)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	columns, err := valueColumns(t)
	if err != nil {
		return nil, err
	}
	if dimension != 0 && dimension != len(columns) {
		return nil, t.Errorf(0, "its descriptors have %d values, and --dimension is %d", len(columns), dimension)
	}
	vectors := make([][]float32, len(tiles))
	listed := lines{}
	for r, err := range t.Rows() {
		if err != nil {
			return nil, err
		}
		id, vector := listed.id(r), make([]float32, len(columns))
		for i, column := range columns {
			value := r.NumberAt(column)
			if math.Abs(value) > 1e15 { // its square would not fit a float32 sum
				r.Failf("%s is %g, too large for a descriptor", t.Header[column], value)
			}
			vector[i] = float32(value)
		}
		if r.Err() != nil {
			return nil, r.Err()
		}
		if i, ok := slices.BinarySearchFunc(tiles, id, flight.Tile.Compare); ok {
			vectors[i] = vector
		}
	}
	if i := slices.IndexFunc(vectors, func(v []float32) bool { return v == nil }); i >= 0 {
		return nil, t.Errorf(0, "no row for tile %s: every tile of the cache needs a descriptor", name(tiles[i].TileID))
	}
	return vectors, nil
}

var valueColumn = regexp.MustCompile(`(?i)^(?:d|dim|v)?[ _-]?(\d{1,5})$`)

// valueColumns returns the places of d0, d1 and so on, which may also start at d1.
func valueColumns(t *table.Table) ([]int, error) {
	places := map[int]int{}
	for i, name := range t.Header {
		if parts := valueColumn.FindStringSubmatch(strings.TrimSpace(name)); parts != nil {
			n, _ := strconv.Atoi(parts[1])
			if _, ok := places[n]; ok {
				return nil, t.Errorf(0, "the header has two columns d%d", n)
			}
			places[n] = i
		}
	}
	if len(places) == 0 || len(places) > MaxDimension {
		return nil, t.Errorf(0, "the header has %d columns named d0, d1 and so on, want 1 to %d", len(places), MaxDimension)
	}
	first := 1
	if _, ok := places[0]; ok {
		first = 0
	}
	columns := make([]int, len(places))
	for i := range columns {
		place, ok := places[first+i]
		if !ok {
			return nil, t.Errorf(0, "the header has no column d%d", first+i)
		}
		columns[i] = place
	}
	return columns, nil
}
