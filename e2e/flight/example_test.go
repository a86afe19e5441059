package flight_test

import (
	"fmt"
	"time"

	"tierloop/e2e/flight"
)

func ExamplePlan_Check() {
	dark := flight.Fault{Kind: flight.BlackFrames, At: 20 * time.Second, For: 15 * time.Second}
	fmt.Println(flight.Plan{Length: time.Minute, Faults: []flight.Fault{dark}}.Check())
	fmt.Println(flight.Plan{Length: 30 * time.Second, Faults: []flight.Fault{dark}}.Check())
	// Output:
	// <nil>
	// fault 1 (blackout): 15s from 20s on does not fit into a flight of 30s
}
