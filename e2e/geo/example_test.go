package geo_test

import (
	"fmt"

	"tierloop/e2e/geo"
)

func Example() {
	home := geo.Point{Lat: 50, Lon: 36}
	east := geo.Offset(home, 90, 100)
	fmt.Printf("%.1f m at %.0f°\n", geo.Distance(home, east), geo.Bearing(home, east))
	// Output: 100.0 m at 90°
}
