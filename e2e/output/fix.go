// Package output reads what the SUT says on its links: positions and status
// texts, the same over MAVLink and MSP. Times are those of the link's records,
// so they are on the run's clock whatever the SUT's own clock shows.
package output

import (
	"math"
	"slices"
	"sort"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/geo"
	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/e2e/stats"
)

// Fix is one position that the SUT sent to the flight controller. A number
// that the SUT marked as ignored is NaN.
type Fix struct {
	At time.Time `json:"at"` // when it was sent
	geo.Point
	Type       int `json:"fix_type"` // 2 is 2D, 3 and up are 3D, and less is no fix
	Satellites int `json:"satellites"`
	// AccuracyM is the horizontal accuracy that the SUT claims. It is infinite
	// when it is more than MSP's field can hold.
	AccuracyM float64    `json:"accuracy_m"`
	AltM      float64    `json:"alt_m"`    // above sea level
	Velocity  [3]float64 `json:"velocity"` // north, east, down in m/s
	// SpeedAccuracy is what the SUT claims of its velocity, in m/s.
	SpeedAccuracy float64 `json:"speed_accuracy"`
	YawDeg        float64 `json:"yaw_deg"`
	// GPSTime counts from the start of GPS week 0. It is 0 when the SUT gives no week.
	GPSTime time.Duration `json:"gps_time"`

	// Delivered says that the tap passed it on, Delay after it was sent.
	Delivered bool          `json:"delivered"`
	Delay     time.Duration `json:"delay"`
	// Refusal says why the firmware drops this message whatever position it holds,
	// such as a wrong signature or gps_id. It is empty for most.
	Refusal string `json:"refusal,omitempty"`

	Judged
}

// Judged is what the scenario server adds to a fix. Its errors are NaN outside a flight.
type Judged struct {
	Label  Label `json:"label"`  // in force when it was sent
	Counts bool  `json:"usable"` // what Fix.Usable says, for clients in other languages
	// ErrorM is the distance from where the aircraft was when the fix was sent.
	ErrorM float64 `json:"error_m"`
	// TrackErrorM leaves out the age that a fix may have: it is the distance from
	// the true track of the last 0.6 s. VelocityError, in m/s, and those of climb and yaw do likewise.
	TrackErrorM   float64 `json:"track_error_m"`
	VelocityError float64 `json:"velocity_error"`
	AltErrorM     float64 `json:"alt_error_m"` // the fix less the truth
	ClimbError    float64 `json:"climb_error"` // m/s
	YawErrorDeg   float64 `json:"yaw_error_deg"`
	// Disturbed says that a fault excuses the SUT here, or that it is recovering from one.
	Disturbed bool `json:"disturbed"`
}

// MinSatellites is the fewest with which either firmware navigates.
const MinSatellites = 6

// Usable reports whether a flight controller would navigate by f.
func (f Fix) Usable() bool { return f.Type >= 3 && f.Satellites >= MinSatellites && f.Refusal == "" }

// Time is when f was sent.
func (f Fix) Time() time.Time { return f.At }

// HasPosition reports whether f claims a position at all, which a 2D fix does too.
func (f Fix) HasPosition() bool { return f.Type >= 2 }

// Overconfidence is the fix's TrackErrorM over the accuracy that it claims.
func (f Fix) Overconfidence() float64 { return f.TrackErrorM / f.AccuracyM }

const week = 7 * 24 * time.Hour

func gpsTime(weeks uint16, milliseconds uint32) time.Duration {
	if weeks == 0 {
		return 0
	}
	return time.Duration(min(weeks, 9999))*week + time.Duration(milliseconds)*time.Millisecond
}

// FixIn returns the fix in a GPS_INPUT or an MSP2_SENSOR_GPS that the SUT sent.
func FixIn(r link.Record) (fix Fix, ok bool) {
	if frame, isMAVLink := MAVLinkIn(r); isMAVLink {
		var gps *apm.MessageGpsInput
		if gps, ok = mavlink.As[*apm.MessageGpsInput](frame); ok {
			fix = fromGPSInput(gps)
		}
	} else if frame, err := msp.Parse(r.Bytes); err == nil && r.SentBySUT() && frame.Kind == msp.Request {
		var gps msp.SensorGPS
		if gps, ok = frame.Message().(msp.SensorGPS); ok {
			fix = fromSensorGPS(gps)
		}
	}
	nan := math.NaN()
	fix.At, fix.Delivered = r.Time, r.Origin == link.Forwarded
	fix.Judged = Judged{ErrorM: nan, TrackErrorM: nan, VelocityError: nan, AltErrorM: nan, ClimbError: nan, YawErrorDeg: nan}
	return fix, ok
}

