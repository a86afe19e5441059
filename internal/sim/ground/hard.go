package ground

import "math"

// Two places are hard to navigate over. They lie north and south of the default route, for every seed.
var (
	lake    = vec{0, -hardM}
	orchard = vec{0, hardM}
)

const (
	hardM           = 560.0 // from Home to their middles
	hardHalfLengthM = 210.0 // east to west
	hardHalfWidthM  = 140.0

	// orchardSpacingM is the distance after which the orchard repeats, to the east and to the south.
	orchardSpacingM = tileM / 8
)

var hardCorner = vec{hardHalfLengthM, hardHalfWidthM}

// paintLake paints water that has no feature at all, inside a shore.
func (c *canvas) paintLake() {
	c.each(30, []vec{lake.minus(hardCorner), lake.plus(hardCorner)}, func(i int, p vec) {
		p = p.minus(lake)
		inside := float32(hardHalfWidthM*(1-vec{p.x / hardHalfLengthM, p.y / hardHalfWidthM}.length())) + 3*c.soil[i]
		if inside < -12 {
			return
		}
		c.blend(i, meadow.grown.times(1+0.15*c.soil[i]+0.12*c.grain[i]), share((inside+12)/2))
		c.blend(i, dirt.times(0.95+0.06*c.grain[i]), share((inside+3)/2))
		c.blend(i, rgb{112, 124, 106}.towards(rgb{74, 100, 112}, share(inside/14)), share(inside))
	})
}

// paintOrchard paints trees that are all alike, on a grid, inside a track.
func (c *canvas) paintOrchard() {
	northWest, southEast := orchard.minus(hardCorner), orchard.plus(hardCorner)
	sun := c.shadow.unit().times(-1)
	c.each(0, []vec{northWest, southEast}, func(i int, p vec) {
		p = p.minus(orchard)
		if math.Abs(p.x) > hardHalfLengthM || math.Abs(p.y) > hardHalfWidthM {
			return
		}
		p = vec{p.x - orchardSpacingM*math.Round(p.x/orchardSpacingM), p.y - orchardSpacingM*math.Round(p.y/orchardSpacingM)}
		leaves := signed(hash(hash(c.seed, int(math.Floor(p.x/0.7)), int(math.Floor(p.y/0.7))), 0, 0))
		const radiusM = 3.2
		floor := meadow.bare.towards(dirt, c.covered(2-math.Abs(p.y))*0.6).times(1 + 0.05*leaves)
		c.pix[i] = floor.times(1 - 0.5*c.covered(radiusM-p.minus(c.shadow.times(radiusM)).length()))
		crown := foliage[1].times(1 + float32(0.3*p.dot(sun)/radiusM) + 0.16*leaves)
		c.blend(i, crown, c.covered(radiusM-p.length()+0.3*float64(leaves)))
	})
	around := quad{northWest, {southEast.x, northWest.y}, southEast, {northWest.x, southEast.y}}
	for i := range around {
		c.paintTrack(around[i], around[(i+1)%4])
	}
}
