package placeholder

import (
	"math"
	"slices"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
)

// fixDefects are in the fields of a fix, and in when it is sent.
var fixDefects = []change{
	is("altitude-zero", "sends an altitude of 0", set(func(e *estimate) { e.altitude = 0 })),
	is("altitude-in-feet", "sends its altitude in feet", set(func(e *estimate) { e.altitude /= 0.3048 })),
	is("altitude-in-cm", "sends 100 times its altitude", set(func(e *estimate) { e.altitude *= 100 })),
	is("altitude-above-ground", "sends its height above the ground as its altitude", set(func(e *estimate) { e.altitude = e.height })),
	is("altitude-on-ellipsoid", "leaves 30 m of geoid in its altitude", set(func(e *estimate) { e.altitude += 30 })),
	is("altitude-frozen", "keeps the altitude at which the GPS was lost", on(func(s *sut, e *estimate) { e.altitude = s.changed.first.altitude })),
	is("velocity-zero", "sends a velocity of 0", set(func(e *estimate) { e.velocity, e.climb = 0, 0 })),
	is("velocity-negated", "sends its velocity backwards", set(func(e *estimate) { e.velocity = -e.velocity })),
	is("velocity-in-cm", "sends 100 times its velocity", set(func(e *estimate) { e.velocity *= 100 })),
	is("velocity-in-knots", "sends its velocity in knots", set(func(e *estimate) { e.velocity *= 1.944 })),
	is("velocity-low", "sends 80 % of its velocity", set(func(e *estimate) { e.velocity *= 0.8 })),
	is("velocity-swapped", "swaps north and east in its velocity", set(func(e *estimate) { e.velocity = complex(imag(e.velocity), real(e.velocity)) })),
	is("velocity-in-body-axes", "sends forward and right as north and east", set(func(e *estimate) { e.velocity /= unit(e.heading) })),
	is("velocity-through-air", "sends its airspeed along its heading as its velocity",
		on(func(s *sut, e *estimate) { e.velocity = times(unit(e.heading), s.navigator.last.airspeed) })),
	is("velocity-ignored", "marks its velocity as ignored, for an estimator that is set to use it",
		onMessage(func(_ *sut, m *apm.MessageGpsInput) { m.IgnoreFlags = apm.GPS_INPUT_IGNORE_FLAG_VEL_HORIZ })),
	is("climb-negated", "sends its vertical speed with up positive", set(func(e *estimate) { e.climb = -e.climb })),
	is("yaw-fixed", "sends a yaw of 270°",
		onMessage(func(_ *sut, m *apm.MessageGpsInput) { m.Yaw = 27000 }), set(func(m *msp.SensorGPS) { m.Yaw = 27000 })),
	is("yaw-in-radians", "sends its yaw in hundredths of a radian",
		onMessage(func(s *sut, m *apm.MessageGpsInput) {
			m.Yaw = 1 + uint16(float64(centidegrees(s.navigator.last.yaw))*degree)
		})),
	is("yaw-is-course", "sends its course over the ground as its yaw",
		onMessage(func(_ *sut, m *apm.MessageGpsInput) {
			m.Yaw = 1 + centidegrees(math.Atan2(float64(m.Ve), float64(m.Vn)))
		})),
	is("no-leap-seconds", "sends UTC as GPS time", set(func(f *fix) { f.time = f.time.Add(-18 * time.Second) })),
	is("week-rollover", "counts GPS weeks in 10 bits", onMessage(func(_ *sut, m *apm.MessageGpsInput) { m.TimeWeek %= 1024 })),
	is("gps-time-frozen", "sends the time of its start in every fix", on(func(s *sut, f *fix) { f.time = s.started })),
	is("lat-lon-swapped", "swaps latitude and longitude", set(func(f *fix) { f.Lat, f.Lon = f.Lon, f.Lat })),
	is("three-decimals", "rounds positions to 0.001°", set(func(e *estimate) {
		e.Point = geo.Point{Lat: math.Round(e.Lat*1e3) / 1e3, Lon: math.Round(e.Lon*1e3) / 1e3}
	})),
	is("nan-velocity", "sends a velocity that is not a number, every 5 s after the hand-over", on(func(s *sut, f *fix) {
		if s.alone() > 1 && s.changed.timer.due(s.now, 5) {
			f.velocity = complex(math.NaN(), 0)
		}
	})),
	is("few-satellites", "reports 3 satellites, too few to navigate by", set(func(f *fix) { f.satellites = 3 })),
	is("fix-2d", "sends 2D fixes with no satellites after the hand-over", on(func(s *sut, f *fix) {
		if s.alone() > 0 {
			f.kind, f.satellites = 2, 0
		}
	})),
	is("hdop-in-hundredths", "sends an HDOP of 100", onMessage(func(_ *sut, m *apm.MessageGpsInput) { m.Hdop *= 100 })),
	is("speed-accuracy-in-cm", "claims 100 times its speed accuracy", set(func(f *fix) { f.speedAccuracy *= 100 })),
	is("vague-speed", "claims a speed accuracy of 2 m/s, on which ArduPilot's estimator does not start", set(func(f *fix) { f.speedAccuracy = 2 })),
	is("accuracy-zero", "claims an accuracy of 0", set(func(f *fix) { f.claim(0) })),
	is("accuracy-in-cm", "claims 100 times its accuracy, with a 3D fix", set(func(f *fix) { f.claim(100 * f.Accuracy) })),

	is("late-700ms", "gives positions that are 0.7 s old", delayed(0.7)),
	is("late-1s", "gives positions that are 1 s old", delayed(1)),
	is("late-2500ms", "gives positions that are 2.5 s old", delayed(2.5)),
	is("repeat-positions", "finds a new position every 2 s, and repeats it at 5 Hz", on(func(s *sut, e *estimate) {
		if s.changed.timer.due(s.now, 2) {
			s.changed.held = *e
		}
		e.Point = s.changed.held.Point
	})),
	is("slow-output", "sends positions at 2 Hz", tune(func(t *tuning) { t.fixPeriod = 0.5 })),
	is("pauses", "stalls for 1 s in every 8, and sends at 6 Hz between",
		tune(func(t *tuning) { t.fixPeriod = 1.0 / 6 }), drop(func(s *sut, _ *fix) bool { return math.Mod(s.alone(), 8) > 7 })),
	is("bursts", "buffers its fixes, and sends them once a second", on(func(s *sut, o *outputs) {
		o.fc = slices.DeleteFunc(o.fc, func(data []byte) bool {
			frame, _ := msp.Parse(data)
			isFix := frame.Command == msp.CmdSensorGPS || data[0] != '$' && mavlink.Frame(data).Name() == "GPS_INPUT"
			if isFix || data[0] != '$' { // signatures must stay in order
				s.changed.queue = append(s.changed.queue, data)
				return true
			}
			return false
		})
		if s.changed.timer.due(s.now, 1) {
			o.fc, s.changed.queue = append(o.fc, s.changed.queue...), nil
		}
	})),
}

