package telemetry

import (
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/msp"
)

var row = flight.Row{
	Acc: [3]float64{21, -3, -984}, Gyro: [3]float64{52, 32, -1000}, Mag: [3]float64{312, -1048, 40000},
	Position: geo.Point{Lat: 50.0809634, Lon: 36.1115442}, AltM: 141.29, RelativeAltM: 23.182,
	Velocity: [3]float64{3, -4, -0.88}, HeadingDeg: 270, RollDeg: 30, PitchDeg: 4.5, Airspeed: 19.5,
}

func TestUnits(t *testing.T) {
	m := Moment{Row: row, Uptime: 1500 * time.Millisecond, Reveal: true}
	var got []any
	for _, message := range m.Messages() {
		got = append(got, message)
	}
	for _, reply := range m.Replies() {
		got = append(got, reply)
	}
	want := []any{
		&apm.MessageScaledImu2{TimeBootMs: 1500, Xacc: 21, Yacc: -3, Zacc: -984, Xgyro: 52, Ygyro: 32, Zgyro: -1000, Xmag: 312, Ymag: -1048, Zmag: 32767},
		&apm.MessageAttitude{TimeBootMs: 1500, Roll: 0.5236, Pitch: 0.0785, Yaw: -1.5708, Rollspeed: 0.052, Pitchspeed: 0.032, Yawspeed: -1},
		&apm.MessageGpsRawInt{TimeUsec: 1500000, FixType: 3, Lat: 500809634, Lon: 361115442, Alt: 141290, Eph: 100, Epv: 65535, Vel: 500, Cog: 30687, SatellitesVisible: 12},
		&apm.MessageGlobalPositionInt{TimeBootMs: 1500, Lat: 500809634, Lon: 361115442, Alt: 141290, RelativeAlt: 23182, Vx: 300, Vy: -400, Vz: -88, Hdg: 27000},
		&apm.MessageVfrHud{Airspeed: 19.5, Groundspeed: 5, Heading: 270, Alt: 141.29, Climb: 0.88},
		msp.RawIMU{Acc: [3]int16{11, 2, 504}, Gyro: [3]int16{3, -2, 57}, Mag: [3]int16{312, 1048, -32768}},
		msp.Attitude{Roll: 300, Pitch: -45, Yaw: 270},
		msp.Altitude{Estimate: 2318, Baro: 2318, Climb: 88},
		msp.RawGPS{Fix: msp.Fix3D, Satellites: 12, Lat: 500809634, Lon: 361115442, Alt: 141, Speed: 500, Course: 3069, HDOP: 100},
		msp.AirSpeed(1950),
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-4)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Whatever the fields are called, the values must not depend on the truth.
func TestTruthIsWithheld(t *testing.T) {
	spoof := &flight.Fix{Position: geo.Point{Lat: 51, Lon: 37}, Type: 4, HDOP: 0.7, Satellites: 9}
	for _, fix := range []*flight.Fix{nil, spoof} {
		here, there := Moment{Row: row}, Moment{Row: row}
		here.Spoof, there.Spoof = fix, fix
		there.Position, there.Velocity = geo.Point{Lat: -10, Lon: 20}, [3]float64{9, 9, 9}
		if !cmp.Equal(here.Messages(), there.Messages()) || !cmp.Equal(here.Replies(), there.Replies()) {
			t.Errorf("with spoof %v, the telemetry gives the truth away", fix)
		}
		gps := here.gpsRaw()
		if spoofed := gps.FixType == 4 && gps.Lat == 510000000; spoofed != (fix != nil) || fix == nil && gps.FixType != 1 {
			t.Errorf("with spoof %v, GPS_RAW_INT is %+v", fix, gps)
		}
	}
}
