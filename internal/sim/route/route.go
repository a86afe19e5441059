// Package route owns routes: reading them from missions and lists of
// waypoints, and measuring a flown track against them.
package route

import (
	"errors"
	"fmt"
	"math"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

// SamePlaceM is the distance under which two waypoints have no leg between them.
const SamePlaceM = 1.0

const (
	maxWaypoints           = 10_000
	maxReachM              = 500_000 // from the first waypoint; a Plane's lengths are wrong by 0.1 % there
	minHeightM, maxHeightM = 10.0, 10_000.0

	// An aircraft that turns at a waypoint is off its legs from this far before it until this far after.
	turnBeforeM, turnAfterM = 100, 150
)

// Check says why a route's waypoints cannot be flown, or returns nil.
func Check(r flight.Route) error {
	if len(r.Waypoints) > maxWaypoints {
		return fmt.Errorf("the route has %d waypoints, want at most %d", len(r.Waypoints), maxWaypoints)
	}
	reach := 0.0
	for i, w := range r.Waypoints {
		if err := checkWaypoint(w); err != nil {
			return fmt.Errorf("waypoint %d %w", i+1, err)
		}
		metres := geo.Distance(r.Waypoints[0].Point, w.Point)
		if metres > maxReachM {
			return fmt.Errorf("waypoint %d is %.0f km from the first, want at most %d", i+1, metres/1000, maxReachM/1000)
		}
		reach = max(reach, metres)
	}
	if reach < 10*SamePlaceM {
		return errors.New("a route needs at least two waypoints that are 10 m apart or more")
	}
	return nil
}

func checkWaypoint(w flight.Waypoint) error {
	if !w.Valid() {
		return fmt.Errorf("is at %v, want a latitude and a longitude in degrees", w.Point)
	}
	if !(w.HeightM >= minHeightM && w.HeightM <= maxHeightM) {
		return fmt.Errorf("is %g m above the ground, want %g to %g", w.HeightM, minHeightM, maxHeightM)
	}
	return nil
}

// Distance measures a point against a route, whose last leg leads back to the
// first waypoint. It returns how far off the route the point is, whether the
// nearest point of the route is in a turn (from 100 m before a waypoint until
// 150 m after it), and the route's height above the ground there.
func Distance(r flight.Route, p geo.Point) (offRouteM float64, nearWaypoint bool, heightM float64) {
	if len(r.Waypoints) == 0 || !p.Valid() {
		return math.NaN(), false, math.NaN()
	}
	plane := Plane{p}
	offRouteM = math.Inf(1)
	from := r.Waypoints[0]
	fromNorth, fromEast := plane.Local(from.Point)
	for i := range r.Waypoints {
		to := r.Waypoints[(i+1)%len(r.Waypoints)]
		toNorth, toEast := plane.Local(to.Point)
		north, east := toNorth-fromNorth, toEast-fromEast
		length, share := math.Hypot(north, east), 0.0
		if length > 0 {
			share = min(max(-(fromNorth*north+fromEast*east)/(length*length), 0), 1)
		}
		off := math.Hypot(fromNorth+share*north, fromEast+share*east)
		turning := share*length < turnAfterM || (1-share)*length < turnBeforeM
		if math.Abs(off-offRouteM) < 0.01 { // a leg that is flown both ways
			nearWaypoint = nearWaypoint || turning
		} else if off < offRouteM {
			offRouteM, nearWaypoint, heightM = off, turning, from.HeightM+share*(to.HeightM-from.HeightM)
		}
		from, fromNorth, fromEast = to, toNorth, toEast
	}
	return offRouteM, nearWaypoint, heightM
}
