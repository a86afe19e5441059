package inav

import (
	"context"
	"fmt"
	"time"

	"tierloop/e2e/fc"
	"tierloop/e2e/geo"
	"tierloop/e2e/msp"
	"tierloop/internal/base/poll"
)

// The checks that a Verdict can name, in the order in which they are made.
const (
	CheckProvider   = "provider"   // gps_provider is MSP
	CheckFeature    = "feature"    // the GPS feature is on
	CheckSensor     = "sensor"     // the GPS driver is running and hears data
	CheckFix        = "fix"        // it holds a 3D fix
	CheckPosition   = "position"   // at a position that was sent
	CheckSatellites = "satellites" // with enough satellites to navigate by
	CheckSteady     = "steady"     // for longer than one message lasts
)

// holdFor is a little longer than the driver keeps a fix after a message.
const holdFor = 1200 * time.Millisecond

// heldFix remembers since when the driver has run without a timeout.
type heldFix struct {
	since    time.Time
	timeouts uint32
}

// Took says whether the GPS driver holds one of the positions as a lasting fix.
// MSP_RAW_GPS alone would not do: it echoes the last message even when GPS is
// switched off. The first time that a fix is seen, Took watches it for 1.2 s.
func (o *Observer) Took(ctx context.Context, sent ...fc.Position) (fc.Verdict, error) {
	if verdict, err := o.checkSetup(ctx); err != nil || verdict.Failed != "" {
		return verdict, err
	}
	before, err := o.GPSStatistics(ctx)
	if err != nil {
		return fc.Verdict{}, err
	}
	verdict, err := o.checkFix(ctx, sent)
	if err != nil || verdict.Failed != "" {
		return verdict, err
	}

	if !poll.Sleep(ctx, time.Until(o.heldSince(before.Timeouts).Add(holdFor))) {
		return no(CheckSteady, "time ran out before the fix had lasted %s", holdFor), nil
	}
	after, err := o.GPSStatistics(ctx)
	if err != nil {
		return fc.Verdict{}, err
	}
	if after.Timeouts != before.Timeouts {
		return no(CheckSteady, "the fix timed out within %s, as after a single message; want a stream, such as 5 Hz", holdFor), nil
	}
	return verdict, nil
}

func (o *Observer) heldSince(timeouts uint32) time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.held.since.IsZero() || o.held.timeouts != timeouts {
		o.held = heldFix{time.Now(), timeouts}
	}
	return o.held.since
}

func (o *Observer) checkSetup(ctx context.Context) (fc.Verdict, error) {
	provider, err := o.Provider(ctx)
	if err != nil {
		return fc.Verdict{}, err
	}
	if provider != ProviderMSP {
		return no(CheckProvider, "%s is %s, want %s", SettingProvider, provider, ProviderMSP), nil
	}
	features, err := o.Features(ctx)
	if err != nil {
		return fc.Verdict{}, err
	}
	if features&msp.FeatureGPS == 0 {
		return no(CheckFeature, "feature GPS is off (mask %#08x), want it on", uint32(features)), nil
	}
	return fc.Verdict{}, nil
}

func (o *Observer) checkFix(ctx context.Context, sent []fc.Position) (fc.Verdict, error) {
	sensors, err := o.Sensors(ctx)
	if err != nil {
		return fc.Verdict{}, err
	}
	gps, err := o.GPS(ctx)
	if err != nil {
		return fc.Verdict{}, err
	}
	at := geo.FromE7(gps.Lat, gps.Lon)
	switch {
	case sensors.GPS != msp.SensorOK && gps.Fix != msp.NoFix:
		return no(CheckSensor, "the GPS sensor reads %d, want %d (ok), though MSP_RAW_GPS echoes %s: the driver is not running; new settings need a reboot",
			sensors.GPS, msp.SensorOK, at), nil
	case sensors.GPS != msp.SensorOK:
		return no(CheckSensor, "the GPS sensor reads %d, want %d (ok): the driver hears no data; its last position is %s", sensors.GPS, msp.SensorOK, at), nil
	case gps.Fix != msp.Fix3D:
		return no(CheckFix, "MSP_RAW_GPS has fix %d at %s, want %d (3D)", gps.Fix, at, msp.Fix3D), nil
	case len(sent) == 0:
		return no(CheckPosition, "MSP_RAW_GPS is at %s, but no position was sent", at), nil
	case !fc.Among(at, sent):
		return no(CheckPosition, "MSP_RAW_GPS is at %s, want %s", at, sent[len(sent)-1]), nil
	}
	least, err := o.byteSetting(ctx, SettingMinSatellites)
	if err != nil {
		return fc.Verdict{}, err
	}
	if gps.Satellites < least {
		return no(CheckSatellites, "the fix has %d satellites, want at least %d (%s)", gps.Satellites, least, SettingMinSatellites), nil
	}
	return fc.Verdict{Uptake: fc.Received, Seen: fmt.Sprintf("the MSP GPS driver holds a 3D fix at %s with %d satellites", at, gps.Satellites)}, nil
}

func no(check, format string, args ...any) fc.Verdict {
	return fc.Verdict{Uptake: fc.No, Failed: check, Seen: fmt.Sprintf(format, args...)}
}
