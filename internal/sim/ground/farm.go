package ground

import "math"

var roofs = []rgb{{158, 88, 68}, {132, 78, 62}, {150, 152, 154}, {196, 198, 200}, {92, 94, 100}, {84, 112, 128}, {172, 164, 150}}

// paintFarm puts a yard, its drive, buildings and trees on a plot.
func (c *canvas) paintFarm(q quad, d *dice) {
	long, short := q.sides()
	along, middle := q[1].minus(q[0]).unit(), d.between(0.4, 0.6)
	centre := q.at(middle, 0.5)
	halfLength, halfWidth := min(long*0.28, 24), min(short*0.16, 8)
	c.paintTrack(centre, q.at(middle, 0))
	yard := d.vary(rgb{164, 156, 140}, 0.1)
	c.each(halfLength+halfWidth+5, []vec{centre}, func(i int, p vec) {
		p = p.minus(centre)
		inside := min(halfLength-math.Abs(p.dot(along)), halfWidth-math.Abs(p.dot(along.right())))
		c.blend(i, yard.times(1+0.1*c.soil[i]+0.05*c.grain[i]), share(float32(inside)*0.6+c.soil[i]+0.8))
	})
	for _, side := range []float64{-1, 1} {
		for at := -halfLength; at < halfLength; {
			b := box{along: along, halfLength: d.between(3.5, 10), heightM: d.between(3, 6.5), colour: d.vary(pick(d, roofs), 0.08), gabled: true}
			b.halfWidth = min(b.halfLength*d.between(0.5, 0.8), 5)
			b.centre = centre.plus(along.times(at + b.halfLength)).plus(along.right().times(side * (halfWidth + b.halfWidth*d.between(0, 0.8))))
			at += 2*b.halfLength + d.between(2, 9)
			if c.stands(0.1, d) {
				c.boxes = append(c.boxes, b)
			}
		}
	}
	c.plantRow(q.at(0.06, 0.1), q.at(0.06, 0.9), 1.5, 4, d)
	c.plantRow(q.at(0.94, 0.1), q.at(0.94, 0.9), 1.2, 3, d)
}
