package ground

import "math"

// tree is a tree or a bush.
type tree struct {
	centre  vec
	radiusM float64
	colour  rgb
	seed    uint64 // of its crown's shape
}

// box is a building or a car.
type box struct {
	centre, along                  vec
	halfLength, halfWidth, heightM float64
	colour                         rgb
	gabled                         bool
}

var (
	foliage     = []rgb{{62, 88, 50}, {74, 98, 54}, {52, 78, 52}, {88, 106, 60}}
	shadowLight = rgb{0.42, 0.47, 0.56} // what the sky alone lights is darker, and bluer
)

// stands reports whether a thing is there on this day. A share of things is there on one day only.
func (c *canvas) stands(changing float64, d *dice) bool {
	changes, on := d.chance(changing), Day(d.next()%2)
	return !changes || on == c.day
}

func (c *canvas) addTree(centre vec, radiusM float64, d *dice) {
	t := tree{centre, radiusM, d.vary(pick(d, foliage), 0.14), d.next()}
	if c.stands(0.06, d) && c.touches(4*radiusM, centre) {
		c.trees = append(c.trees, t)
	}
}

func (c *canvas) plant(q quad, count int, smallest, largest float64, d *dice) {
	for range count {
		c.addTree(q.at(d.between(0.07, 0.93), d.between(0.09, 0.91)), d.between(smallest, largest), d)
	}
}

// plantRow plants a line of trees, with gaps.
func (c *canvas) plantRow(a, b vec, smallest, largest float64, d *dice) {
	length := b.minus(a).length()
	for at := largest; at < length-largest; {
		radius := d.between(smallest, largest)
		c.addTree(a.towards(b, at/length).plus(d.scatter(radius/3)), radius, d)
		if at += radius * d.between(0.9, 1.7); d.chance(0.1) {
			at += d.between(4, 20)
		}
	}
}

// lobe is one of the rounded masses of a crown.
type lobe struct {
	centre  vec
	radiusM float64
}

// lobes are in the order of painting, the top of the crown last.
func (t tree) lobes() []lobe {
	d := dice(t.seed)
	all := make([]lobe, 3+int(2*t.radiusM))
	for i := range all {
		sin, cos := math.Sincos(2.4*float64(i) + d.between(0, 1) + float64(t.seed%7))
		out := t.radiusM * 0.72 * math.Sqrt(1-float64(i+1)/float64(len(all)))
		all[i] = lobe{t.centre.plus(vec{cos, sin}.times(out)), t.radiusM * d.between(0.36, 0.56)}
	}
	return all
}

// inside is how many metres a point is inside the box, and how far it is to the right of its ridge.
func (b box) inside(p vec) (inside, across float64) {
	p = p.minus(b.centre)
	across = p.dot(b.along.right())
	return min(b.halfLength-math.Abs(p.dot(b.along)), b.halfWidth-math.Abs(across)), across
}

// paintStanding paints the shadows of trees and boxes, and then those themselves.
func (c *canvas) paintStanding() {
	darken := func(i int, by float32) { // by the bits, as in share
		c.shade[i] = math.Float32frombits(max(math.Float32bits(c.shade[i]), math.Float32bits(by)))
	}
	for _, t := range c.trees {
		for n, l := range t.lobes() {
			centre := l.centre.plus(c.shadow.times(t.radiusM * (0.7 + 0.45*float64(n%3))))
			c.eachWithin(l.radiusM+0.7, centre, func(i int, from vec) {
				darken(i, 0.92*share(float32(l.radiusM-from.length())*1.5+0.6+0.4*c.grain[i]))
			})
		}
	}
	for _, b := range c.boxes {
		cast := c.shadow.times(b.heightM)
		c.each(b.halfLength+b.halfWidth, []vec{b.centre, b.centre.plus(cast)}, func(i int, p vec) {
			for step := 1.0; step <= 6; step++ {
				inside, _ := b.inside(p.minus(cast.times(step / 6)))
				darken(i, c.covered(inside))
			}
		})
	}
	for i, shade := range &c.shade {
		if p := c.pix[i]; shade > 0 {
			c.blend(i, rgb{p.r * shadowLight.r, p.g * shadowLight.g, p.b * shadowLight.b}, shade)
		}
	}
	for _, b := range c.boxes {
		c.paintBox(b)
	}
	for _, t := range c.trees {
		c.paintTree(t)
	}
}

func (c *canvas) paintBox(b box) {
	slope := float32(0.3 * c.shadow.dot(b.along.right()))
	c.each(b.halfLength+b.halfWidth, []vec{b.centre}, func(i int, p vec) {
		inside, across := b.inside(p)
		lit := 1 + 0.05*c.soil[i] + 0.03*c.grain[i]
		if b.gabled {
			lit += (slope+0.06)*(1-2*c.covered(across)) + 0.12*c.covered(0.1-math.Abs(across))
		}
		c.blend(i, b.colour.times(lit), c.covered(inside))
	})
}

func (c *canvas) paintTree(t tree) {
	sun := c.shadow.unit().times(-1)
	for _, l := range t.lobes() {
		slope, round := sun.times(0.2/l.radiusM+0.26/t.radiusM), 0.14/(l.radiusM*l.radiusM)
		middle := 1 + 0.26*l.centre.minus(t.centre).dot(sun)/t.radiusM
		c.eachWithin(l.radiusM+0.6, l.centre, func(i int, from vec) {
			lit := middle + from.dot(slope) - round*from.dot(from)
			c.blend(i, t.colour.times(float32(lit)+0.2*c.grain[i]), c.covered(l.radiusM-from.length()+0.35*float64(c.grain[i])))
		})
	}
}
