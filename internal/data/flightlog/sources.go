package flightlog

import (
	"math"
	"strings"
)

// quantity is something that a row needs, with its values in a row's units.
type quantity int

const (
	imu      quantity = iota // acceleration and rates
	position                 // latitude, longitude and altitude
	height
	heading
	tilt // roll and pitch
	velocity
	compass
	airspeed
	quantities
)

// The quantities before tilt are required.
var quantityNames = [quantities]string{"IMU", "position", "height", "heading", "roll and pitch", "velocity", "compass", "airspeed"}

// source is the fields of a message that give a quantity.
type source struct {
	quantity quantity
	message  string
	fields   []string
	scales   values // from the log's units to a row's
}

const (
	milliG  = 1000 / 9.80665 // in a m/s²
	degrees = 180 / math.Pi  // in a radian

	mavlinkIMU      = "xacc yacc zacc xgyro ygyro zgyro"
	mavlinkCompass  = "xmag ymag zmag"
	mavlinkPosition = "GLOBAL_POSITION_INT"
)

// sources are in order of preference. MAVLink's fields are in lower case, and DataFlash's are not.
var sources = [...]source{
	{imu, "HIGHRES_IMU", strings.Fields(mavlinkIMU), values{milliG, milliG, milliG, 1000, 1000, 1000}},
	{imu, "SCALED_IMU", strings.Fields(mavlinkIMU), values{1, 1, 1, 1, 1, 1}},
	{imu, "SCALED_IMU2", strings.Fields(mavlinkIMU), values{1, 1, 1, 1, 1, 1}},
	{imu, "RAW_IMU", strings.Fields(mavlinkIMU), values{1, 1, 1, 1, 1, 1}}, // ArduPilot scales it as the others
	{compass, "HIGHRES_IMU", strings.Fields(mavlinkCompass), values{1000, 1000, 1000}},
	{compass, "SCALED_IMU", strings.Fields(mavlinkCompass), values{1, 1, 1}},
	{compass, "SCALED_IMU2", strings.Fields(mavlinkCompass), values{1, 1, 1}},
	{compass, "RAW_IMU", strings.Fields(mavlinkCompass), values{1, 1, 1}},
	{position, mavlinkPosition, strings.Fields("lat lon alt"), values{1e-7, 1e-7, 1e-3}},
	{height, mavlinkPosition, strings.Fields("relative_alt"), values{1e-3}},
	{velocity, mavlinkPosition, strings.Fields("vx vy vz"), values{0.01, 0.01, 0.01}},
	{tilt, "ATTITUDE", strings.Fields("roll pitch"), values{degrees, degrees}},
	{heading, "ATTITUDE", strings.Fields("yaw"), values{degrees}},
	{heading, mavlinkPosition, strings.Fields("hdg"), values{0.01}},
	{airspeed, "VFR_HUD", strings.Fields("airspeed"), values{1}},

	{imu, "IMU", strings.Fields("AccX AccY AccZ GyrX GyrY GyrZ"), values{milliG, milliG, milliG, 1000, 1000, 1000}},
	{compass, "MAG", strings.Fields("MagX MagY MagZ"), values{1, 1, 1}},
	{position, "POS", strings.Fields("Lat Lng Alt"), values{1, 1, 1}},
	{position, "GPS", strings.Fields("Lat Lng Alt Status"), values{1, 1, 1, 1}},
	{height, "POS", strings.Fields("RelHomeAlt"), values{1}},
	{height, "POS", strings.Fields("RelAlt"), values{1}},
	{height, "BARO", strings.Fields("Alt"), values{1}},
	{velocity, "XKF1", strings.Fields("VN VE VD"), values{1, 1, 1}},
	{velocity, "NKF1", strings.Fields("VN VE VD"), values{1, 1, 1}},
	{velocity, "EKF1", strings.Fields("VN VE VD"), values{1, 1, 1}},
	{tilt, "ATT", strings.Fields("Roll Pitch"), values{1, 1}},
	{heading, "ATT", strings.Fields("Yaw"), values{1}},
	{airspeed, "ARSP", strings.Fields("Airspeed"), values{1}},
	{airspeed, "CTUN", strings.Fields("As"), values{1}},
}

// clocks are the fields that may hold a message's time, with the milliseconds in their unit.
// In an old DataFlash log, GPS has the autopilot's time as T, and the satellites' as TimeMS.
var clocks = []struct {
	field string
	ms    float64
}{{"time_boot_ms", 1}, {"time_usec", 1e-3}, {"TimeUS", 1e-3}, {"GPS.T", 1}, {"TimeMS", 1}}

// binding says where in a message a source's fields are.
type binding struct {
	source  int
	places  []int
	clock   int // -1 when the message has no time
	clockMS float64
}

// bind returns the sources that a message can give. place finds a field, or returns -1.
func bind(message string, place func(field string) int) (bound []binding) {
	for i, s := range sources {
		if s.message != message {
			continue
		}
		b := binding{source: i, clock: -1}
		for _, field := range s.fields {
			if at := place(field); at >= 0 {
				b.places = append(b.places, at)
			}
		}
		for _, clock := range clocks {
			if b.clock < 0 {
				b.clock, b.clockMS = place(strings.TrimPrefix(clock.field, message+".")), clock.ms
			}
		}
		if len(b.places) == len(s.fields) {
			bound = append(bound, b)
		}
	}
	return bound
}

// read returns a message's time and values. field gives the number at a place.
func (b binding) read(field func(place int) float64) (ms float64, v values) {
	for i, place := range b.places {
		v[i] = field(place)
	}
	if b.clock < 0 {
		return noTime, v
	}
	return field(b.clock) * b.clockMS, v
}

// convert scales values, and reports whether they are a measurement.
func (s *source) convert(v *values) bool {
	for i := range v {
		if v[i] *= s.scales[i]; !finite(v[i]) {
			return false
		}
	}
	switch s.quantity {
	case position:
		const fix3D = 3
		// Until its first fix, an estimator drifts about 0, 0.
		return max(math.Abs(v[0]), math.Abs(v[1])) > 0.01 && math.Abs(v[0]) <= 90 && math.Abs(v[1]) <= 180 && (s.message != "GPS" || v[3] >= fix3D)
	case heading:
		return math.Abs(v[0]) <= 360 // 655.35 means that it is unknown
	case imu, compass:
		return *v != values{} // the message of a sensor that is not fitted
	}
	return true
}
