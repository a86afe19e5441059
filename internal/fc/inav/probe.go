package inav

import (
	"context"

	"tierloop/e2e/fc/inav"
	"tierloop/e2e/geo"
	"tierloop/e2e/msp"
	"tierloop/internal/fc/aircraft"
)

type observer struct{ *inav.Observer }

func (o observer) Simulated(ctx context.Context) (bool, error) {
	board, err := o.Board(ctx)
	return board == "SITL", err
}

func (o observer) Describe(ctx context.Context, show func(label, format string, args ...any)) error {
	provider, err := o.Provider(ctx)
	if err != nil {
		return err
	}
	show("setting", "%s = %s", inav.SettingProvider, provider)
	features, err := o.Features(ctx)
	if err != nil {
		return err
	}
	show("feature", "GPS: %s", map[bool]string{true: "yes", false: "no"}[features&msp.FeatureGPS != 0])
	gps, err := o.GPS(ctx)
	if err != nil {
		return err
	}
	show("gps", "fix %d at %s, %d satellites", gps.Fix, geo.FromE7(gps.Lat, gps.Lon), gps.Satellites)
	return nil
}

// Alone has nothing to check: an MSP link leads to one controller only.
func (observer) Alone(context.Context) error { return nil }

func (o observer) SendFix(_ context.Context, at geo.Point, altM float64) error {
	return o.Client().Send(sensorGPS(aircraft.Fix{Position: at, AltM: altM}))
}
