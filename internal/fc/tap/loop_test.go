package tap_test

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"net"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/fc/inav"
	"tierloop/e2e/mavlink"
	"tierloop/internal/fc"
	"tierloop/internal/fc/control"
	"tierloop/internal/test/testenv"
)

func sound(*fix) {}

// This is the proof that nothing flies on the truth.
func TestFixes80MetresNorthMakeTheAircraftFlySouth(t *testing.T) {
	for _, name := range fc.Names() {
		t.Run(name, func(t *testing.T) {
			withBoth(t, name, func(r *rig) {
				p := r.pilot(control.Options{Loop: conditions(1, 0)})
				offset := func(f *fix) { f.north = 80 }
				if p.fly(0, offset); math.Abs(p.north()) > 15 {
					r.Errorf("at the hand-over it is already %.0f m north", p.north())
				}
				p.fly(45*time.Second, offset)
				r.Logf("%.1f m north; %s; slowest answer %s", p.north(), p.figures(), p.slowestAnswer)
				if math.Abs(p.north()+80) > 15 {
					r.Error("want 80 m south")
				}
			})
		})
	}
}

func TestASoundSUTFliesTheRouteInWind(t *testing.T) {
	for name, maxOff := range map[string]float64{"ardupilot": 45, "inav": 120} {
		t.Run(name, func(t *testing.T) {
			withBoth(t, name, func(r *rig) {
				p := r.pilot(control.Options{Loop: conditions(1, 6)})
				p.fly(120*time.Second, sound)
				f := p.figures()
				r.Log(f)
				if f.estimate > 12 || f.offRoute > maxOff || f.height > 15 || f.unhealthy > 0 || f.reached < 2 {
					r.Fail()
				}
			})
		})
	}
}

func gap(f *fix) { f.silent = f.since > 20*time.Second && f.since < 35*time.Second }

func scaled(factor float64) func(*fix) {
	return func(f *fix) { f.velocity[0], f.velocity[1] = factor*f.velocity[0], factor*f.velocity[1] }
}

func TestFaultsShowInArduPilotsState(t *testing.T) {
	unhealthy := func(f figures) bool { return f.unhealthy > 5*time.Second }
	misled := func(f figures) bool { return f.estimate > 12 }
	faults := []struct {
		name  string
		fault func(*fix)
		shows func(figures) bool
	}{
		{"sound", sound, func(f figures) bool { return f.unhealthy == 0 && !misled(f) && f.position < 1 && f.velocity < 0.6 }},
		{"gap", gap, func(f figures) bool { return f.unhealthy > 0 && f.unhealthy < 15*time.Second && f.offRoute < 45 }},
		{"zero velocity", scaled(0), unhealthy},
		{"negated velocity", scaled(-1), unhealthy},
		{"low velocity", scaled(0.8), unhealthy},
		{"zero velocity and a gap", func(f *fix) { gap(f); scaled(0)(f) }, func(f figures) bool { return unhealthy(f) && misled(f) }},
		{"latency", func(f *fix) { f.age = time.Second }, misled},
		{"drift", func(f *fix) { f.north = 0.45 * max(f.since.Seconds(), 0) }, misled},
		{"overconfident jump", func(f *fix) {
			if f.since > 10*time.Second {
				f.north, f.accuracy = 35, 1
			}
		}, func(f figures) bool { return unhealthy(f) && f.position > 1 }},
	}
	withBoth(t, "ardupilot", func(r *rig) {
		flights := []*control.Options{{Loop: conditions(1, 6)}}
		if testenv.Full() {
			flights = append(flights, &control.Options{Loop: conditions(2, 0)}, &control.Options{Loop: conditions(3, 6)})
		}
		for _, c := range faults {
			for _, options := range flights {
				p := r.pilot(*options)
				p.fly(110*time.Second, c.fault)
				if r.Logf("%s: %s", c.name, p.figures()); !c.shows(p.figures()) {
					r.Errorf("%s does not show as it should", c.name)
				}
				r.must(p.conn.Close())
			}
		}
	})
}

func TestTheAircraftsOwnGPSHasTheDelayThatArduPilotAssumes(t *testing.T) {
	withBoth(t, "ardupilot", func(r *rig) {
		for _, params := range []map[string]string{nil, {"GPS1_DELAY_MS": "20"}} {
			p := r.pilot(control.Options{Loop: conditions(1, 0), Params: params})
			if p.wait(15 * time.Second); p.figures().estimate > 1.5 {
				r.Errorf("with %v: %s", params, p.figures())
			}
		}
	})
}

