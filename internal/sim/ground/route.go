package ground

import (
	"math"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

// corner is a waypoint in metres north and east of a route's middle, and in shares of its height.
type corner struct{ north, east, height float64 }

// routeAround places corners around a middle, with their distances multiplied by scale.
func routeAround(middle geo.Point, scale, heightM, airspeed float64, corners ...corner) flight.Route {
	route := flight.Route{Airspeed: airspeed}
	for _, c := range corners {
		p := geo.Offset(middle, math.Atan2(c.east, c.north)*180/math.Pi, scale*math.Hypot(c.north, c.east))
		route.Waypoints = append(route.Waypoints, flight.Waypoint{Point: geo.FromE7(p.E7()), HeightM: heightM * c.height})
	}
	return route
}

// turnScale is how much more room than at 20 m/s the turns need.
func turnScale(airspeed float64) float64 { return max(airspeed*airspeed/400, 1) }

// Lap is the default route: the outline of a cross, 420 m wide at 20 m/s. It
// turns left once and right twice every 18 s, and climbs and descends by 15% of its height.
func Lap(middle geo.Point, heightM, airspeed float64) flight.Route {
	return routeAround(middle, 70*turnScale(airspeed), heightM, airspeed,
		corner{1, -3, 1}, corner{1, -1, 1}, corner{3, -1, 1}, corner{3, 1, 1.05}, corner{1, 1, 1.1}, corner{1, 3, 1.1},
		corner{-1, 3, 1.1}, corner{-1, 1, 1.05}, corner{-3, 1, 1}, corner{-3, -1, 0.95}, corner{-1, -1, 0.95}, corner{-1, -3, 1})
}

// SmallLap is for a map that has no room for Lap: a square with sides of 160 m at 20 m/s, flown to the right.
func SmallLap(middle geo.Point, heightM, airspeed float64) flight.Route {
	return routeAround(middle, 80*turnScale(airspeed), heightM, airspeed, corner{1, -1, 1}, corner{1, 1, 1}, corner{-1, 1, 1.05}, corner{-1, -1, 1})
}

// OverLake crosses the lake, which is 420 m long, to the east and back, again and again.
func OverLake(heightM, airspeed float64) flight.Route { return across(hardM, heightM, airspeed) }

// OverOrchard crosses the orchard as OverLake does the lake.
func OverOrchard(heightM, airspeed float64) flight.Route { return across(-hardM, heightM, airspeed) }

// across is a bow tie that starts over farmland. It is never there for long, so a SUT that is slow to start still meets the hard ground.
func across(north, heightM, airspeed float64) flight.Route {
	const west, east, aside = -hardHalfLengthM - 150, hardHalfLengthM + 110, 60
	return routeAround(Home, 1, heightM, airspeed,
		corner{north - aside, west, 1}, corner{north + aside, east, 1}, corner{north - aside, east, 1}, corner{north + aside, west, 1})
}
