package conformance_test

import (
	"math"
	"net"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
	"tierloop/internal/fc/control"
	"tierloop/internal/test/fctest"
	"tierloop/internal/test/testenv"
)

// behindATap runs a test on the stepped clock, where every run is the same.
func behindATap(t *testing.T, test func(*testing.T, fctest.Service)) {
	t.Parallel()
	t.Run("stand-in", func(t *testing.T) { test(t, fctest.Tap(t, "ardupilot", "", nil)) })
	t.Run("real", func(t *testing.T) {
		test(t, fctest.Tap(t, "ardupilot", testenv.Optional(t, testenv.ArduPilotBin), nil))
	})
}

// streamFixes has a SUT send a fresh firmware fixes at 5 Hz, until a time or its death.
func streamFixes(t *testing.T, tap fctest.Service, params map[string]string, length time.Duration, change func(time.Duration, *apm.MessageGpsInput)) control.Firmware {
	epoch := time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)
	firmware := testenv.Must(tap.Fresh(t.Context(), control.Options{Epoch: epoch, Params: params}))
	steps, sut := testenv.Must(tap.Steps(t.Context())), testenv.Must(net.Dial("udp", tap.SUT.String()))
	defer steps.Close()
	defer sut.Close()
	encoder, step := mavlink.Encoder{Source: mavlink.Companion}, control.Step{}
	for at := 200 * time.Millisecond; at <= length; at += 200 * time.Millisecond {
		fix := goodFix(injected)
		change(at, fix)
		step.Await, step.To = step.Await+int64(testenv.Must(sut.Write(encoder.Encode(fix)))), epoch.Add(at)
		if _, err := steps.Do(step); err != nil {
			break // Status tells why
		}
	}
	return firmware
}

func TestValuesThatKillArduPilot(t *testing.T) {
	type fix = apm.MessageGpsInput
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	behindATap(t, func(t *testing.T, tap fctest.Service) {
		for _, c := range []struct {
			name  string
			spoil func(*fix)
			kills bool
		}{
			{"alt 5000", func(m *fix) { m.Alt = 5000 }, false},
			{"alt 6000", func(m *fix) { m.Alt = 6000 }, true},
			{"alt 15000", func(m *fix) { m.Alt = 15000 }, true},
			{"alt 150000", func(m *fix) { m.Alt = 150000 }, true},
			{"alt -15000", func(m *fix) { m.Alt = -15000 }, false},
			{"alt infinite", func(m *fix) { m.Alt = inf }, true},
			{"vd NaN", func(m *fix) { m.Vd = nan }, true},
			{"vn infinite", func(m *fix) { m.Vn = inf }, true},
			{"vn 2000", func(m *fix) { m.Vn = 2000 }, false},
			{"vert_accuracy NaN", func(m *fix) { m.VertAccuracy = nan }, true},
			{"speed_accuracy NaN", func(m *fix) { m.SpeedAccuracy = nan }, true},
			{"horiz_accuracy infinite", func(m *fix) { m.HorizAccuracy = inf }, true},
			{"hdop infinite", func(m *fix) { m.Hdop = inf }, true},
			{"lat 100", func(m *fix) { m.Lat = 1e9 }, false},
		} {
			streamFixes(t, tap, nil, 16*time.Second, func(_ time.Duration, m *fix) { c.spoil(m) })
			if status := testenv.Must(tap.Status(t.Context())); status.KilledBySUT != c.kills || status.Alive == c.kills {
				t.Errorf("%s: killed by the SUT: %t, want %t: %v", c.name, status.KilledBySUT, c.kills, status.Log)
			}
		}
	})
}

func TestArduPilotDatesAFixByItsGPSTime(t *testing.T) {
	behindATap(t, func(t *testing.T, tap fctest.Service) {
		for _, c := range []struct {
			name string
			week uint16
			rate time.Duration
			age  time.Duration
		}{{"running", 2400, 1, 0}, {"frozen", 2400, 0, 2 * time.Second}, {"absent", 0, 0, 0}} {
			firmware := streamFixes(t, tap, nil, 8*time.Second, func(at time.Duration, m *apm.MessageGpsInput) {
				m.TimeWeek, m.TimeWeekMs = c.week, uint32((time.Hour + c.rate*at).Milliseconds())
			})
			var age time.Duration
			for _, r := range testenv.Must(tap.Window(t.Context())) {
				if gps, ok := mavlink.As[*apm.MessageGpsRawInt](r.Bytes); ok {
					age = r.Time.Sub(firmware.Booted) - time.Duration(gps.TimeUsec)*time.Microsecond
				}
			}
			if age < c.age || age > c.age+250*time.Millisecond {
				t.Errorf("with a GPS time that is %s the last fix is %s old, want %s", c.name, age, c.age)
			}
		}
	})
}

func TestParametersLetArduPilotUseAnHonestPoorFix(t *testing.T) {
	behindATap(t, func(t *testing.T, tap fctest.Service) {
		for _, c := range []struct {
			params map[string]string
			want   apm.EKF_STATUS_FLAGS
		}{
			{nil, 167},
			{map[string]string{"EK3_GPS_CHECK": "23"}, 831},
			{map[string]string{"EK3_CHECK_SCALE": "300"}, 831},
		} {
			streamFixes(t, tap, c.params, 20*time.Second, func(_ time.Duration, m *apm.MessageGpsInput) { m.HorizAccuracy = 10 })
			var flags apm.EKF_STATUS_FLAGS
			for _, r := range testenv.Must(tap.Window(t.Context())) {
				if ekf, ok := mavlink.As[*apm.MessageEkfStatusReport](r.Bytes); ok {
					flags = ekf.Flags
				}
			}
			if flags != c.want {
				t.Errorf("with %v the flags are %d, want %d", c.params, flags, c.want)
			}
		}
	})
}
