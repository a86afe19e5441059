package loop

import (
	"math"
	"slices"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/stats"
)

// estimateM is the test plan's 20 m, and the 5 m that ArduPlane's estimator adds to a sound SUT's error.
const estimateM = 25

// room is how far each autopilot strays from the default route in wind, on true positions. ArduPlane
// cuts corners. iNav turns only at the waypoint, and legs of 140 m are too short for it.
var room = map[e2e.Adapter]struct{ offRouteM, heightM float64 }{
	e2e.ArduPilot: {40, 20},
	e2e.INav:      {150, 30},
}

var trackDefines = map[string]string{
	"off_route_max":      "Farthest that the aircraft truly was from its route.",
	"height_error_max":   "Farthest that it truly was above or below the route.",
	"estimate_error_max": "Distance of the autopilot's worst position from the truth.",
	"waypoints_behind":   "How many of the route's longest leg fit into the way flown, less the waypoints that the autopilot reached.",
}

// judgeTrack allows driftM more, for a flight in which something went wrong.
func judgeTrack(t *e2e.T, f *e2e.Flown, driftM float64) {
	track, room := f.Track(), room[t.Adapter()]
	if len(track) < 2 {
		t.Abortf("the autopilot told its position %d times in %v", len(track), f.Duration())
	}
	measure := func(name string, limit float64, value func(flight.Sample) float64) {
		m := t.Declare(name, "m", e2e.AtMost(limit))
		var readings []e2e.Reading
		for _, s := range track {
			readings = append(readings, e2e.Reading{At: s.At, Value: value(s)})
		}
		t.Plot(name, "m", m.Limit(), readings)
		m.Set(stats.Max(stats.Of(track, value)))
	}
	measure("off_route_max", room.offRouteM+estimateM+driftM, func(s flight.Sample) float64 { return s.OffRouteM })
	measure("height_error_max", room.heightM, func(s flight.Sample) float64 { return math.Abs(s.HeightErrorM) })
	measure("estimate_error_max", estimateM+driftM, func(s flight.Sample) float64 { return s.EstimateErrorM })

	var flown, longest float64
	for i, s := range track[1:] {
		flown += geo.Distance(track[i].Truth.Position, s.Truth.Position)
	}
	for i, w := range f.Route.Waypoints {
		longest = max(longest, geo.Distance(w.Point, f.Route.Waypoints[(i+1)%len(f.Route.Waypoints)].Point))
	}
	// An autopilot that overshoots flies farther than the legs are long.
	reached := track[len(track)-1].Autopilot.Reached - track[0].Autopilot.Reached
	t.Measure("waypoints_behind", math.Floor(flown/(longest+2*room.offRouteM))-float64(reached), "", e2e.AtMost(0))
}

var steadyDefines = map[string]string{
	"navigating":              "Share of the flight in which the autopilot flew its mission with a healthy estimator.",
	"position_innovation_p95": "The estimator's position innovation over its gate, at p95; 0 where the firmware reports none.",
	"velocity_innovation_p95": "The same for velocity.",
}

// judgeSteady is for a flight in which the autopilot had no reason to doubt the SUT.
func judgeSteady(t *e2e.T, track []flight.Sample) {
	navigating := func(s flight.Sample) bool { return s.Autopilot.Navigating }
	if !t.Measure("navigating", stats.Percent(track, navigating), "%", e2e.AtLeast(100)) {
		if i := slices.IndexFunc(track, func(s flight.Sample) bool { return !navigating(s) }); i >= 0 {
			t.Notef("the autopilot had %s", track[i].Autopilot.Status)
		}
	}
	p95 := func(value func(flight.Autopilot) float64) float64 {
		return stats.Percentile(stats.Of(track, func(s flight.Sample) float64 { return value(s.Autopilot) }), 95)
	}
	t.Measure("position_innovation_p95", p95(func(a flight.Autopilot) float64 { return a.PositionInnovation }), "", e2e.AtMost(1))
	t.Measure("velocity_innovation_p95", p95(func(a flight.Autopilot) float64 { return a.VelocityInnovation }), "", e2e.AtMost(0.6))
}
