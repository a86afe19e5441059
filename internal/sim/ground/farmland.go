package ground

import "math"

// The land is a slanting, uneven grid of blocks. Roads, tracks and tree lines
// run between blocks, and each block is divided into fields.
const (
	blockM  = 170.0
	unevenM = 32.0 // how far a block's corner strays from the grid
	reachM  = 25.0 // how far a thing or its shadow reaches out of its field
)

// quad is a convex plot, with its corners clockwise.
type quad [4]vec

// at is the point so far along the first side, and so far towards the opposite one.
func (q quad) at(along, across float64) vec {
	return q[0].towards(q[1], along).towards(q[3].towards(q[2], along), across)
}

func (q quad) turned() quad { return quad{q[1], q[2], q[3], q[0]} }

func (q quad) sides() (first, second float64) {
	return q.at(1, 0.5).minus(q.at(0, 0.5)).length(), q.at(0.5, 1).minus(q.at(0.5, 0)).length()
}

func (c *canvas) paintFarmland() {
	sin, cos := math.Sincos(new(dice(c.seed)).between(0.2, 1.3))
	axis := vec{cos, sin}
	node := func(i, j int) vec {
		onGrid := axis.times(float64(i) * blockM).plus(axis.right().times(float64(j) * blockM))
		return onGrid.plus(new(dice(hash(hash(c.seed, 4, 0), i, j))).scatter(unevenM))
	}
	half := c.pixelM * TileSize / 2
	centre, reach := c.corner.plus(vec{half, half}), (half+unevenM+reachM)*math.Sqrt2
	index := func(metres float64) int { return int(math.Floor(metres / blockM)) }
	eachBlock := func(visit func(i, j int)) {
		for j := index(centre.dot(axis.right()) - reach); j <= index(centre.dot(axis.right())+reach); j++ {
			for i := index(centre.dot(axis) - reach); i <= index(centre.dot(axis)+reach); i++ {
				visit(i, j)
			}
		}
	}
	eachBlock(func(i, j int) {
		c.divide(quad{node(i, j), node(i+1, j), node(i+1, j+1), node(i, j+1)}, new(dice(hash(hash(c.seed, 5, 0), i, j))))
	})
	for _, paved := range []bool{false, true} { // roads lie over the tracks that join them
		eachBlock(func(i, j int) {
			if j%3 == 0 == paved {
				c.paintBorder(node(i, j), node(i+1, j), paved, new(dice(hash(hash(c.seed, 6, 0), i, j))))
			}
			if i%4 == 1 == paved {
				c.paintBorder(node(i, j), node(i, j+1), paved, new(dice(hash(hash(c.seed, 7, 0), i, j))))
			}
		})
	}
	c.paintStanding()
}

// divide splits a plot until it is the size of a field.
func (c *canvas) divide(q quad, d *dice) {
	if !c.touches(reachM, q[:]...) {
		return
	}
	long, short := q.sides()
	if long < short {
		q, long, short = q.turned(), short, long
	}
	if long*short < d.between(2200, 7500) {
		c.paintPlot(q, d)
		return
	}
	if short > 70 && d.chance(0.35) { // into strips
		q = q.turned()
	}
	cut := d.between(0.36, 0.64)
	a, b := q.at(cut+d.between(-0.04, 0.04), 0), q.at(cut+d.between(-0.04, 0.04), 1)
	c.divide(quad{q[0], a, b, q[3]}, d.fork())
	c.divide(quad{a, q[1], q[2], b}, d.fork())
	switch kind := d.between(0, 1); {
	case kind < 0.25:
		c.plantRow(a, b, 1.2, 2.4, d)
	case kind < 0.45:
		c.plantRow(a, b, 2.2, 4.5, d)
	}
}

// paintPlot gives a plot its use. Its first side is the longer.
func (c *canvas) paintPlot(q quad, d *dice) {
	long, short := q.sides()
	switch use := d.between(0, 1); {
	case use < 0.07:
		c.paintField(q, undergrowth, d.fork())
		c.plant(q, int(long*short/24), 2.2, 4.8, d)
	case use < 0.19:
		c.paintField(q, meadow, d.fork())
		c.paintFarm(q, d.fork())
	case use < 0.34:
		c.paintField(q, meadow, d.fork())
		if d.chance(0.3) {
			c.paintPond(q.at(d.between(0.3, 0.7), 0.5), short*d.between(0.15, 0.26), d.fork())
		}
		c.plant(q, int(d.between(4, 24)), 0.9, 3.8, d)
	default:
		sown, next, changed := d.fork(), d.fork(), d.chance(0.35)
		if changed && c.day == CameraDay {
			sown = next
		}
		c.paintField(q, pick(sown, crops), sown)
		c.plant(q, int(d.between(0, 2.6)), 1.5, 4.5, d)
	}
}
