package placeholder

import (
	"math"
	"slices"

	"tierloop/e2e/geo"
)

// A reading is what the flight controller says of one moment.
type reading struct {
	at               float64    // seconds on the SUT's clock
	roll, pitch, yaw float64    // radians
	force            [3]float64 // on the accelerometers: forward, right and down, in m/s²
	height           float64    // above the ground
	altitude         float64    // above sea level
	airspeed         float64    // 0 when there is none

	timing float64 // how far off at may be, in seconds
	doubt  float64 // how far off the attitude may be for that, in radians
	held   bool    // it repeats an old reading, for want of a new one
}

// A gpsFix is a position that the flight controller gives.
type gpsFix struct {
	geo.Point
	at       float64
	velocity vector
	accuracy float64
}

// history is the last seconds of readings, oldest first.
type history []reading

func (h *history) add(r reading) {
	*h = append(*h, r)
	for (*h)[0].at < r.at-5 {
		*h = (*h)[1:]
	}
}

func (h history) newest() reading { return h[len(h)-1] }

// pose is the reading at a time, between the two around it.
func (h history) pose(at float64) reading {
	next := slices.IndexFunc(h, func(r reading) bool { return r.at >= at })
	if next <= 0 {
		r := h[(next+len(h))%len(h)]
		r.at, r.doubt = at, min(0.3*math.Abs(at-r.at), 0.3)
		return r
	}
	a, r := h[next-1], h[next]
	share := (at - a.at) / (r.at - a.at)
	between := func(from, change float64) float64 { return from + share*change }
	r.roll, r.pitch = between(a.roll, r.roll-a.roll), between(a.pitch, r.pitch-a.pitch)
	r.yaw, r.height = between(a.yaw, math.Remainder(r.yaw-a.yaw, 2*math.Pi)), between(a.height, r.height-a.height)
	earlier, later := h[max(next-2, 0)], h[next]
	rate := math.Hypot(later.roll-earlier.roll, later.pitch-earlier.pitch) / (later.at - earlier.at)
	r.at, r.doubt = at, rate*r.timing+0.1*square(min(later.at-a.at, 2))*share*(1-share)
	return r
}

// climb is a complementary filter that gets the vertical speed from the height and the accelerometers.
type climb struct{ height, rate, bias float64 }

func (c *climb) advance(r reading, dt float64) {
	up := 0.0
	if r.force != [3]float64{} {
		up = -euler(r.roll, r.pitch, 0).turn(r.force)[2] - gravity
	}
	miss := r.height - c.height - c.rate*dt
	if math.Abs(miss) > 8 || dt > 0.6 {
		*c = climb{height: r.height}
		return
	}
	const w = 0.8 // rad/s
	c.height += (c.rate + 3*w*miss) * dt
	c.rate += (up + c.bias + 3*w*w*miss) * dt
	c.bias += w * w * w * miss * dt
}
