package ground

import "math"

var (
	asphalt = rgb{122, 122, 122}
	dirt    = rgb{178, 164, 136}
	cars    = []rgb{{225, 225, 225}, {40, 42, 48}, {160, 44, 40}, {60, 84, 140}, {170, 174, 178}}
)

// paintBorder paints what runs between two blocks.
func (c *canvas) paintBorder(a, b vec, paved bool, d *dice) {
	if !c.touches(reachM, a, b) {
		return
	}
	along := b.minus(a).unit()
	beside := along.right().times(pick(d, []float64{-1, 1}))
	switch kind := d.between(0, 1); {
	case paved:
		c.paintRoad(a, b)
		traffic := new(dice(hash(d.next(), int(c.day), 0)))
		for traffic.chance(0.5) {
			at := a.towards(b, traffic.between(0.05, 0.95)).plus(beside.times(pick(traffic, []float64{-1.5, 1.5})))
			c.boxes = append(c.boxes, box{centre: at, along: along, halfLength: 2.1, halfWidth: 0.9, heightM: 1.4, colour: pick(traffic, cars)})
		}
		if kind < 0.6 {
			c.plantRow(a.plus(beside.times(8)).plus(along.times(9)), b.plus(beside.times(8)).minus(along.times(9)), 2.2, 4.2, d)
		}
	case kind < 0.6:
		c.paintTrack(a, b)
		if kind < 0.3 {
			c.plantRow(a.plus(beside.times(5)).plus(along.times(7)), b.plus(beside.times(5)).minus(along.times(7)), 1.6, 3.8, d)
		}
	default: // a shelter belt
		a, b = a.plus(along.times(7)), b.minus(along.times(7))
		c.plantRow(a.plus(beside.times(2)), b.plus(beside.times(2)), 2.4, 5, d)
		c.plantRow(a.minus(beside.times(2)), b.minus(beside.times(2)), 1.8, 4, d)
	}
}

// eachNear calls paint for the pixels near a line, with their distances along it and from it.
func (c *canvas) eachNear(a, b vec, reach float64, paint func(i int, alongM, awayM float64)) {
	length, direction := b.minus(a).length(), b.minus(a).unit()
	const pieceM = 12 // short pieces keep to the few pixels near a slanting line
	for from := -reach; from < length+reach; from += pieceM {
		c.each(reach, []vec{a.plus(direction.times(from)), a.plus(direction.times(from + pieceM))}, func(i int, p vec) {
			along, away := p.minus(a).dot(direction), math.Abs(p.minus(a).dot(direction.right()))
			if away > reach || along < from || along >= from+pieceM {
				return
			}
			if beyond := max(-along, along-length); beyond > 0 {
				away = math.Hypot(away, beyond)
			}
			paint(i, along, away)
		})
	}
}

func (c *canvas) paintRoad(a, b vec) {
	length := b.minus(a).length()
	c.eachNear(a, b, 7, func(i int, along, away float64) {
		// The verges stop short of the ends, where they would cross the next road.
		open := share(float32(min(along, length-along)-4) / 3)
		c.blend(i, verge.times(1.05+0.2*c.soil[i]+0.15*c.grain[i]), open*share(float32(6-away)+c.soil[i]))
		c.blend(i, dirt.times(0.9+0.1*c.grain[i]), open*share(float32(4-away)*1.5+0.6*c.soil[i]))
		c.blend(i, asphalt.times(1+0.07*c.soil[i]+0.025*c.grain[i]), c.covered(3-away))
		if away < 1 && math.Mod(along, 9) < 4 {
			c.blend(i, rgb{215, 215, 210}, 0.7*open*c.covered(0.05-away))
		}
	})
}

func (c *canvas) paintTrack(a, b vec) {
	c.eachNear(a, b, 4, func(i int, _, away float64) {
		away += 0.25 * float64(c.soil[i])
		c.blend(i, verge.times(1.15+0.15*c.grain[i]), share(float32(3-away)))
		ruts := share(float32(1.5 - math.Abs(away-0.9)*1.5))
		c.blend(i, dirt.times(1+0.08*c.soil[i]+0.06*c.grain[i]), ruts*share(0.85+0.3*c.soil[i]))
	})
}