func fromGPSInput(gps *apm.MessageGpsInput) Fix {
	given := func(ignore apm.GPS_INPUT_IGNORE_FLAGS, value float32) float64 {
		if gps.IgnoreFlags&ignore != 0 {
			return math.NaN()
		}
		return float64(value)
	}
	fix := Fix{
		Point: geo.FromE7(gps.Lat, gps.Lon), Type: int(gps.FixType), Satellites: int(gps.SatellitesVisible),
		AccuracyM:     given(apm.GPS_INPUT_IGNORE_FLAG_HORIZONTAL_ACCURACY, gps.HorizAccuracy),
		SpeedAccuracy: given(apm.GPS_INPUT_IGNORE_FLAG_SPEED_ACCURACY, gps.SpeedAccuracy),
		AltM:          given(apm.GPS_INPUT_IGNORE_FLAG_ALT, gps.Alt),
		Velocity: [3]float64{
			given(apm.GPS_INPUT_IGNORE_FLAG_VEL_HORIZ, gps.Vn),
			given(apm.GPS_INPUT_IGNORE_FLAG_VEL_HORIZ, gps.Ve),
			given(apm.GPS_INPUT_IGNORE_FLAG_VEL_VERT, gps.Vd),
		},
		YawDeg: float64(gps.Yaw) / 100, GPSTime: gpsTime(gps.TimeWeek, gps.TimeWeekMs),
	}
	if gps.Yaw == 0 { // north is 36000
		fix.YawDeg = math.NaN()
	}
	return fix
}

func fromSensorGPS(gps msp.SensorGPS) Fix {
	fix := Fix{
		Point: geo.FromE7(gps.Lat, gps.Lon), Type: int(gps.FixType), Satellites: int(gps.Satellites),
		AccuracyM: float64(gps.HorizontalAccuracy) / 1000, AltM: float64(gps.Alt) / 100, SpeedAccuracy: float64(gps.SpeedAccuracy) / 100,
		Velocity: [3]float64{float64(gps.VelNorth) / 100, float64(gps.VelEast) / 100, float64(gps.VelDown) / 100},
		YawDeg:   float64(gps.Yaw) / 100, GPSTime: gpsTime(gps.Week, gps.TimeOfWeek),
	}
	if gps.HorizontalAccuracy == math.MaxUint16 {
		fix.AccuracyM = math.Inf(1)
	}
	if gps.Yaw == msp.NoYaw {
		fix.YawDeg = math.NaN()
	}
	return fix
}

// MAVLinkIn returns the MAVLink frame in a record, if the SUT sent it. The
// ground station also hears the autopilot, which is told by its address.
func MAVLinkIn(r link.Record) (mavlink.Frame, bool) {
	if !r.SentBySUT() {
		return nil, false
	}
	frame, err := mavlink.Parse(r.Bytes)
	return frame, err == nil && frame.Source() != mavlink.Autopilot
}

// Fixes are in order of time.
type Fixes []Fix

// Usable returns the fixes that the firmware would navigate by.
func (f Fixes) Usable() Fixes { return f.Where(Fix.Usable) }

// Where returns the fixes for which a condition holds.
func (f Fixes) Where(holds func(Fix) bool) Fixes {
	return slices.DeleteFunc(slices.Clone(f), func(fix Fix) bool { return !holds(fix) })
}

// Since returns the fixes from a time on.
func (f Fixes) Since(at time.Time) Fixes { return f[f.before(at):] }

// During returns the fixes in a span.
func (f Fixes) During(s stats.Span) Fixes { return f[:f.before(s.To)].Since(s.From) }

// Held is the last fix that had been delivered before a time: the one that the controller then held.
func (f Fixes) Held(at time.Time) (Fix, bool) {
	for _, fix := range slices.Backward(f[:f.before(at)]) {
		if fix.Delivered && fix.At.Add(fix.Delay).Before(at) {
			return fix, true
		}
	}
	return Fix{}, false
}

// Errors gives each fix's ErrorM.
func (f Fixes) Errors() []float64 { return stats.Of(f, func(fix Fix) float64 { return fix.ErrorM }) }

// Times says when each was sent.
func (f Fixes) Times() []time.Time {
	times := make([]time.Time, len(f))
	for i, fix := range f {
		times[i] = fix.At
	}
	return times
}

// Points says where each one is.
func (f Fixes) Points() []geo.Point {
	points := make([]geo.Point, len(f))
	for i, fix := range f {
		points[i] = fix.Point
	}
	return points
}

// Accuracies is what each claims.
func (f Fixes) Accuracies() []float64 {
	return stats.Of(f, func(fix Fix) float64 { return fix.AccuracyM })
}

// LongestStep is the most metres from one fix to the next, and NaN without two.
func (f Fixes) LongestStep() float64 {
	var steps []float64
	for i := 1; i < len(f); i++ {
		steps = append(steps, geo.Distance(f[i-1].Point, f[i].Point))
	}
	return stats.Max(steps)
}

func (f Fixes) before(at time.Time) int {
	return sort.Search(len(f), func(i int) bool { return !f[i].At.Before(at) })
}
