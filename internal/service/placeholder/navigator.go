package placeholder

import (
	"time"

	"tierloop/e2e/geo"
)

// The source labels.
const (
	anchored     = "satellite_anchored"
	propagated   = "visual_propagated"
	deadReckoned = "dead_reckoned"
)

// Distances in metres.
const (
	anchoredAccuracy = 3
	visualAccuracy   = 4.5
	driftPerFrame    = 8 // added to the accuracy for each frame without a position
	outlierGate      = 300
	spoofGate        = 150
	altitude         = 150 // a mark has none
)

// estimate is what the SUT says about its position.
type estimate struct {
	geo.Point
	Label    string  `json:"source_label"`
	Accuracy float64 `json:"horiz_accuracy_m"`
}

// fixType degrades from 3D to 2D to none as the accuracy does.
func (e estimate) fixType() uint8 {
	switch {
	case e.Accuracy > 500:
		return 1
	case e.Accuracy > 100:
		return 2
	}
	return 3
}

// navigator turns frames into estimates. Its positions depend on the sequence
// of frames and not on when they came, so that two runs give the same ones.
type navigator struct {
	defects
	anchors   func(geo.Point) bool // is there a usable tile here?
	restarted bool

	estimate
	known           bool
	seen            geo.Point // in the last frame that was believed
	bearing, stride float64   // from the frame before that
	blind           int       // frames since then without a position
	outliers        int       // frames since then that were not believed
}

// see takes a frame's position, if it has one, and reports whether there is a
// new estimate. A repeat of the previous frame gives none.
func (n *navigator) see(p geo.Point, located bool) bool {
	switch {
	case n.has(echoTelemetry):
		return n.known
	case !located && !n.known && n.has(inventOrigin):
		n.begin(geo.Point{Lat: 50, Lon: 36})
	case !located && !n.known:
		return false
	case !located:
		n.blind++
		n.coast(deadReckoned)
	case p == n.seen && n.Label != deadReckoned && n.outliers == 0:
		return false
	case n.isOutlier(p):
		n.outliers++
		n.coast(propagated)
	default:
		n.believe(p)
	}
	return true
}

// isOutlier gives in after three frames in a row, which then outvote the track.
func (n *navigator) isOutlier(p geo.Point) bool {
	return n.known && n.outliers < 3 && !n.has(trustOutliers) && geo.Distance(p, n.Point) > outlierGate+n.Accuracy
}

func (n *navigator) believe(p geo.Point) {
	if n.seen != (geo.Point{}) {
		n.bearing, n.stride = geo.Bearing(n.seen, p), geo.Distance(n.seen, p)/float64(1+n.blind+n.outliers)
	}
	n.estimate = estimate{p, propagated, visualAccuracy}
	if n.anchors(p) {
		n.estimate = estimate{p, anchored, anchoredAccuracy}
	}
	n.known, n.seen, n.blind, n.outliers = true, p, 0, 0
}

func (n *navigator) coast(label string) {
	n.Point = geo.FromE7(geo.Offset(n.Point, n.bearing, n.stride).E7())
	if !n.has(overconfident) {
		n.Accuracy += driftPerFrame
	}
	if !n.has(hideBlackout) {
		n.Label = label
	}
}

// hold lets time pass with no frames at all, so with nothing to count steps by.
func (n *navigator) hold(d time.Duration) {
	n.Label = deadReckoned
	n.Accuracy += 3 * driftPerFrame * d.Seconds()
}

// hear takes a GPS fix, and reports whether it became the estimate. Only the
// first one does: it is the origin.
func (n *navigator) hear(p geo.Point) bool {
	switch {
	case n.has(echoTelemetry):
		n.estimate, n.known = estimate{p, anchored, anchoredAccuracy}, true
	case !n.known:
		n.begin(p)
	case n.has(followSpoof) && n.blind > 0:
		n.Point = p
	default:
		return false
	}
	return true
}

func (n *navigator) begin(origin geo.Point) {
	n.estimate, n.known = estimate{origin, deadReckoned, visualAccuracy}, true
}

func (n *navigator) output() estimate {
	e := n.estimate
	if n.has(positionBias) {
		e.Point = geo.Offset(e.Point, 0, 80)
	}
	if n.has(lostAfterRestart) && n.restarted {
		e.Point = geo.Offset(e.Point, 0, 500)
	}
	return e
}
