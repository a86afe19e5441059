package ardupilot

import (
	"fmt"
	"math"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/geo"
)

const (
	gpsTypeAuto = 1
	gpsTypeMAV  = 14

	gpsTimeout      = 4 * time.Second
	simulatedFound  = 9 * time.Second
	simulatedFix    = 10 * time.Second
	simulatedPeriod = 200 * time.Millisecond
)

// receiver is a GPS driver. Its type is read once, at power-on.
type receiver struct {
	number   int // 1 or 2
	kind     float32
	home     geo.Point
	say      func(string)
	started  bool
	detected bool
	unread   bool // raw holds a message that the estimator has not seen
	raw      apm.MessageGpsRawInt
	velocity [2]float64 // north and east
	delay    jitter

	lastMessage time.Duration // or the last timeout
	averageGap  float64       // ms
	lateInARow  int
}

func newReceiver(number int, kind float32, home geo.Point, say func(string)) receiver {
	return receiver{number: number, kind: kind, home: home, say: say, raw: apm.MessageGpsRawInt{Eph: math.MaxUint16, Epv: math.MaxUint16}}
}

func (r *receiver) start(now time.Duration) {
	if r.kind == gpsTypeMAV {
		r.started, r.lastMessage, r.raw.FixType = true, now, apm.GPS_FIX_TYPE_NO_FIX
		r.say(fmt.Sprintf("GPS %d: specified as MAV", r.number))
	}
}

func (r *receiver) step(now time.Duration) {
	switch {
	case r.started && now-r.lastMessage > gpsTimeout:
		r.raw = apm.MessageGpsRawInt{TimeUsec: r.raw.TimeUsec, FixType: apm.GPS_FIX_TYPE_NO_FIX, Eph: math.MaxUint16, Epv: math.MaxUint16}
		r.lastMessage, r.detected = now, false
	case r.kind == gpsTypeAuto && now == simulatedFound:
		r.raw.FixType = apm.GPS_FIX_TYPE_NO_FIX
		r.say("GPS 1: detected u-blox")
	case r.kind == gpsTypeAuto && now >= simulatedFix && now%simulatedPeriod == 0:
		r.raw = apm.MessageGpsRawInt{FixType: apm.GPS_FIX_TYPE_RTK_FIXED, Eph: 121, Epv: 200, SatellitesVisible: 10, HAcc: 300, VAcc: 300}
		r.raw.Lat, r.raw.Lon = r.home.E7()
		r.arrived(now)
	}
}

// input takes a GPS_INPUT. A field that is marked ignored keeps its last value,
// except for the altitude.
func (r *receiver) input(now time.Duration, m *apm.MessageGpsInput) error {
	if !r.started {
		return nil
	}
	var crash error
	has := func(flag apm.GPS_INPUT_IGNORE_FLAGS, name string, value float32) bool {
		if m.IgnoreFlags&flag == 0 && (math.IsNaN(float64(value)) || math.IsInf(float64(value), 0)) {
			crash = fmt.Errorf("floating point exception: GPS_INPUT has %g in %s", value, name)
		}
		return m.IgnoreFlags&flag == 0
	}
	raw := &r.raw
	raw.FixType, raw.Lat, raw.Lon, raw.Alt, raw.SatellitesVisible = apm.GPS_FIX_TYPE(m.FixType), m.Lat, m.Lon, 0, m.SatellitesVisible
	if has(apm.GPS_INPUT_IGNORE_FLAG_ALT, "alt", m.Alt) {
		raw.Alt = int32(m.Alt*100) * 10
	}
	if has(apm.GPS_INPUT_IGNORE_FLAG_HDOP, "hdop", m.Hdop) {
		raw.Eph = uint16(m.Hdop * 100)
	}
	if has(apm.GPS_INPUT_IGNORE_FLAG_VDOP, "vdop", m.Vdop) {
		raw.Epv = uint16(m.Vdop * 100)
	}
	if has(apm.GPS_INPUT_IGNORE_FLAG_VEL_HORIZ, "vn or ve", m.Vn+m.Ve) {
		north, east := float64(m.Vn), float64(m.Ve)
		r.velocity = [2]float64{north, east}
		raw.Vel = uint16(math.Hypot(north, east) * 100)
		raw.Cog = uint16(math.Mod(math.Atan2(east, north)*180/math.Pi+360, 360) * 100)
	}
	has(apm.GPS_INPUT_IGNORE_FLAG_VEL_HORIZ|apm.GPS_INPUT_IGNORE_FLAG_VEL_VERT, "vd", m.Vd)
	if has(apm.GPS_INPUT_IGNORE_FLAG_SPEED_ACCURACY, "speed_accuracy", m.SpeedAccuracy) {
		raw.VelAcc = uint32(m.SpeedAccuracy * 1000)
	}
	if has(apm.GPS_INPUT_IGNORE_FLAG_HORIZONTAL_ACCURACY, "horiz_accuracy", m.HorizAccuracy) {
		raw.HAcc = uint32(m.HorizAccuracy * 1000)
	}
	if has(apm.GPS_INPUT_IGNORE_FLAG_VERTICAL_ACCURACY, "vert_accuracy", m.VertAccuracy) {
		raw.VAcc = uint32(m.VertAccuracy * 1000)
	}
	if m.Yaw != 0 {
		raw.Yaw = m.Yaw
	}
	if !r.detected {
		r.detected = true
		r.say(fmt.Sprintf("GPS %d: detected MAV", r.number))
	}
	if r.arrived(now); r.hasFix() && m.TimeWeek > 0 {
		const week = 7 * 24 * time.Hour
		raw.TimeUsec = uint64(r.delay.correct(time.Duration(m.TimeWeek)*week+time.Duration(m.TimeWeekMs)*time.Millisecond, now).Microseconds())
	}
	return crash
}

func (r *receiver) arrived(now time.Duration) {
	if r.raw.FixType >= apm.GPS_FIX_TYPE_2D_FIX {
		r.raw.TimeUsec = uint64(now.Microseconds())
	}
	gap := float64((now - r.lastMessage).Milliseconds())
	if r.lateInARow++; gap <= 245 {
		r.lateInARow = 0
	}
	switch {
	case gap >= 2000:
	case r.averageGap == 0:
		r.averageGap = gap
	default:
		r.averageGap += 0.02 * (gap - r.averageGap)
	}
	r.lastMessage, r.unread = now, true
}

func (r *receiver) hasFix() bool { return r.raw.FixType >= apm.GPS_FIX_TYPE_3D_FIX }

// healthy follows the rate of messages, and says nothing about their use.
func (r *receiver) healthy() bool { return r.hasFix() && r.lateInARow < 2 && r.averageGap < 215 }

// jitter dates a fix by its GPS time, taking the quickest of the last hundred
// to have had no delay. A frozen GPS time so makes every fix 2 s old.
type jitter struct {
	known           bool
	offset, nearest time.Duration
	samples         int
}

func (j *jitter) correct(gpsTime, now time.Duration) time.Duration {
	const maxLag, window = 2 * time.Second, 100
	offset := now - gpsTime
	if !j.known || offset < j.offset {
		j.known, j.offset = true, offset
	}
	j.offset = max(j.offset, offset-maxLag)
	corrected := gpsTime + j.offset
	if j.samples == 0 || offset < j.nearest {
		j.nearest = offset
	}
	if j.samples++; j.samples == window {
		j.offset, j.samples = j.nearest, 0
	}
	return corrected
}
