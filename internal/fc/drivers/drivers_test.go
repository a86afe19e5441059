package drivers_test

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/internal/fc/control"
	"tierloop/internal/fc/drivers"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/test/testenv"
)

// Neither firmware checks a fix's range, so a SUT with wrong units must lead the
// aircraft astray, and leave reports that can be stored and judged.
func TestAFixOffTheGlobeLeavesAStandInsEstimateFinite(t *testing.T) {
	const lat, lon = math.MaxInt32, 361_000_000
	home := geo.Point{Lat: 50, Lon: 36}
	var loop flight.Conditions
	for _, p := range []geo.Point{home, geo.Offset(home, 90, 1500), geo.Offset(home, 45, 1500)} {
		loop.Route.Waypoints = append(loop.Route.Waypoints, flight.Waypoint{Point: p, HeightM: 100})
	}
	encoder := mavlink.Encoder{Source: mavlink.GroundStation}
	for name, fix := range map[string][]byte{
		"ardupilot": encoder.Encode(&apm.MessageGpsInput{FixType: 3, SatellitesVisible: 12, Lat: lat, Lon: lon}),
		"inav":      msp.Encode(msp.Request, msp.SensorGPS{FixType: 3, Satellites: 12, Lat: lat, Lon: lon}),
	} {
		i := testenv.Must(testenv.Must(drivers.Named(name)).Boot(t.Context(), firmware.Spec{Loop: &loop}))
		defer i.Close()
		testenv.Must(i.Begin(t.Context(), time.Now, func(firmware.Port, []byte, time.Duration) {}))
		i.SetGPS(control.GPS{HandedOver: true})
		for at := 5 * time.Second; at < 25*time.Second; at += 200 * time.Millisecond {
			i.Send(firmware.SUTPort, fix)
			testenv.Check(t, i.Advance(t.Context(), at))
		}
		report := i.Report()
		if _, err := json.Marshal(report); err != nil || !report.Autopilot[len(report.Autopilot)-1].Position.Valid() {
			t.Errorf("%s: it reports %+v last (%v)", name, report.Autopilot[len(report.Autopilot)-1], err)
		}
	}
}
