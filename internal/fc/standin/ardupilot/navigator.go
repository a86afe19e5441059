package ardupilot

import (
	"cmp"
	"math"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/fc/aircraft"
)

// EKF3's defaults.
const (
	gate          = 5    // standard deviations
	positionNoise = 0.5  // m; the least that it assumes of a fix
	velocityNoise = 0.5  // m/s, likewise
	accelNoise    = 0.35 // m/s²
	assumedDelay  = 200  // ms
	maxDelay      = 400  // ms; a longer GPS1_DELAY_MS makes up for no more

	flagsDeadReckoning apm.EKF_STATUS_FLAGS = 303
	fallBackAfter                           = 4 * time.Second // of rejected positions
)

// navigator is the estimator in flight: a Kalman filter for horizontal position
// and velocity, with EKF3's gates, timeouts and resets. North and east share one covariance.
type navigator struct {
	*aircraft.Simple
	pp, pv, vv float64

	positionRatio, velocityRatio float64 // the last innovations over their gates
	accepted                     time.Duration
	rejectedSince, glitchUntil   time.Duration

	// While the filter rejects the receiver's positions, the fallback estimator believes them.
	fallback    bool
	fixPosition [2]float64
	fixVelocity [2]float64
	fixAt, now  time.Duration
	reached     int
}

// Fly puts the autopilot in the air, armed and on its mission, from now on.
func (a *Autopilot) Fly(s *aircraft.Simple) {
	a.flight = &navigator{Simple: s, pp: 0.1, vv: 0.01, accepted: a.now, now: a.now}
	a.broadcast(a.heartbeat())
	a.broadcast(a.ekfStatus())
	a.say("AHRS: EKF3 active")
}

func (n *navigator) step(a *Autopilot, gps *receiver, sourceIsGPS bool) {
	n.now = a.now
	n.Coast(n.now)
	dt := loopPeriod.Seconds()
	n.pp += dt * (2*n.pv + dt*n.vv)
	n.pv += dt * n.vv
	n.vv += accelNoise * accelNoise * dt * dt

	if gps.unread && gps.hasFix() && sourceIsGPS {
		delay := cmp.Or(a.params.get([]string{"GPS1_DELAY_MS", "GPS2_DELAY_MS"}[gps.number-1]), assumedDelay)
		n.fuse(gps, float64(min(delay, maxDelay))/1000, a.params.source(a.ekf.sourceSet, "VELXY") == sourceGPS)
	}
	gps.unread = false
	if fallback := n.now-n.accepted > fallBackAfter && n.fixAt > n.accepted && gps.hasFix(); fallback != n.fallback {
		n.fallback = fallback
		a.say(map[bool]string{true: "AHRS: DCM active", false: "AHRS: EKF3 active"}[fallback])
	}
	n.Steer(n.estimate())
	for ; n.reached < n.Reached(); n.reached++ {
		a.broadcast(&apm.MessageMissionItemReached{Seq: uint16((n.reached+1)%len(n.Route.Waypoints) + 1)})
	}
}

// fuse takes a fix that is assumed to be so many seconds old.
func (n *navigator) fuse(gps *receiver, delay float64, useVelocity bool) {
	n.fixPosition, n.fixVelocity, n.fixAt = n.Local(geo.FromE7(gps.raw.Lat, gps.raw.Lon)), gps.velocity, n.now
	var position, velocity [2]float64 // the fix, carried on to now
	for i := range position {
		position[i] = n.fixPosition[i] + (n.Velocity[i]-n.Acceleration[i]*delay/2)*delay
		velocity[i] = n.fixVelocity[i] + n.Acceleration[i]*delay
	}
	rp := math.Pow(min(max(float64(gps.raw.HAcc)/1000, positionNoise), 100), 2)
	rv := math.Pow(min(max(float64(gps.raw.VelAcc)/1000, velocityNoise), 50), 2)
	n.positionRatio, n.velocityRatio = ratio(position, n.Position, n.pp+rp), 0
	if useVelocity {
		n.velocityRatio = ratio(velocity, n.Velocity, n.vv+rv)
	}

	switch {
	case n.now-n.accepted > resetAfter: // it starts again from the fix, right or wrong
		n.Position, n.pp, n.pv, n.accepted = position, rp, 0, n.now
		if useVelocity {
			n.Velocity, n.vv = velocity, rv
		}
	case n.positionRatio <= 1:
		n.correct(position, n.Position, n.pp, n.pv, n.pp+rp)
		n.accepted = n.now
	}
	if useVelocity && n.velocityRatio <= 1 {
		n.correct(velocity, n.Velocity, n.pv, n.vv, n.vv+rv)
	}

	switch {
	case max(n.positionRatio, n.velocityRatio) <= 1:
		n.rejectedSince = 0
	case n.rejectedSince == 0:
		n.rejectedSince = n.now
	case n.now-n.rejectedSince >= glitchAfter:
		n.glitchUntil = n.now + probation
	}
}

func ratio(measured, predicted [2]float64, variance float64) float64 {
	return math.Hypot(measured[0]-predicted[0], measured[1]-predicted[1]) / (gate * math.Sqrt(2*variance))
}

// correct is the filter's update, for a measurement with these covariances with position and velocity.
func (n *navigator) correct(measured, predicted [2]float64, withPosition, withVelocity, variance float64) {
	kp, kv := withPosition/variance, withVelocity/variance
	for i := range measured {
		n.Position[i] += kp * (measured[i] - predicted[i])
		n.Velocity[i] += kv * (measured[i] - predicted[i])
	}
	n.pp, n.pv, n.vv = n.pp-kp*withPosition, n.pv-kp*withVelocity, n.vv-kv*withVelocity
}

func (n *navigator) estimate() (position, velocity [2]float64) {
	if !n.fallback {
		return n.Position, n.Velocity
	}
	for i := range position {
		position[i] = n.fixPosition[i] + n.fixVelocity[i]*(n.now-n.fixAt).Seconds()
	}
	return position, n.fixVelocity
}

func (n *navigator) believed() flight.Row { return n.Believed(n.estimate()) }

func (n *navigator) status(now time.Duration) *apm.MessageEkfStatusReport {
	m := &apm.MessageEkfStatusReport{Flags: flagsUsingGPS, PosHorizVariance: float32(n.positionRatio), VelocityVariance: float32(n.velocityRatio)}
	if now-n.accepted > resetAfter {
		m.Flags = flagsDeadReckoning
	}
	if now < n.glitchUntil {
		m.Flags |= apm.EKF_GPS_GLITCHING
	}
	return m
}
