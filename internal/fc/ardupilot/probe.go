package ardupilot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/geo"
	"tierloop/internal/base/poll"
	"tierloop/internal/fc/aircraft"
)

const (
	rollCall   = 1200 * time.Millisecond // every autopilot sends a heartbeat each second
	ekfTimeout = 2 * time.Second
)

type observer struct {
	*ardupilot.Observer
	connected time.Time
}

func (o observer) Describe(ctx context.Context, show func(label, format string, args ...any)) error {
	for _, name := range []string{"GPS1_TYPE", "EK3_SRC1_POSXY"} {
		value, err := o.Param(ctx, name)
		switch {
		case errors.Is(err, ardupilot.ErrNoParam):
			show("parameter", "%s is absent", name)
		case err != nil:
			return err
		default:
			show("parameter", "%s = %v", name, value)
		}
	}
	gps, err := o.GPS(ctx)
	if err != nil {
		return err
	}
	show("gps", "fix_type %d at %s, %d satellites", gps.FixType, geo.FromE7(gps.Lat, gps.Lon), gps.SatellitesVisible)
	waiting, cancel := context.WithTimeout(ctx, ekfTimeout)
	defer cancel()
	if ekf, err := o.EKF(waiting); err != nil {
		show("estimator", "no report")
	} else {
		show("estimator", "flags %d (%s)", ekf.Flags, ekf.Flags)
	}
	return nil
}

// Alone matters because GPS_INPUT has no target: a router or a shared radio
// hands it to every autopilot, simulated or not.
func (o observer) Alone(ctx context.Context) error {
	if !poll.Sleep(ctx, time.Until(o.connected.Add(rollCall))) {
		return ctx.Err()
	}
	if all := o.Autopilots(); len(all) > 1 {
		return fmt.Errorf("the autopilots %v share this link, and all would get the position: connect to one directly", all)
	}
	return nil
}

// SendFix leaves out the GPS time, from which the autopilot would set its clock.
func (o observer) SendFix(ctx context.Context, at geo.Point, altM float64) error {
	return o.Send(ctx, gpsInput(aircraft.Fix{Position: at, AltM: altM}))
}
