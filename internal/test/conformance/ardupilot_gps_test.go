package conformance_test

import (
	"math"
	"strings"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/google/go-cmp/cmp"

	"tierloop/e2e/fc"
	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
)

func (p *plane) flagsBecome(want apm.EKF_STATUS_FLAGS) {
	p.Helper()
	p.until("EKF flags "+want.String(), func() bool {
		ekf, err := p.observer.EKF(p.ctx)
		p.check(err)
		return ekf.Flags == want
	})
}

func TestArduPilotUsesAStreamThenLosesAndRegainsIt(t *testing.T) {
	onEachArduPilot(t, mavGPS, func(p *plane) {
		p.check(p.observer.Ready(p.ctx))
		p.reaches(injected, fc.No, ardupilot.CheckFix)
		start := p.clock()
		stop := p.stream(goodFix(injected))
		p.reaches(injected, fc.Used, "")
		if after := p.clock() - start; after < 10*time.Second {
			p.Errorf("used after %s, want 10 s or more", after)
		}
		_, err := p.observer.WaitText(p.ctx, "EKF3 IMU0 is using GPS")
		p.check(err)

		stop()
		p.flagsBecome(167)
		if v := p.took(injected); v.Uptake != fc.No {
			p.Errorf("after the loss: %s", v)
		}
		estimate, err := p.observer.Estimate(p.ctx)
		p.check(err)
		if off := geo.Distance(geo.FromE7(estimate.Lat, estimate.Lon), injected); off > 200 {
			p.Errorf("the estimate is %.0f m off, want it to linger near the last fix", off)
		}
		p.stream(goodFix(injected))
		p.reaches(injected, fc.Used, "")
	})
}

func TestArduPilotHoldsASingleMessageFourSecondsAndNeverUsesIt(t *testing.T) {
	onEachArduPilot(t, mavGPS, func(p *plane) {
		p.check(p.observer.Ready(p.ctx))
		p.sut.send(goodFix(injected))
		p.neverPasses(fc.Received)

		var now, held time.Duration
		for _, f := range p.gcs.received() {
			if attitude, ok := mavlink.As[*apm.MessageAttitude](f); ok {
				now = time.Duration(attitude.TimeBootMs) * time.Millisecond
			}
			if gps, ok := mavlink.As[*apm.MessageGpsRawInt](f); ok && gps.FixType == 3 {
				held = now - time.Duration(gps.TimeUsec)*time.Microsecond
			}
		}
		if held < 2900*time.Millisecond || held > 4100*time.Millisecond {
			p.Errorf("the last report at 1 Hz with the fix came %s after it, want 3 to 4 s", held)
		}
	})
}

func TestArduPilotReceivesButDoesNotUseAPoorFix(t *testing.T) {
	for name, spoil := range map[string]func(*apm.MessageGpsInput){
		"accuracy":       func(m *apm.MessageGpsInput) { m.HorizAccuracy = 20 },
		"speed accuracy": func(m *apm.MessageGpsInput) { m.SpeedAccuracy = 1.5 },
		"satellites":     func(m *apm.MessageGpsInput) { m.SatellitesVisible = 5 },
		"hdop":           func(m *apm.MessageGpsInput) { m.Hdop = 3 },
	} {
		t.Run(name, func(t *testing.T) {
			onEachArduPilot(t, mavGPS, func(p *plane) {
				fix := goodFix(injected)
				spoil(fix)
				p.stream(fix)
				p.neverPasses(fc.Received)
				p.reaches(injected, fc.Received, ardupilot.CheckEstimator)
			})
		})
	}
}

func TestArduPilotFlagsAGlitch(t *testing.T) {
	jumped, flying := goodFix(geo.Offset(injected, 0, 200)), goodFix(injected)
	flying.Vn = 15
	for name, fix := range map[string]*apm.MessageGpsInput{"jump": jumped, "speed while standing still": flying} {
		t.Run(name, func(t *testing.T) {
			onEachArduPilot(t, mavGPS, func(p *plane) {
				stop := p.stream(goodFix(injected))
				p.reaches(injected, fc.Used, "")
				stop()
				p.stream(fix)
				p.flagsBecome(33599)
				p.reaches(geo.FromE7(fix.Lat, fix.Lon), fc.Received, ardupilot.CheckEstimator)
			})
		})
	}
}