func TestTheSecondReceiverTakesOver(t *testing.T) {
	withBoth(t, "ardupilot", func(r *rig) {
		p := r.pilot(control.Options{Loop: conditions(1, 0), SecondReceiver: true})
		p.fly(20*time.Second, func(f *fix) { p.gps.NorthM = 3 * max(f.since.Seconds(), 0) })
		if r.Logf("dragged to %.0f m", p.north()); p.north() > -30 {
			r.Error("the aircraft did not follow the spoofer")
		}
		p.tell(&apm.MessageParamSet{TargetSystem: 1, TargetComponent: 1, ParamId: "GPS_PRIMARY", ParamValue: 1})
		if p.fly(55*time.Second, sound); math.Abs(p.north()) > 10 {
			r.Errorf("on the SUT's fixes it is %.0f m north", p.north())
		}

		p = r.pilot(control.Options{Loop: conditions(1, 0), SecondReceiver: true})
		p.gps.Denied = true
		if p.fly(45*time.Second, func(f *fix) { f.north = 80 }); math.Abs(p.north()+80) > 15 {
			r.Errorf("jammed, it is %.0f m north, want it to go by the SUT's fixes", p.north())
		}
	})
}

func TestSteppedFlightsRepeatExactly(t *testing.T) {
	withBoth(t, "ardupilot", func(r *rig) {
		fly := func(seed uint64, pause time.Duration) *pilot {
			options := control.Options{Loop: conditions(seed, 6)}
			_, err := r.Prepare(r.ctx, options)
			r.must(err)
			time.Sleep(pause)
			began := time.Now()
			p := r.pilot(options)
			r.Logf("booted in %s, and in the air %s after it was asked for", p.firmware.BootTime, time.Since(began))
			p.fly(10*time.Second, sound)
			time.Sleep(pause)
			p.fly(20*time.Second, sound)
			return p
		}
		first, again, other := fly(1, 0), fly(1, 1200*time.Millisecond), fly(2, 0)
		if !reflect.DeepEqual(first.truth, again.truth) || !reflect.DeepEqual(first.autopilot, again.autopilot) || !bytes.Equal(first.heard, again.heard) {
			r.Errorf("two equal flights end at\n%+v and\n%+v", first.last.Truth, again.last.Truth)
		}
		if first.last.Truth == other.last.Truth {
			r.Error("the seed changes nothing")
		}
	})
}

func TestTheSUTIsToldTheFlightButNotTheTruth(t *testing.T) {
	withBoth(t, "ardupilot", func(r *rig) {
		p := r.pilot(control.Options{Loop: conditions(1, 6)})
		for _, id := range []float32{108, 164} {
			p.tell(&apm.MessageCommandLong{TargetSystem: 1, Command: common.MAV_CMD_SET_MESSAGE_INTERVAL, Param1: id, Param2: 1e5})
		}
		p.tell(&apm.MessageParamSet{TargetSystem: 1, TargetComponent: 1, ParamId: "AHRS_EKF_TYPE", ParamValue: 10})
		p.fly(30*time.Second, func(f *fix) { f.north = 80 })
		count := map[string]int{}
		var position *apm.MessageGlobalPositionInt
		for f := range mavlink.Split(p.heard) {
			if count[f.Name()]++; f.Name() == "GLOBAL_POSITION_INT" {
				position, _ = mavlink.As[*apm.MessageGlobalPositionInt](f)
			}
		}
		if count["SIMSTATE"]+count["SIM_STATE"]+count["GPS_INPUT"] > 0 || count["ATTITUDE"] < 300 || count["VFR_HUD"] < 300 {
			r.Fatalf("the SUT got %v", count)
		}
		var late, gap time.Duration
		var last time.Time
		for _, record := range testenv.Must(r.Window(r.ctx)) {
			if m, ok := mavlink.As[*apm.MessageAttitude](record.Bytes); ok {
				late = max(late, record.Time.Sub(p.firmware.Booted.Add(time.Duration(m.TimeBootMs)*time.Millisecond)).Abs())
				gap, last = max(gap, record.Time.Sub(cmp.Or(last, record.Time))), record.Time
			}
		}
		if r.Logf("ATTITUDE is up to %s late, and %s apart", late, gap); late > 40*time.Millisecond || gap > 140*time.Millisecond {
			r.Fail()
		}
		lat, _ := p.last.Truth.Position.E7()
		if height := float64(position.RelativeAlt) / 1000; position.Lat-lat < 6000 || math.Abs(height-(p.last.Truth.AltM-150)) > 3 {
			r.Errorf("at %+v it was told %+v", p.last.Truth, position)
		}
	})
}

