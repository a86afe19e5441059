package placeholder

import (
	"math"
	"math/cmplx"
	"slices"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

// The source labels.
const (
	anchored     = "satellite_anchored"
	propagated   = "visual_propagated"
	deadReckoned = "dead_reckoned"
)

// The strength that a match needs.
const (
	toRegister = 2.0 // with the frame before
	toKeep     = 1.2 // with the map, close to where a recent anchor says
	toFind     = 2.2 // with the map, anywhere else
)

// How far the map is searched, in metres.
const (
	lostRadius = 340
	maxRadius  = 700
)

// navigator turns readings and frames into positions.
type navigator struct {
	*filter // nil until there is a place to start from
	tuning  *tuning
	atlas   *atlas
	climb   climb
	located bool // the filter holds a position, and not only a place to search

	previous, lastGood *view
	anchoredAt         float64
	doubt              float64 // the position's largest variance since then
	misses             int     // frames in a row that the map did not confirm
	elsewhere          vector  // how far from the filter's position the map put the last frames
	votes              int     // how many of them in a row
	hint               *region // from the filter's position
}

// A region is a circle to search.
type region struct {
	offset vector
	radius float64
}

// A sighting is what came of one frame.
type sighting struct {
	Registered     bool         `json:"registered"`
	FrameResidual  *float64     `json:"frame_reprojection_px,omitempty"`
	AnchorResidual *float64     `json:"anchor_reprojection_px,omitempty"`
	Candidates     [][2]float64 `json:"candidates,omitempty"`

	anchored bool
	dark     bool
	state    int     // the frame's, in the filter
	view     *view   // nil when dark
	searched *region // from the filter's position, when the search was a wide one
}

func (s sighting) label() string {
	switch {
	case s.anchored:
		return anchored
	case s.Registered:
		return propagated
	}
	return deadReckoned
}

// see takes a frame. One that repeats the picture before it is frozen, unless the aircraft stands still.
func (n *navigator) see(s shot, repeated bool) (seen sighting) {
	seen.state = n.remember(s.pose)
	if s.picture == nil || s.pose.height < 5 {
		seen.dark = true
		return seen
	}
	s.correction = n.x[viewError]
	v := &view{shot: s, state: seen.state, frame: n.frames}
	v.look(s.cell())
	if seen.dark = v.slopes.contrast < 0.1; seen.dark {
		return seen
	}
	resting := n.rests(v)
	if repeated && !resting {
		if v.pose.airspeed == 0 {
			n.previous = v // the first frame of a still may have had the pose of the one before
		}
		return seen
	}
	n.doubt = max(n.doubt, n.variance(sum{{position, 1}}))
	m, ok := n.register(v, n.previous)
	if !ok && n.lastGood != n.previous {
		m, ok = n.register(v, n.lastGood)
	}
	if ok {
		seen.Registered, seen.FrameResidual = true, new(v.pixels(m.residual))
	} else if n.lastGood == n.previous {
		n.misses = 0 // new ground deserves a new search
		if n.still {
			n.jump(v.state, 0, lostRadius/3) // a still says nothing of where the next is
		}
	}
	n.still = resting || n.still && !ok && v.pose.airspeed == 0
	seen.view = v
	if !repeated || n.misses < n.tuning.searchAfter || n.votes > 0 || n.hint != nil { // a second search would find no more
		n.anchor(v, &seen)
	}
	if n.previous = v; seen.label() != deadReckoned {
		n.lastGood = v
	}
	return seen
}

// rests reports whether a view is taken from the very place and pose of the one before, as a still is.
func (n *navigator) rests(v *view) bool {
	if n.previous == nil {
		return false
	}
	a, b := n.previous.pose, v.pose
	if b.airspeed != 0 || square(a.roll-b.roll)+square(a.pitch-b.pitch)+square(a.yaw-b.yaw)+square(a.height-b.height) > 1e-9 {
		return false
	}
	m := align(v.patches, n.previous.slopes, 0, 2)
	if m.strength() < toRegister || cmplx.Abs(m.shiftAt(0)) > 0.2 {
		return false
	}
	if !n.still { // whatever speed the filter had was wrong, and so is the way that it has gone since
		n.assign(velocity, nil, 0, 0.01)
		n.loosen(v.state+1, square(10))
	}
	return true
}

// register measures the motion since an earlier view.
func (n *navigator) register(v, earlier *view) (match, bool) {
	if earlier == nil || v.frame-earlier.frame >= lag {
		return match{}, false
	}
	if earlier.cell != v.cell {
		earlier.look(v.cell)
	}
	// apart is zero when the two points show the same ground.
	apart := func(point, earlierPoint complex128) (sum, vector) {
		a, fromA := v.ground(point)
		b, fromB := earlier.ground(earlierPoint)
		return append(a, term{b[0].state, -b[0].factor}, term{b[1].state, -b[1].factor}), fromA - fromB
	}
	s, constant := apart(0, 0)
	guess := v.cells(n.value(s) + constant)
	m := align(v.patches, earlier.slopes, guess, 2)
	if m.agreeing < len(v.patches)/2 {
		m = align(v.patches, earlier.slopes, guess, 2*slack)
	}
	if m.strength() < toRegister {
		return m, false
	}
	s, constant = apart(m.point, m.point+m.shift)
	noise := square(0.15*v.cell) + norm(times(v.middle+v.metres(m.point), 0.5*cmplx.Abs(m.twist)))
	surprise := norm(n.value(s)+constant) / (n.variance(s) + noise)
	n.observe(s, -constant, noise+max(surprise/9-1, 0)*(n.variance(s)+noise)) // counts as three sigma at most
	return m, true
}

// anchor looks for a view on the map. A place that the filter cannot believe is
// an outlier, until enough frames in a row agree on it.
func (n *navigator) anchor(v *view, seen *sighting) {
	recent := v.pose.at - n.anchoredAt
	if len(n.atlas.zooms) == 0 || recent < n.tuning.anchorEvery {
		return
	}
	s, _ := v.ground(0)
	near := region{radius: 3 * math.Sqrt(n.variance(s))}
	n.misses++
	var m match
	var ok bool
	if n.votes > 0 {
		m, ok = n.find(v, region{offset: n.elsewhere, radius: 15}, toKeep, seen)
	}
	if needs := toFind; !ok && (near.radius < 30 || n.misses <= 3 && near.radius < lostRadius/2) {
		if recent < 5+n.tuning.anchorEvery && near.radius < 30 {
			needs = toKeep
		}
		m, ok = n.find(v, near, needs, seen)
	}
	if !ok && (n.misses == n.tuning.searchAfter || n.misses == 1 && near.radius >= lostRadius/2 || n.misses%6 == 4 || n.hint != nil && n.misses%3 == 1) {
		seen.searched = &region{radius: max(near.radius, lostRadius)}
		if n.hint != nil && n.misses%12 != 10 { // the operator may be wrong
			seen.searched = n.hint
		}
		m, ok = n.find(v, *seen.searched, toFind, seen)
	}
	if !ok {
		n.votes = 0
		return
	}

	s, constant := v.ground(m.point)
	miss, noise := v.metres(m.shift), square(0.5*v.cell)
	measured := n.value(s) + constant + miss
	if norm(miss) > 12*(n.variance(s)+noise)+square(3) {
		if cmplx.Abs(miss-n.elsewhere) > 15 {
			n.votes = 0
		}
		if n.elsewhere, n.votes = miss, n.votes+1; n.votes < n.tuning.votesToJump {
			return
		}
		n.jump(v.state, miss, 20)
	}
	n.observe(s, measured-constant, noise)
	n.observe(sum{{viewError, 1}}, v.correction+m.twist, square(0.02)+square(v.pose.doubt))
	n.located, n.anchoredAt, n.doubt, n.misses, n.votes, n.hint = true, v.pose.at, 0, 0, 0, nil
	seen.anchored, seen.AnchorResidual = true, new(v.pixels(m.residual))
}

// find matches a view to a region of the map. The match's shift is from where
// the filter expects the view. Ground that repeats itself gives no match.
func (n *navigator) find(v *view, in region, needs float64, seen *sighting) (match, bool) {
	s, constant := v.ground(0)
	reach := int(min(in.radius, maxRadius, 600*v.cell) / v.cell)
	border := 2*slack + reach&^1
	if reach <= slack {
		border = slack + 1
	}
	ground := n.atlas.draw(moved(n.origin, n.value(s)+constant+in.offset), v.cell, viewSide+2*border).slopes()
	var matches []match
	if reach <= slack {
		matches = []match{align(v.patches, ground, 0, slack)}
	} else if matches = search(v, ground); matches == nil {
		return match{}, false
	}
	seen.Candidates = nil
	for _, m := range matches {
		below := moved(n.origin, n.x[v.state]+in.offset+v.metres(m.shift))
		centre := flight.TileAt(below, n.atlas.zooms[0]).Centre()
		if c := [2]float64{centre.Lat, centre.Lon}; !slices.Contains(seen.Candidates, c) {
			seen.Candidates = append(seen.Candidates, c)
		}
	}
	best := matches[0]
	rivalled := slices.ContainsFunc(matches, func(m match) bool {
		return m.strength() > 0.6*best.strength() && cmplx.Abs(m.shiftAt(best.point)-best.shift) > 3
	})
	best.shift += v.cells(in.offset)
	return best, best.strength() >= needs && !rivalled
}

// An estimate is what the SUT believes of one moment.
type estimate struct {
	geo.Point
	Label     string  `json:"source_label"`
	Accuracy  float64 `json:"horiz_accuracy_m"` // the root of the mean squared error
	SemiMajor float64 `json:"cov_semi_major_m"` // of the ellipse that holds 95 %, which here is a circle

	at               float64
	altitude, height float64
	velocity         vector
	speedAccuracy    float64
	climb, heading   float64
	blind            float64 // seconds since the first frame that should have been usable and was not
}

// The least that a moving SUT claims. Its positions rest on the autopilot's attitude, which the
// autopilot corrects by those positions. If it trusts them more than this, the two swing up.
const (
	leastAccuracy      = 3   // m
	leastSpeedAccuracy = 0.9 // m/s
)

func (n *navigator) estimate(at float64) estimate {
	place, bend := n.place(at)
	// Odometry after a blackout seems to tell where the aircraft went, but only an anchor
	// does. And the map and the clock have errors that no filter sees.
	variance := max(n.variance(place), n.doubt) + square(max(1, 0.008*n.last.height)) + norm(n.x[velocity])*square(2*n.last.timing)
	if !n.still {
		variance += square(leastAccuracy)
	}
	e := estimate{
		Point: moved(n.origin, n.value(place)+bend), Accuracy: math.Sqrt(variance), SemiMajor: math.Sqrt(3 * variance),
		at: at, altitude: n.last.altitude, height: n.last.height, heading: n.last.yaw,
		velocity: n.x[velocity] + times(n.accel, at-n.at), speedAccuracy: math.Sqrt(n.variance(sum{{velocity, 1}}) / 2), // on each axis
	}
	if !n.still {
		e.climb, e.speedAccuracy = n.climb.rate, max(e.speedAccuracy, leastSpeedAccuracy)
		e.altitude += e.climb * (at - n.at)
	}
	return e
}
