package placeholder

import (
	"math"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
)

// mavGPS is the value of a GPSn_TYPE parameter that takes GPS_INPUT.
const mavGPS = 14

// arduPilot is the link to ArduPilot, which pushes its telemetry.
type arduPilot struct {
	*mavLink
	clock bootClock

	next   reading // from the newest message of each kind
	unread bool    // next has an attitude that the SUT has not had
	hasFix bool

	question, syncTimer schedule
	firstHeard          float64
	answered            bool // it has told its GPS2_TYPE
	second, primary     bool // the SUT is its second receiver; and the one that it prefers
}

// bootClock turns the autopilot's time into the SUT's.
type bootClock struct {
	known        bool
	offset, boot float64
}

// sample takes a time of the autopilot's that has just arrived. The one that was
// quickest on its way gives the offset, which may creep in case that clock is slow.
func (c *bootClock) sample(boot, now float64) {
	if !c.known || boot < c.boot-2 {
		*c = bootClock{true, now - boot, boot}
	}
	c.offset, c.boot = min(c.offset+0.02*max(boot-c.boot, 0), now-boot), boot
}

func (a *arduPilot) hear(data []byte) {
	s := a.sut
	a.beat()
	var origin *gpsFix
	var receiver []gpsFix
	for f := range a.frames(data) {
		if f.Source() != mavlink.Autopilot {
			s.hearOperator(f)
			continue
		}
		if a.firstHeard == 0 {
			a.firstHeard, a.question = s.now, schedule{}
		}
		if m, ok := mavlink.As[*apm.MessageAttitude](f); ok {
			a.flush()
			a.next.at, a.unread = float64(m.TimeBootMs)/1000, true
			a.next.roll, a.next.pitch, a.next.yaw = float64(m.Roll), float64(m.Pitch), float64(m.Yaw)
			a.clock.sample(a.next.at, s.now)
		} else if m, ok := mavlink.As[*apm.MessageScaledImu2](f); ok {
			a.next.force = [3]float64{float64(m.Xacc) * gravity / 1000, float64(m.Yacc) * gravity / 1000, float64(m.Zacc) * gravity / 1000}
		} else if m, ok := mavlink.As[*apm.MessageVfrHud](f); ok {
			a.next.airspeed = float64(m.Airspeed)
		} else if m, ok := mavlink.As[*apm.MessageGpsRawInt](f); ok {
			if a.hasFix = m.FixType >= apm.GPS_FIX_TYPE_3D_FIX; a.hasFix {
				receiver = append(receiver, gpsFix{Point: geo.FromE7(m.Lat, m.Lon), at: s.now})
			} else {
				s.spoofText = schedule{}
			}
		} else if m, ok := mavlink.As[*apm.MessageGlobalPositionInt](f); ok {
			a.next.altitude, a.next.height = float64(m.Alt)/1000, float64(m.RelativeAlt)/1000
			origin = a.origin(m)
		} else if m, ok := mavlink.As[*apm.MessageParamValue](f); ok {
			a.hearParameter(m.ParamId, m.ParamValue)
		} else if m, ok := mavlink.As[*apm.MessageTimesync](f); ok && s.tuning.timesync && m.Tc1 != 0 {
			a.clock = bootClock{true, (float64(m.Ts1)/1e9+s.now)/2 - float64(m.Tc1)/1e9, float64(m.Tc1) / 1e9}
		}
	}
	a.flush()
	if origin != nil {
		s.begin(*origin)
	}
	if len(receiver) > 0 {
		s.checkGPS(receiver[len(receiver)-1])
	}
	if !a.answered && a.question.due(s.now, 1+s.now/4) {
		a.write(&apm.MessageParamRequestRead{TargetSystem: 1, TargetComponent: 1, ParamId: "GPS2_TYPE", ParamIndex: -1})
	}
	if s.tuning.timesync && a.syncTimer.due(s.now, 0.1) {
		a.write(&apm.MessageTimesync{Ts1: int64(s.now * 1e9)})
	}
}

// flush hands over the reading, once the messages that came with its attitude are in.
func (a *arduPilot) flush() {
	r := a.next
	r.at, r.timing = r.at+a.clock.offset, 0.01
	if total := r.roll + r.pitch + r.yaw + r.airspeed; a.unread && !math.IsNaN(total) && !math.IsInf(total, 0) {
		a.sut.read(r)
	}
	a.unread = false
}

// origin is the autopilot's own estimate, if it has one. Before its first fix that drifts about near 0, 0.
func (a *arduPilot) origin(m *apm.MessageGlobalPositionInt) *gpsFix {
	origin := &gpsFix{
		Point: geo.FromE7(m.Lat, m.Lon), at: float64(m.TimeBootMs)/1000 + a.clock.offset,
		velocity: complex(float64(m.Vx)/100, float64(m.Vy)/100), accuracy: 4,
	}
	if math.Hypot(origin.Lat, origin.Lon) < 0.1 && (!a.hasFix || m.Lat == 0 && m.Lon == 0) {
		return nil
	}
	if !a.hasFix {
		// It is dead reckoning, unless GPS_RAW_INT is only yet to come.
		if origin.accuracy = 40; a.sut.now < a.firstHeard+0.2 {
			return nil
		}
	}
	return origin
}

func (a *arduPilot) hearParameter(name string, value float32) {
	switch name {
	case "GPS2_TYPE":
		a.answered, a.second = true, value == mavGPS
	case "GPS_PRIMARY":
		a.primary = value == 1
	}
}

func (a *arduPilot) captured(f frame) float64 {
	if boot, ok := f.bootTime(); ok && a.clock.known {
		return min(boot+a.clock.offset, a.sut.now+readingWait)
	}
	return a.sut.now
}

func (a *arduPilot) send(f fix) {
	if !a.answered && a.sut.now < a.firstHeard+0.4 {
		return // it may yet turn out to be the second receiver
	}
	m := &apm.MessageGpsInput{
		TimeUsec: uint64(f.time.UnixMicro()), FixType: f.kind, SatellitesVisible: f.satellites,
		Alt: float32(f.altitude), Vn: float32(real(f.velocity)), Ve: float32(imag(f.velocity)), Vd: float32(-f.climb),
		Hdop: 1, Vdop: 1, SpeedAccuracy: float32(f.speedAccuracy), HorizAccuracy: float32(f.Accuracy), VertAccuracy: verticalAccuracy,
	}
	m.Lat, m.Lon = f.E7()
	m.TimeWeek, m.TimeWeekMs = gpsTime(f.time)
	if a.second {
		m.GpsId = 1
	}
	a.write(m)
}

// verticalAccuracy is in metres. The altitude is the flight controller's own.
const verticalAccuracy = 3

func (a *arduPilot) takeOver() {
	if a.second && !a.primary && pass(a.sut, &takeOver{}) {
		a.write(&apm.MessageParamSet{
			TargetSystem: 1, TargetComponent: 1, ParamId: "GPS_PRIMARY", ParamValue: 1, ParamType: apm.MAV_PARAM_TYPE_INT8,
		})
	}
}