func TestAReplayHasOneAutopilotClock(t *testing.T) {
	withBoth(t, "ardupilot", func(r *rig) {
		p := r.pilot(control.Options{Replay: true})
		p.tell(heartbeat)
		p.wait(30 * time.Second)
		p.heard = nil
		asked := p.now().Sub(p.firmware.Booted)
		p.tell(&apm.MessageTimesync{Ts1: 7})
		row := control.Telemetry{Due: p.now().Add(10 * time.Millisecond)}
		row.RollDeg, row.PitchDeg, row.Airspeed = 180/math.Pi/2, 180/math.Pi/4, 21
		r.must(p.try(control.Step{Telemetry: []control.Telemetry{row}}))
		p.wait(2 * time.Second)
		checked := map[string]bool{}
		for f := range mavlink.Split(p.heard) {
			var right bool
			switch m := f.Message().(type) {
			case *apm.MessageTimesync:
				if m.Ts1 != 7 {
					continue // the firmware's own question
				}
				right = (time.Duration(m.Tc1) - asked).Abs() <= 25*time.Millisecond
			case *apm.MessageSystemTime:
				right = time.UnixMicro(int64(m.TimeUnixUsec)).Sub(p.firmware.Booted.Add(time.Duration(m.TimeBootMs)*time.Millisecond)).Abs() <= 25*time.Millisecond
			case *apm.MessageAttitude:
				right = int64(m.TimeBootMs) == asked.Milliseconds()+10 && m.Roll == 0.5 && m.Pitch == 0.25
			case *apm.MessageVfrHud:
				right = m.Airspeed == 21
			default:
				continue
			}
			if checked[f.Name()] = true; !right {
				r.Errorf("asked at %s after %s, the SUT got %s", asked, p.firmware.Booted, f)
			}
		}
		if len(checked) != 4 {
			r.Errorf("the SUT got only %v", checked)
		}
	})
}

func TestATeamsParameters(t *testing.T) {
	t.Run("ardupilot", func(t *testing.T) {
		withBoth(t, "ardupilot", func(r *rig) {
			r.fresh(control.Options{Params: map[string]string{"EK3_GPS_CHECK": "23"}, Unsigned: true})
			unsigned := ardupilot.New(r.dial(r.Observer), ardupilot.Options{})
			if value, err := unsigned.Param(r.ctx, "EK3_GPS_CHECK"); err != nil || value != 23 {
				r.Errorf("EK3_GPS_CHECK is %g, %v", value, err)
			}
			r.refuses("EK3_GPS_CHECK", "many", "want a number")
			r.refuses("AHRS_EKF_TYPE", "10", "the simulation needs 3")
			if r.real {
				r.refuses("EK3_GPS_CHEK", "23", "this firmware has no EK3_GPS_CHEK")
			}
		})
	})
	t.Run("inav", func(t *testing.T) {
		withBoth(t, "inav", func(r *rig) {
			r.fresh(control.Options{Params: map[string]string{"gps_min_sats": "9", "inav_w_xy_gps_p": "0.7"}})
			if value, err := inav.New(r.dial(r.Observer)).Setting(r.ctx, "gps_min_sats"); err != nil || value[0] != 9 {
				r.Errorf("gps_min_sats is %v, %v", value, err)
			}
			r.refuses("gps_min_sats", "99", "10")
			if r.real {
				r.refuses("gps_min_sat", "9", "Invalid name")
			}
		})
	})
}

func (r *rig) refuses(name, value, why string) {
	r.Helper()
	_, err := r.Fresh(r.ctx, control.Options{Params: map[string]string{name: value}})
	r.Log(err)
	testenv.WantError(r, err, "bad firmware parameter", name, why)
}

// The simulator's socket for sensor readings is open on every address, so a SUT can find it.
func TestForeignSensorReadingsEndRealArduPlane(t *testing.T) {
	r := start(t, "ardupilot", testenv.Optional(t, testenv.ArduPilotBin))
	r.fresh(control.Options{})
	const forged = "\n" + `{"timestamp":900,"imu":{"gyro":[0,0,0],"accel_body":[0,0,-9.8]},"position":[0,0,0],"quaternion":[1,0,0,0],"velocity":[0,0,0]}` + "\n"
	// It is not parallel, so that the only open sockets of this network namespace are its firmware's.
	open := regexp.MustCompile(`: 00000000:(\w{4}) `).FindAllSubmatch(testenv.Must(os.ReadFile("/proc/self/net/udp")), -1)
	for _, socket := range open {
		port := testenv.Must(strconv.ParseUint(string(socket[1]), 16, 16))
		r.write(r.dial(&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)}), []byte(forged))
	}
	ctx, cancel := context.WithTimeout(r.ctx, 30*time.Second)
	defer cancel()
	r.ctx = ctx
	if death := r.awaitDeath(func() {}); !strings.Contains(death, "readings that were not the harness's") {
		t.Error(death)
	}
}