// linkDefects make a flight controller ignore a right fix.
var linkDefects = []change{
	is("unsigned", "does not sign its MAVLink", set(func(m *message) { m.encoder.Key = nil })),
	is("stops-signing", "does not sign its MAVLink after the hand-over", on(func(s *sut, m *message) {
		if s.alone() > 0 {
			m.encoder.Key = nil
		}
	})),
	is("wrong-key", "signs with another key", set(func(m *message) { m.encoder.Key = &mavlink.Key{1} })),
	is("signing-clock-behind", "signs by a clock that is 3 minutes behind", tune(func(t *tuning) { t.ownSigningClock = true }), on(func(s *sut, m *message) {
		m.encoder.Clock = func() time.Time { return s.time(s.now - 180) }
	})),
	is("own-ids", "sends as the autopilot, 1/1", set(func(m *message) { m.encoder.Source = mavlink.Autopilot })),
	is("wrong-gps-id", "sends gps_id 1 after the hand-over", onMessage(func(s *sut, m *apm.MessageGpsInput) {
		if s.alone() > 0 {
			m.GpsId = 1
		}
	})),
	is("wrong-message", "sends HIL_GPS, or MSP_SET_RAW_GPS",
		set(func(m *message) {
			if g, ok := m.Message.(*apm.MessageGpsInput); ok {
				m.Message = &apm.MessageHilGps{TimeUsec: g.TimeUsec, FixType: g.FixType, Lat: g.Lat, Lon: g.Lon, SatellitesVisible: g.SatellitesVisible}
			}
		}),
		set(func(f *msp.Frame) { f.Command, f.Payload = 201, f.Payload[:14] })),
	is("padded-struct", "sends MSP2_SENSOR_GPS with the padding of a C struct", set(func(f *msp.Frame) {
		f.Payload = slices.Concat(f.Payload[:1], []byte{0}, f.Payload[1:], []byte{0, 0})
	})),
}
