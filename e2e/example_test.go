package e2e_test

import (
	"fmt"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/stats"
)

// A scenario is data plus one function. runner.Main runs it.
func ExampleScenario() {
	onRoute := e2e.Scenario{
		ID: "MY-02", Name: "the aircraft stays on its route", Needs: e2e.ClosedLoop, Stepped: true,
		Length: e2e.Length{Quick: time.Minute},
		Run: func(t *e2e.T) {
			off := stats.Of(t.Fly(flight.Plan{}).Track(), func(s flight.Sample) float64 { return s.OffRouteM })
			t.Measure("off_route", stats.Max(off), "m", e2e.AtMost(40))
		},
	}
	fmt.Println(onRoute.Needs.Names(), e2e.AtMost(40))
	// Output: [closed_loop] at most 40
}
