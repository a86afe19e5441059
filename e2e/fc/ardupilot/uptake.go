package ardupilot

import (
	"context"
	"fmt"
	"slices"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"golang.org/x/sync/errgroup"

	"tierloop/e2e/fc"
	"tierloop/e2e/geo"
)

// The checks that Took makes, in order, as a Verdict names them. Passing the
// first three is fc.Received, and passing all is fc.Used.
const (
	CheckGPSType   = "gps type"
	CheckFix       = "fix"
	CheckPosition  = "position"
	CheckSource    = "position source"
	CheckEstimator = "estimator"
	CheckFresh     = "fresh fix"
	CheckEstimate  = "estimate"
)

const (
	gpsTypeMAV = 14
	sourceNone = 0
	sourceGPS  = 3

	nearMetres = 10
	// The driver holds a fix for 4 s and the estimator's flags outlast it by 3 s,
	// so both look healthy for a while after a source has fallen silent.
	maxFixAge = 2 * time.Second
	// An autopilot with its EKF switched off never reports on it.
	estimatorTimeout = 3 * time.Second
)

// Highest is fc.Used: ArduPilot reports on its estimator.
func (o *Observer) Highest() fc.Uptake { return fc.Used }

// Took says how far the sent positions have got, from reports that it requests now.
func (o *Observer) Took(ctx context.Context, sent ...fc.Position) (fc.Verdict, error) {
	wrong, err := o.checkGPSType(ctx)
	if err != nil || wrong != "" {
		return fc.Verdict{Failed: CheckGPSType, Seen: wrong}, err
	}
	gps, err := o.GPS(ctx)
	if err != nil {
		return fc.Verdict{}, err
	}
	fix := geo.FromE7(gps.Lat, gps.Lon)
	switch {
	case gps.FixType < apm.GPS_FIX_TYPE_3D_FIX:
		return fc.Verdict{Failed: CheckFix, Seen: fmt.Sprintf("GPS_RAW_INT has fix_type %d, want 3 or more", gps.FixType)}, nil
	case len(sent) == 0:
		return fc.Verdict{Failed: CheckPosition, Seen: fmt.Sprintf("GPS_RAW_INT is at %s, but no position was sent", fix)}, nil
	case !fc.Among(fix, sent):
		return fc.Verdict{Failed: CheckPosition, Seen: fmt.Sprintf("GPS_RAW_INT is at %s, want %s", fix, sent[len(sent)-1])}, nil
	}
	failed, seen, err := o.checkUse(ctx, gps)
	switch {
	case err != nil:
		return fc.Verdict{}, err
	case failed != "":
		return fc.Verdict{Uptake: fc.Received, Failed: failed, Seen: seen}, nil
	}
	return fc.Verdict{Uptake: fc.Used, Seen: seen}, nil
}

// checkGPSType says what is wrong, if anything. GPS_TYPE is the name before 4.6.
func (o *Observer) checkGPSType(ctx context.Context) (string, error) {
	name, value, err := o.setting(ctx, "GPS1_TYPE", "GPS_TYPE")
	if err != nil || value == gpsTypeMAV {
		return "", err
	}
	return fmt.Sprintf("%s is %v, want 14 (MAV)", name, value), nil
}

// checkSources makes sure that an absolute position can have come only from
// GPS, because nothing on the wire says which source set is active.
func (o *Observer) checkSources(ctx context.Context) (string, error) {
	var sources []float32
	for set := 1; set <= 3; set++ {
		name, source, err := o.setting(ctx, fmt.Sprintf("EK3_SRC%d_POSXY", set))
		if err != nil {
			return "", err
		}
		if source != sourceNone && source != sourceGPS {
			return fmt.Sprintf("%s is %v, so the estimate may not come from GPS; want 3 (GPS) or 0 (none)", name, source), nil
		}
		sources = append(sources, source)
	}
	if !slices.Contains(sources, sourceGPS) {
		return "no EK3_SRCn_POSXY is 3 (GPS)", nil
	}
	return "", nil
}

func (o *Observer) checkUse(ctx context.Context, gps *apm.MessageGpsRawInt) (failed, seen string, err error) {
	if wrong, err := o.checkSources(ctx); err != nil || wrong != "" {
		return CheckSource, wrong, err
	}
	var ekf *apm.MessageEkfStatusReport
	var estimate *apm.MessageGlobalPositionInt
	limited, cancel := context.WithTimeout(ctx, estimatorTimeout)
	defer cancel()
	var reports errgroup.Group
	reports.Go(func() (err error) { ekf, err = o.EKF(limited); return err })
	reports.Go(func() (err error) { estimate, err = o.Estimate(ctx); return err })
	if err := reports.Wait(); estimate == nil || err != nil && (ctx.Err() != nil || o.ended.Err() != nil) {
		return "", "", err
	}
	if ekf == nil {
		return CheckEstimator, fmt.Sprintf("no EKF_STATUS_REPORT within %s", estimatorTimeout), nil
	}
	if wrong := judgeFlags(ekf.Flags); wrong != "" {
		return CheckEstimator, fmt.Sprintf("EKF flags are %d: %s (the fix has %d satellites, and accuracies of %g m and %g m/s; "+
			"by default the estimator starts on 6, 5 m and 1 m/s)",
			ekf.Flags, wrong, gps.SatellitesVisible, float64(gps.HAcc)/1000, float64(gps.VelAcc)/1000), nil
	}
	// Both times are the autopilot's own, so this holds at any simulation speed.
	if age := time.Duration(int32(estimate.TimeBootMs-uint32(gps.TimeUsec/1000))) * time.Millisecond; age > maxFixAge {
		return CheckFresh, fmt.Sprintf("the last fix is %s old, want at most %s", age, maxFixAge), nil
	}
	at := geo.FromE7(estimate.Lat, estimate.Lon)
	// The estimate is of now and the fix is not, so allow a second of travel.
	distance, limit := geo.Distance(at, geo.FromE7(gps.Lat, gps.Lon)), nearMetres+float64(gps.Vel)/100
	if !(distance <= limit) {
		return CheckEstimate, fmt.Sprintf("GLOBAL_POSITION_INT is %.1f m from the fix, want at most %.1f m", distance, limit), nil
	}
	if second, ok := recent[*apm.MessageGps2Raw](o, estimatorTimeout); ok && second.FixType >= apm.GPS_FIX_TYPE_3D_FIX &&
		geo.Distance(at, geo.FromE7(second.Lat, second.Lon)) <= limit {
		return CheckSource, "a second receiver has a fix at the same place, so the estimate may come from that", nil
	}
	return "", fmt.Sprintf("EKF flags are %d and the estimate is %.1f m from the fix", ekf.Flags, distance), nil
}

func judgeFlags(flags apm.EKF_STATUS_FLAGS) string {
	switch {
	case flags&apm.EKF_UNINITIALIZED != 0:
		return "not initialised"
	case flags&apm.EKF_CONST_POS_MODE != 0:
		return "constant-position mode, which uses no source"
	case flags&apm.EKF_GPS_GLITCHING != 0:
		return "GPS glitch"
	case flags&apm.EKF_POS_HORIZ_ABS == 0:
		return "no absolute horizontal position"
	}
	return ""
}
