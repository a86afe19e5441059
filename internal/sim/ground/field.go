package ground

import "math"

// crop is how a field looks.
type crop struct {
	bare, grown rgb
	cover       float32 // how much of the soil the plants hide
	patchy      float32 // how much that depends on the soil
	rowsM       float64 // from one row or furrow to the next; 0 for none
	rows        float32 // their contrast
	tramlines   bool
	rough       float32
}

var (
	crops = []crop{
		{rgb{122, 108, 84}, rgb{74, 104, 58}, 0.85, 0.25, 1.5, 0.02, true, 0.05},   // green wheat
		{rgb{140, 128, 86}, rgb{188, 168, 112}, 0.8, 0.25, 1.5, 0.02, true, 0.04},  // ripe wheat
		{rgb{146, 128, 98}, rgb{186, 172, 134}, 0.6, 0.3, 4.6, 0.06, false, 0.05},  // stubble
		{rgb{82, 70, 60}, rgb{126, 108, 88}, 0.45, 0.35, 1.7, 0.06, false, 0.07},   // ploughed
		{rgb{122, 106, 88}, rgb{164, 146, 120}, 0.5, 0.35, 2.9, 0.03, false, 0.04}, // harrowed
		{rgb{128, 112, 88}, rgb{58, 88, 50}, 0.7, 0.35, 2.1, 0.08, false, 0.1},     // maize
		{rgb{138, 120, 96}, rgb{96, 126, 70}, 0.55, 0.4, 1.8, 0.06, true, 0.06},    // beet
		{rgb{104, 122, 72}, rgb{142, 150, 96}, 0.5, 0.3, 5.5, 0.05, false, 0.05},   // mown hay
	}
	meadow      = crop{bare: rgb{136, 134, 90}, grown: rgb{84, 110, 62}, cover: 0.6, patchy: 0.42, rough: 0.09}
	undergrowth = crop{bare: rgb{72, 76, 52}, grown: rgb{46, 64, 42}, cover: 0.5, patchy: 0.4, rough: 0.15}
	verge       = rgb{88, 102, 64}
)

const (
	headlandM = 7.0 // where the tractor turns, and drives along the edge
	stripeM   = 0.1 // the step of a field's table of stripes
)

// stripes returns the brightness of a field by the distance from its edge: rows, the tractor's passes and its wheel marks.
func (k crop) stripes(widthM float64, d *dice) []float32 {
	table := make([]float32, int(widthM/stripeM)+1)
	passM, tramM, seed := d.between(3, 7), d.between(14, 22), d.next()
	for i := range table {
		table[i] = 1
		if k.rowsM == 0 {
			continue
		}
		at := float64(i) * stripeM
		_, row := math.Modf(at / k.rowsM)
		table[i] += k.rows*float32(4*math.Abs(row-0.5)-1) + 0.035*signed(hash(seed, int(at/passM), 0)) + 0.02*signed(hash(seed, int(at/0.7), 1))
		if _, tram := math.Modf((at + tramM/2 - 4) / tramM); k.tramlines {
			table[i] -= 0.2 * share(float32(1-math.Abs(math.Abs(tram-0.5)*tramM-0.9)/0.55))
		}
	}
	return table
}

func (c *canvas) paintField(q quad, k crop, d *dice) {
	if !c.touches(1, q[:]...) {
		return
	}
	bare, grown := d.vary(k.bare, 0.1), d.vary(k.grown, 0.12)
	cover := k.cover + float32(d.between(-0.12, 0.12))
	vergeM := d.between(0.5, 1.6)
	stripes := k.stripes(q[2].minus(q[0]).length()+q[3].minus(q[1]).length(), d)
	if c.day == CameraDay { // it has grown or ripened
		cover, grown = cover+float32(d.between(-0.15, 0.15)), d.vary(grown, 0.08)
	}
	var inward [4]vec
	var offset [4]float64
	for i := range q {
		inward[i] = q[(i+1)%4].minus(q[i]).unit().right()
		offset[i] = inward[i].dot(q[i])
	}
	c.each(0, q[:], func(i int, p vec) {
		along, edge := p.dot(inward[0])-offset[0], p.dot(inward[2])-offset[2]
		end := p.dot(inward[1]) - offset[1]
		if other := p.dot(inward[3]) - offset[3]; other < end {
			end = other
		}
		if along < -0.01 || edge < -0.01 || end < -0.01 {
			return
		}
		if along < edge {
			edge = along
		}
		if end < edge {
			edge = end
		}
		if end < headlandM {
			along = edge
		}
		soil, growth, grain := c.soil[i], c.growth[i], c.grain[i]
		stripe := stripes[min(int(along/stripeM), len(stripes)-1)]
		colour := bare.towards(grown, share(cover+k.patchy*(soil+0.45*growth)))
		colour = colour.times(stripe + 0.05*soil + 0.02*growth + k.rough*grain)
		if edge < 4 {
			colour = colour.towards(verge.times(1+0.2*soil+0.18*grain), share(float32(vergeM-edge)*1.4+0.5+0.7*soil+0.3*grain))
		}
		c.pix[i] = colour
	})
}

func (c *canvas) paintPond(centre vec, radiusM float64, d *dice) {
	water := d.vary(rgb{58, 76, 74}, 0.15)
	c.each(1.6*radiusM+3, []vec{centre}, func(i int, p vec) {
		inside := radiusM*(1+0.2*float64(c.soil[i])) - p.minus(centre).length()
		c.blend(i, rgb{128, 122, 88}.times(1+0.15*c.grain[i]), share(float32(inside+2)/1.5))
		c.blend(i, water.times(1+0.03*c.growth[i]), share(float32(inside)))
	})
}
