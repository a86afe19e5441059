package ardupilot

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"tierloop/internal/fc/aircraft"
	"tierloop/internal/fc/firmware"
)

// pinned are the parameters that the harness depends on.
var pinned = map[string]float32{
	"GPS1_TYPE": 14, "GPS_TYPE": 14, // GPS over MAVLink, by its names from 4.6 on and before
	"AHRS_EKF_TYPE": 3, // 10 would fly on the simulator's truth
	"BRD_RTC_TYPES": 3, // SYSTEM_TIME may set the clock
	"RC_PROTOCOLS":  2, // only PPM, so that it ignores the UDP port that it opens for RC on every address
}

// parametersFor returns the firmware's defaults: ours, and the user's over them.
func parametersFor(spec firmware.Spec) (map[string]float32, error) {
	params := map[string]float32{"LOG_BACKEND_TYPE": 0, "TERRAIN_ENABLE": 0, "THR_FAILSAFE": 0}
	if spec.Loop != nil {
		cruise := float32(aircraft.Airspeed(*spec.Loop))
		maps.Copy(params, map[string]float32{
			"AIRSPEED_CRUISE": cruise, "AIRSPEED_MIN": 0.65 * cruise, "AIRSPEED_MAX": 1.4 * cruise, "SCALING_SPEED": 0.75 * cruise,
			"ARSPD_USE": 1, "SERVO3_MIN": 1000, "SERVO3_MAX": 2000,
		})
	}
	if spec.SecondReceiver {
		params["GPS2_TYPE"], params["GPS_AUTO_SWITCH"] = 14, 4 // GPS_PRIMARY, while that has a 3D fix
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Params)) {
		value, err := strconv.ParseFloat(spec.Params[name], 32)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, fmt.Errorf("%w: %s is %q, want a number", firmware.ErrParameter, name, spec.Params[name])
		}
		if want, ok := pinned[name]; ok && float32(value) != want {
			return nil, fmt.Errorf("%w: %s is %g, and the simulation needs %g", firmware.ErrParameter, name, value, want)
		}
		params[name] = float32(value)
	}
	maps.Copy(params, pinned)
	return params, nil
}
