package fc_test

import (
	"fmt"

	"tierloop/e2e/fc"
)

// A position counts as sent when it is the same on the wire, which has seven decimals.
func ExampleAmong() {
	sent := []fc.Position{{Lat: 50.07500004, Lon: 36.15}}
	fmt.Println(fc.Among(fc.Position{Lat: 50.075, Lon: 36.15}, sent), fc.Among(fc.Position{Lat: 50.0750001, Lon: 36.15}, sent))
	// Output: true false
}
