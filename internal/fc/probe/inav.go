package probe

import (
	"context"

	"tierloop/e2e/fc/inav"
	"tierloop/e2e/geo"
	"tierloop/e2e/msp"
)

type iNav struct{ *inav.Observer }

func (n iNav) Simulated(ctx context.Context) (bool, error) {
	board, err := n.Board(ctx)
	return board == "SITL", err
}

func (n iNav) describe(ctx context.Context, show printer) error {
	provider, err := n.Provider(ctx)
	if err != nil {
		return err
	}
	show("setting", "%s = %s", inav.SettingProvider, provider)
	features, err := n.Features(ctx)
	if err != nil {
		return err
	}
	show("feature", "GPS: %s", yesNo(features&msp.FeatureGPS != 0))
	gps, err := n.GPS(ctx)
	if err != nil {
		return err
	}
	show("gps", "fix %d at %s, %d satellites", gps.Fix, geo.FromE7(gps.Lat, gps.Lon), gps.Satellites)
	return nil
}

// alone holds by design: an MSP link has two ends.
func (iNav) alone(context.Context) error { return nil }

func (n iNav) send(_ context.Context, fix Fix) error {
	m := msp.SensorGPS{
		FixType: 3, Alt: int32(fix.Alt * 100), Satellites: satellites, HDOP: hdop * 100, Yaw: msp.NoYaw,
		HorizontalAccuracy: accuracyMetres * 1000, VerticalAccuracy: accuracyMetres * 1000,
	}
	m.Lat, m.Lon = fix.E7()
	return n.Client().Send(m)
}