func TestArduPilotDropsGPSUnderAnotherSourceSet(t *testing.T) {
	onEachArduPilot(t, mavGPS, func(p *plane) {
		p.stream(goodFix(injected))
		p.reaches(injected, fc.Used, "")
		p.check(p.observer.SelectSourceSet(p.ctx, 2))
		p.flagsBecome(167)
		p.reaches(injected, fc.Received, ardupilot.CheckEstimator)
		if source, err := p.observer.Param(p.ctx, "EK3_SRC1_POSXY"); err != nil || source != 3 {
			p.Errorf("EK3_SRC1_POSXY is %v, %v; want it to go on reading 3", source, err)
		}
		p.check(p.observer.SelectSourceSet(p.ctx, 1))
		p.reaches(injected, fc.Used, "")
		for _, set := range []int{0, 4} {
			if err := p.observer.SelectSourceSet(p.ctx, set); err == nil || !strings.Contains(err.Error(), "MAV_RESULT_DENIED") {
				p.Errorf("set %d: %v", set, err)
			}
		}
	})
}

func TestArduPilotIgnoresTheOldParameterNameAndItsSimulatedGPSAnswers(t *testing.T) {
	onEachArduPilot(t, map[string]float32{"GPS_TYPE": 14}, func(p *plane) {
		if err := p.observer.Ready(p.ctx); err == nil || !strings.Contains(err.Error(), "GPS1_TYPE is 1") {
			p.Errorf("Ready: %v", err)
		}
		p.stream(goodFix(injected))
		p.flagsBecome(831)
		p.reaches(injected, fc.No, ardupilot.CheckGPSType)

		p.check(p.observer.SetParam(p.ctx, "GPS1_TYPE", 14)) // no effect without a reboot
		p.neverPasses(fc.No)
		p.reaches(injected, fc.No, ardupilot.CheckPosition)
	})
}

func TestArduPilotConvertsGPSInput(t *testing.T) {
	onEachArduPilot(t, mavGPS, func(p *plane) {
		p.check(p.observer.Ready(p.ctx))
		fix := goodFix(injected)
		fix.Alt, fix.Vdop, fix.Vn, fix.Ve, fix.Yaw = -12.349, 1.159, 3, 4, 36000
		p.stream(fix)
		var gps *apm.MessageGpsRawInt
		p.until("a fix", func() bool {
			var err error
			gps, err = p.observer.GPS(p.ctx)
			p.check(err)
			return gps.FixType == 3
		})
		want := &apm.MessageGpsRawInt{
			TimeUsec: gps.TimeUsec, FixType: 3, Lat: fix.Lat, Lon: fix.Lon, Alt: -12340, Eph: 80, Epv: 115, Vel: 500, Cog: 5313,
			SatellitesVisible: 12, HAcc: 1500, VAcc: 2500, VelAcc: 250, Yaw: 36000,
		}
		if diff := cmp.Diff(want, gps); diff != "" {
			p.Error(diff)
		}
	})
}

func TestArduPilotCrashesOnNaNUnlessItIsMarkedIgnored(t *testing.T) {
	onEachArduPilot(t, mavGPS, func(p *plane) {
		ignored := goodFix(injected)
		ignored.Alt, ignored.IgnoreFlags = float32(math.NaN()), apm.GPS_INPUT_IGNORE_FLAG_ALT
		stop := p.stream(ignored)
		p.until("a fix", func() bool { return p.took(injected).Uptake != fc.No })
		stop()
		ignored.IgnoreFlags = 0
		p.stream(ignored)
		if err := <-p.ended; err == nil || !strings.Contains(strings.ToLower(err.Error()), "floating point exception") {
			p.Errorf("it ended with %v", err)
		}
	})
}
