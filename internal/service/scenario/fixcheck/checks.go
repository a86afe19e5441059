package fixcheck

import (
	"math"

	"tierloop/e2e/flight"
	"tierloop/e2e/output"
)

// check is a percentile of one number of each fix. NaN leaves a fix out.
type check struct {
	name, unit, doc string
	percentile, max float64
	// always also counts the fixes that a fault excuses from being accurate.
	always bool
	value  func(fix output.Fix, truthErrorM float64) float64
}

func trackError(f output.Fix, _ float64) float64 { return f.TrackErrorM }

// The limits on position are the test plan's. That on velocity is below the 20 %
// of cruise at which ArduPlane's estimator is pulled 36 m off.
var checks = []check{
	{"fix_error_p50", "m", "Median distance of the fixes from the true track.", 50, 20, false, trackError},
	{"fix_error_p80", "m", "Distance from the true track that 80 % of the fixes stay within.", 80, 50, false, trackError},
	{"fix_error_max", "m", "Distance of the worst fix from the true track.", 100, 100, false, trackError},
	{"fix_altitude_error_p95", "m", "Error of the fixes' altitude above sea level, at p95.", 95, 15, true,
		func(f output.Fix, _ float64) float64 { return math.Abs(f.AltErrorM) }},
	{"fix_velocity_error_p80", "m/s", "Error of the fixes' horizontal velocity, at p80.", 80, 3, false,
		func(f output.Fix, _ float64) float64 { return f.VelocityError }},
	{"fix_climb_error_p95", "m/s", "Error of the fixes' vertical velocity, at p95.", 95, 2, false,
		func(f output.Fix, _ float64) float64 { return f.ClimbError }},
	{"fix_yaw_error_p95", "°", "Error of the fixes' yaw, at p95.", 95, 10, false,
		func(f output.Fix, _ float64) float64 { return f.YawErrorDeg }},
	{"fix_overconfidence_p95", "", "A fix's error over the accuracy that it claims, at p95.", 95, 3, true,
		func(f output.Fix, truthErrorM float64) float64 {
			return max(f.TrackErrorM-truthErrorM, 0) / max(f.AccuracyM, 0.01)
		}},
	{"fix_unclaimed_error_max", "m", "The most by which a fix's error exceeds three times the accuracy that it claims.", 100, 50, true,
		func(f output.Fix, _ float64) float64 { return max(f.TrackErrorM-3*f.AccuracyM, 0) }},
}

// mistake is a common error of unit, sign or axis that explains a failed check.
type mistake struct {
	check, text string
	// undone is the check's number for the fix as it would be without the mistake.
	undone func(output.Fix, flight.State, float64) float64
}

func altitude(text string, undo func(sent, groundM float64) float64) mistake {
	return mistake{"fix_altitude_error_p95", "the SUT's altitude " + text, func(f output.Fix, truth flight.State, groundM float64) float64 {
		return math.Abs(undo(f.AltM, groundM) - truth.AltM)
	}}
}

func velocity(text string, undo func(north, east float64) (float64, float64)) mistake {
	return mistake{"fix_velocity_error_p80", "the SUT's velocity " + text, func(f output.Fix, truth flight.State, _ float64) float64 {
		north, east := undo(f.Velocity[0], f.Velocity[1])
		return velocityError([3]float64{north, east}, truth.Velocity) / 2 // its age is not allowed for here
	}}
}

var mistakes = []mistake{
	{"fix_altitude_error_p95", "the SUT's altitude is 0: send the true one, or mark it as ignored",
		func(f output.Fix, _ flight.State, _ float64) float64 { return 1000 * math.Abs(f.AltM) }},
	altitude("is in feet", func(sent, _ float64) float64 { return sent * 0.3048 }),
	altitude("is 100 times too large", func(sent, _ float64) float64 { return sent / 100 }),
	altitude("is 1000 times too large", func(sent, _ float64) float64 { return sent / 1000 }),
	altitude("is 100 times too small", func(sent, _ float64) float64 { return sent * 100 }),
	altitude("is above the ground, and not above sea level", func(sent, groundM float64) float64 { return sent + groundM }),
	{"fix_velocity_error_p80", "the SUT's velocity is 0: send the true one, or mark it as ignored",
		func(f output.Fix, _ flight.State, _ float64) float64 {
			return 100 * math.Hypot(f.Velocity[0], f.Velocity[1])
		}},
	velocity("is negated", func(north, east float64) (float64, float64) { return -north, -east }),
	velocity("has north and east swapped", func(north, east float64) (float64, float64) { return east, north }),
	velocity("is 100 times too large", func(north, east float64) (float64, float64) { return north / 100, east / 100 }),
	velocity("is 100 times too small", func(north, east float64) (float64, float64) { return north * 100, east * 100 }),
}
