package scenario

import (
	"math"
	"slices"
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/output"
	"tierloop/internal/fc/control"
	"tierloop/internal/service/scenario/fixcheck"
	"tierloop/internal/sim/ground"
	"tierloop/internal/test/testenv"
)

var offTheGlobe = geo.Point{Lat: 120, Lon: 36}

// NaN would be on the good side of "error > limit".
func TestAnAutopilotsEstimateOffTheGlobeIsInfinitelyWrong(t *testing.T) {
	var s session
	route := ground.Lap(ground.Home, 100, 20)
	s.World.Conditions.Route = route
	testenv.Check(t, s.observeLoop(control.Stepped{
		Truth: flight.State{Position: route.Waypoints[0].Point}, Autopilot: []flight.Autopilot{{Position: offTheGlobe, Navigating: true}},
	}))
	if got := s.samples.tail[0].EstimateErrorM; !math.IsInf(got, 1) {
		t.Errorf("the estimate's error is %v, want +Inf", got)
	}
}

// One NaN would make the percentile NaN, and take gcs_error_p95 out of the row.
func TestAPositionOffTheGlobeDoesNotHideTheGroundStationsErrors(t *testing.T) {
	var s session
	at := time.Unix(100, 0)
	s.flights = []*sortie{{judged: true, handOver: at, end: at.Add(time.Minute)}}
	s.recent = output.Fixes{{At: at, Point: ground.Home}}
	s.compareWithLink(output.Fix{At: at, Point: offTheGlobe})
	s.recent = append(s.recent, output.Fix{At: at, Point: offTheGlobe})
	s.compareWithLink(output.Fix{At: at, Point: ground.Home})
	if want := []float64{math.Inf(1), 0}; !slices.Equal(s.stationErrors, want) {
		t.Errorf("the errors are %v, want %v", s.stationErrors, want)
	}
}

// Otherwise the measurement would depend on the phase between the SUT's two timers.
func TestAPositionBetweenTwoFixesAgreesWithTheLink(t *testing.T) {
	s, at := new(session), time.Unix(100, 0)
	s.flights = []*sortie{{judged: true, handOver: at, end: at.Add(time.Minute)}}
	s.recent = output.Fixes{{At: at, Point: ground.Home, Velocity: [3]float64{20, 0, 0}}}
	s.compareWithLink(output.Fix{At: at.Add(180 * time.Millisecond), Point: fixcheck.Moved(ground.Home, 3.6, 0)})
	if s.stationErrors[0] > 0.01 {
		t.Errorf("it is %.2f m off", s.stationErrors[0])
	}
}
