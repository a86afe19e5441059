package main

import (
	"net/http"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/link"
	"tierloop/e2e/sat"
	"tierloop/e2e/tests/positive"
)

// sabotaged are scenarios of the suite, with a fault that is not the SUT's.
var sabotaged = []e2e.Scenario{
	{
		ID: "SABOTAGE-SERVICE", Name: "SMOKE-02 with a service that refuses tiles", Needs: e2e.Satellite,
		Run: func(t *e2e.T) {
			t.Must(t.Satellite().Configure(t.Context(), sat.Behaviour{Status: http.StatusServiceUnavailable}))
			positive.SatelliteService.Run(t)
		},
	},
	{
		ID: "SABOTAGE-LINK", Name: "FT-P-09-iNav with the link cut behind the tap", Needs: e2e.Flying,
		Length: e2e.Length{Quick: time.Second, Full: time.Second},
		Run: func(t *e2e.T) {
			t.Prime(t.FlightOf(time.Second)) // the SUT needs a place to start from
			t.Link().Impair(link.Impairment{Cut: true})
			positive.INavTakesPosition.Run(t)
		},
	},
}
