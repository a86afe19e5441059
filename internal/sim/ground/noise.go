package ground

import "math"

func hash(seed uint64, x, y int) uint64 {
	h := (seed+1)*0x9e3779b97f4a7c15 ^ uint64(x)*0xc2b2ae3d27d4eb4f ^ uint64(y)*0x165667b19e3779f9
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	return h ^ h>>32
}

// dice is a stream of random numbers. Every thing has its own, so that each tile that shows it draws the same.
type dice uint64

func (d *dice) next() uint64 {
	*d += 0x632be59bd9b4e019
	return hash(hash(uint64(*d), 0, 0), 0, 0)
}

func (d *dice) fork() *dice { return new(dice(d.next())) }
func (d *dice) between(low, high float64) float64 {
	return low + (high-low)*float64(d.next()>>11)/(1<<53)
}
func (d *dice) chance(p float64) bool { return d.between(0, 1) < p }
func (d *dice) scatter(metres float64) vec {
	return vec{d.between(-metres, metres), d.between(-metres, metres)}
}

// vary makes a colour a little lighter or darker, and shifts its hue.
func (d *dice) vary(c rgb, by float64) rgb {
	c = c.times(float32(d.between(1-by, 1+by)))
	return rgb{c.r * float32(d.between(1-by/2, 1+by/2)), c.g, c.b * float32(d.between(1-by/2, 1+by/2))}
}

func pick[T any](d *dice, choices []T) T { return choices[d.next()%uint64(len(choices))] }

// signed turns a hash into a value from -1 to 1.
func signed(h uint64) float32 { return float32(int32(h)) / (1 << 31) }

// octave is random values on a grid, interpolated.
type octave struct {
	spacingM  float64
	amplitude float32
}

// noise fills a layer with a sum of octaves, leaving out those that are finer than a pixel.
func (c *canvas) noise(out *layer, seed uint64, octaves []octave) {
	clear(out[:])
	for n, o := range octaves {
		if o.spacingM < c.pixelM {
			continue
		}
		seed := hash(seed, n, 0)
		columns, acrosses := c.gridAlong(c.corner.x, o.spacingM)
		rows, downs := c.gridAlong(c.corner.y, o.spacingM)
		var above, below [TileSize]float32
		interpolate := func(line *[TileSize]float32, row int) {
			var nodes [TileSize + 3]float32
			for i := range columns[TileSize-1] - columns[0] + 2 {
				nodes[i] = o.amplitude * signed(hash(hash(seed, columns[0]+i, row), 0, 0))
			}
			for x := range line {
				i := columns[x] - columns[0]
				line[x] = nodes[i] + (nodes[i+1]-nodes[i])*acrosses[x]
			}
		}
		interpolate(&below, rows[0])
		for y, row := 0, rows[0]-1; y < TileSize; y++ {
			for row < rows[y] {
				row++
				above = below
				interpolate(&below, row+1)
			}
			line, down := (*[TileSize]float32)(out[y*TileSize:]), downs[y]
			for x := range line {
				line[x] += above[x] + (below[x]-above[x])*down
			}
		}
	}
}

// gridAlong returns, for each pixel along a side, the node before it and the weight of the node after it.
func (c *canvas) gridAlong(startM, spacingM float64) (nodes [TileSize]int, weights [TileSize]float32) {
	for i := range nodes {
		at := (startM + (float64(i)+0.5)*c.pixelM) / spacingM
		t := at - math.Floor(at)
		nodes[i], weights[i] = int(math.Floor(at)), float32(t*t*(3-2*t))
	}
	return nodes, weights
}
