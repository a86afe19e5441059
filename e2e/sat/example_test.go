package sat_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"

	"tierloop/e2e/sat"
)

// A scenario gets its client from t.Satellite().
func ExampleClient_Audit() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"entries": [{"latitude": 50.075, "longitude": 36.15, "tile_zoom": 18}]}`)
	}))
	defer service.Close()

	client, err := sat.New(new(net.Dialer).DialContext, service.URL, sat.Auth{Type: sat.None})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	tiles, err := client.Audit(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tiles[0].Latitude, tiles[0].Longitude, tiles[0].Zoom)
	// Output: 50.075 36.15 18
}
