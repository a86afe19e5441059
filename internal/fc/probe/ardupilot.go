package probe

import (
	"context"
	"errors"
	"fmt"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/geo"
	"tierloop/internal/base/poll"
)

const (
	rollCall    = 1200 * time.Millisecond // every autopilot sends a heartbeat each second
	ekfPatience = 2 * time.Second
)

type arduPilot struct {
	*ardupilot.Observer
	connected time.Time
}

func (a *arduPilot) describe(ctx context.Context, show printer) error {
	for _, name := range []string{"GPS1_TYPE", "EK3_SRC1_POSXY"} {
		value, err := a.Param(ctx, name)
		switch {
		case errors.Is(err, ardupilot.ErrNoParam):
			show("parameter", "%s is absent", name)
		case err != nil:
			return err
		default:
			show("parameter", "%s = %v", name, value)
		}
	}
	gps, err := a.GPS(ctx)
	if err != nil {
		return err
	}
	show("gps", "fix_type %d at %s, %d satellites", gps.FixType, geo.FromE7(gps.Lat, gps.Lon), gps.SatellitesVisible)
	patience, cancel := context.WithTimeout(ctx, ekfPatience)
	defer cancel()
	if ekf, err := a.EKF(patience); err != nil {
		show("estimator", "no report")
	} else {
		show("estimator", "flags %d (%s)", ekf.Flags, ekf.Flags)
	}
	return nil
}

// alone matters because GPS_INPUT has no target: a router or a shared radio
// hands it to every autopilot, simulated or not.
func (a *arduPilot) alone(ctx context.Context) error {
	if !poll.Sleep(ctx, time.Until(a.connected.Add(rollCall))) {
		return ctx.Err()
	}
	if all := a.Autopilots(); len(all) > 1 {
		return fmt.Errorf("the autopilots %v share this link, and all would get the position: connect to one directly", all)
	}
	return nil
}

// send leaves out the GPS time, from which the autopilot would set its clock.
func (a *arduPilot) send(ctx context.Context, fix Fix) error {
	m := &apm.MessageGpsInput{
		FixType: uint8(apm.GPS_FIX_TYPE_3D_FIX), Alt: float32(fix.Alt), SatellitesVisible: satellites,
		Hdop: hdop, Vdop: hdop, HorizAccuracy: accuracyMetres, VertAccuracy: accuracyMetres, SpeedAccuracy: 0.25,
	}
	m.Lat, m.Lon = fix.E7()
	return a.Send(ctx, m)
}
