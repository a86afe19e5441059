package ardupilot

import (
	"math"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/geo"
)

// EKF_STATUS_REPORT flags, as the firmware combines them.
const (
	flagsAligning apm.EKF_STATUS_FLAGS = 0
	flagsCoasting apm.EKF_STATUS_FLAGS = 39
	flagsUnaided  apm.EKF_STATUS_FLAGS = 167
	flagsUsingGPS apm.EKF_STATUS_FLAGS = 831
)

const (
	earliestStart = 3740 * time.Millisecond // since power-on
	startDelay    = time.Second             // after the first fix
	reportDelay   = time.Second             // after the start, as are the next three
	alignDelay    = 2100 * time.Millisecond
	originDelay   = 9 * time.Second
	useDelay      = 10200 * time.Millisecond
	coastAfter    = 7100 * time.Millisecond // without a fix, as is the next
	stopAfter     = 15100 * time.Millisecond
	probation     = 10 * time.Second // after a poor or rejected fix
	glitchAfter   = time.Second      // of rejected fixes, as is the next
	resetAfter    = 10 * time.Second
	followTime    = 2600 * time.Millisecond // covers 90 % of a step in 6 s

	minSatellites      = 6
	maxAccuracyMM      = 5000
	maxSpeedAccuracyMM = 1000     // per second
	fatalAltitudeMM    = 6000_000 // the simulator survives 5,000 m
	maxHDOP            = 250
	maxSpeedCM         = 500 // what inertial sensors that feel no motion will put up with
)

// estimator has the states and timers of EKF3 but none of its mathematics. Its
// times are since power-on, and zero for what has not happened.
type estimator struct {
	say       func(string)
	params    params
	sourceSet int

	firstFix, lastFix time.Duration
	start, origin     time.Duration
	poorUntil         time.Duration
	rejectedSince     time.Duration
	glitchUntil       time.Duration
	aiding, inCommand bool

	position geo.Point
	altitude int32
}

func (e *estimator) step(now time.Duration, gps *receiver, sourceIsGPS bool) {
	fresh := gps.unread && gps.hasFix()
	gps.unread = false
	if fresh {
		e.take(now, &gps.raw)
	}
	if e.firstFix != 0 && e.start == 0 && now >= max(e.firstFix+startDelay, earliestStart) {
		e.start = now
		e.say("EKF3 IMU0 initialised")
	}
	usable := sourceIsGPS && now >= e.poorUntil
	if fresh && usable && e.origin == 0 && e.start != 0 && now >= e.start+originDelay {
		e.origin = now
		e.say("EKF3 IMU0 origin set")
	}
	switch {
	case !e.aiding && usable && gps.hasFix() && e.origin != 0 && now >= e.start+useDelay:
		e.aiding = true
		e.say("EKF3 IMU0 is using GPS")
	case e.aiding && (!sourceIsGPS || now-e.lastFix >= stopAfter):
		e.aiding, e.rejectedSince, e.glitchUntil = false, 0, 0
		e.say("EKF3 IMU0 stopped aiding")
	}
	if inCommand := e.aiding && now-e.lastFix < coastAfter; inCommand != e.inCommand {
		if e.inCommand = inCommand; inCommand {
			e.say("AHRS: EKF3 active")
		} else {
			e.say("AHRS: DCM active")
		}
	}
}

func (e *estimator) take(now time.Duration, raw *apm.MessageGpsRawInt) {
	gap := now - e.lastFix
	if e.lastFix, e.altitude = now, raw.Alt; e.firstFix == 0 {
		e.firstFix = now
	}
	moving := raw.Vel > maxSpeedCM
	if e.poor(raw) {
		e.poorUntil = now + probation
	}
	fix := geo.FromE7(raw.Lat, raw.Lon)
	limit := gate * max(float64(raw.HAcc)/1000, 1.5)
	switch {
	case !e.inCommand:
		e.position = fix // the fallback estimator believes any fix at once
	case !moving && geo.Distance(e.position, fix) <= limit:
		e.position = geo.Between(e.position, fix, 1-math.Exp(-gap.Seconds()/followTime.Seconds()))
		e.rejectedSince = 0
	case e.rejectedSince == 0:
		e.rejectedSince = now
	case now-e.rejectedSince >= resetAfter:
		e.position, e.rejectedSince = fix, 0
	case now-e.rejectedSince >= glitchAfter:
		e.glitchUntil = now + probation
	}
}

// poor applies the checks of EK3_GPS_CHECK on what a fix claims.
func (e *estimator) poor(raw *apm.MessageGpsRawInt) bool {
	const satellites, hdop, speedAccuracy, accuracy = 1, 2, 4, 8
	checks, scale := int(e.params.get("EK3_GPS_CHECK")), e.params.get("EK3_CHECK_SCALE")/100
	return checks&satellites != 0 && raw.SatellitesVisible < minSatellites ||
		checks&hdop != 0 && raw.Eph > maxHDOP && raw.Eph != math.MaxUint16 ||
		checks&speedAccuracy != 0 && float32(raw.VelAcc) > maxSpeedAccuracyMM*scale ||
		checks&accuracy != 0 && float32(raw.HAcc) > maxAccuracyMM*scale
}

func (e *estimator) flags(now time.Duration) apm.EKF_STATUS_FLAGS {
	switch {
	case e.start == 0 || now < e.start+reportDelay:
		return apm.EKF_UNINITIALIZED
	case now < e.start+alignDelay:
		return flagsAligning
	case !e.aiding:
		return flagsUnaided
	case !e.inCommand:
		return flagsCoasting
	case now < e.glitchUntil:
		return flagsUsingGPS | apm.EKF_GPS_GLITCHING
	}
	return flagsUsingGPS
}
