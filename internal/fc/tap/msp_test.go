package tap_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"tierloop/e2e/fc"
	"tierloop/e2e/fc/inav"
	"tierloop/e2e/flight"
	"tierloop/e2e/link"
	"tierloop/e2e/msp"
	"tierloop/internal/base/poll"
	"tierloop/internal/fc/control"
)

var sensorGPS = msp.SensorGPS{FixType: 3, Satellites: 12, Lat: 500876543, Lon: 361234567}

func request(command msp.Command, payload ...byte) []byte {
	return msp.Frame{Kind: msp.Request, Command: command, Payload: payload}.Bytes()
}

func (r *rig) streamGPS(sut *msp.Client) {
	go func() {
		for tick := time.Tick(200 * time.Millisecond); sut.Send(sensorGPS) == nil; <-tick {
			continue
		}
	}()
}

func TestINavTakesAStreamAndNothingSurvivesFresh(t *testing.T) {
	onBoth(t, "inav", func(r *rig) {
		half := r.dial(r.SUT) // a SUT that dies in the middle of a frame
		r.write(half, slices.Concat(request(msp.CmdSensorGPS+1), msp.Encode(msp.Request, sensorGPS)[:20]))
		r.await(1, fromSUT)
		r.must(half.Close())
		sut := msp.NewClient(r.dial(r.SUT))
		_, err := sut.Call(r.ctx, msp.CmdVariant, nil)
		r.must(err)

		r.streamGPS(sut)
		o := inav.New(r.dial(r.Observer))
		if verdict, err := fc.Await(r.ctx, o, fc.Received, fc.Position{Lat: 50.0876543, Lon: 36.1234567}); err != nil || verdict.Uptake != fc.Received {
			r.Fatalf("%s, %v", verdict, err)
		}
		r.must(errors.Join(o.Set(r.ctx, inav.SettingMinSatellites, 9), o.Save(r.ctx)))
		r.write(r.dial(r.SUT), msp.Encode(msp.Request, sensorGPS)) // it waits for its turn
		r.impair(link.Impairment{Cut: true})
		_, err = r.Prepare(r.ctx, control.Options{})
		r.must(err)

		r.fresh(control.Options{})
		o = inav.New(r.dial(r.SUT))
		if gps, err := o.GPS(r.ctx); err != nil || gps.Lat != 0 {
			r.Errorf("MSP_RAW_GPS is %+v, %v", gps, err)
		}
		if value, err := o.Setting(r.ctx, inav.SettingMinSatellites); err != nil || value[0] != 6 {
			r.Errorf("%s is %v, %v", inav.SettingMinSatellites, value, err)
		}
		if first := r.await(1, fromSUT)[0]; !bytes.Equal(first.Bytes, request(msp.CmdRawGPS)) {
			r.Errorf("the window starts with %x", first.Bytes)
		}
	})
}

func TestSubstitutedMSPAnswersPolls(t *testing.T) {
	onBoth(t, "inav", func(r *rig) {
		r.fresh(control.Options{Replay: true})
		sut := inav.New(r.dial(r.SUT))
		r.must(sut.Client().Send(sensorGPS))
		if gps, err := sut.GPS(r.ctx); err != nil || gps != (msp.RawGPS{}) {
			r.Errorf("before the replay the SUT read %+v, %v", gps, err)
		}
		for _, want := range []msp.Attitude{{Yaw: 1}, {Yaw: 2}} {
			r.do(control.Step{Telemetry: []control.Telemetry{{Row: flight.Row{HeadingDeg: float64(want.Yaw)}, Due: time.Now()}}})
			if got, err := sut.Attitude(r.ctx); got != want {
				r.Errorf("got %+v, %v, want %+v", got, err, want)
			}
		}
		const waypoint = 118 // number 255 is the aircraft's position
		if _, err := sut.Client().Call(r.ctx, waypoint, []byte{255}); !errors.Is(err, msp.ErrRefused) {
			r.Errorf("MSP_WP gave %v", err)
		}
		r.must(sut.Ready(r.ctx))
		if got, err := inav.New(r.dial(r.Observer)).Attitude(r.ctx); err != nil || got.Yaw == 2 {
			r.Errorf("the observer read %+v, %v", got, err)
		}
	})
}

func TestINavOutlastsRudeClientsAndAReboot(t *testing.T) {
	onBoth(t, "inav", func(r *rig) {
		for range 300 { // this kills the bare firmware with SIGPIPE
			conn := r.dial(r.SUT)
			r.write(conn, request(msp.CmdRawGPS))
			r.must(conn.Close())
		}
		o := inav.New(r.dial(r.Observer))
		r.must(o.Set(r.ctx, inav.SettingMinSatellites, 9))
		r.inject(request(msp.CmdReboot))
		r.must(poll.Until(r.ctx, func(ctx context.Context) error {
			value, err := o.Setting(ctx, inav.SettingMinSatellites)
			if err == nil && value[0] != 6 {
				err = errors.New("it has not rebooted")
			}
			return err
		}))
		r.must(inav.New(r.dial(r.SUT)).Ready(r.ctx))
	})
}

func TestADeadINavIsQuoted(t *testing.T) {
	onBoth(t, "inav", func(r *rig) {
		r.write(r.dial(r.SUT), request(msp.CmdSetSetting, []byte("gps_provider\x00\x00")...))
		o := inav.New(r.dial(r.Observer))
		death := r.awaitDeath(func() { _, _ = o.Took(r.ctx) })
		if !strings.Contains(death, "segmentation fault") || !strings.Contains(death, "MSP2_COMMON_SET_SETTING") || !strings.Contains(death, "from the SUT") {
			r.Errorf("the message is %s", death)
		}
	})
}

func TestCutDelayAndLoss(t *testing.T) {
	t.Parallel()
	r := start(t, "inav", "") // without Fresh, as when served alone
	sut := msp.NewClient(r.dial(r.SUT))
	sent := 0
	fates := func(i link.Impairment) (origins []link.Origin) {
		r.impair(i)
		for range 200 {
			r.must(sut.Send(sensorGPS))
		}
		sent += 200
		for _, record := range r.await(sent, fromSUT)[sent-200:] {
			origins = append(origins, record.Origin)
		}
		return origins
	}
	if slices.Contains(fates(link.Impairment{Cut: true}), link.Forwarded) {
		t.Error("a frame crossed a cut link")
	}
	if gps, err := inav.New(r.dial(r.Observer)).GPS(r.ctx); err != nil || gps.Lat != 0 {
		t.Errorf("behind a cut link the firmware holds %+v, %v", gps, err)
	}
	first, again, other := fates(link.Impairment{Loss: 0.25, Seed: 1}), fates(link.Impairment{Loss: 0.25, Seed: 1}), fates(link.Impairment{Loss: 0.25, Seed: 2})
	if !slices.Equal(first, again) || slices.Equal(first, other) {
		t.Error("the seed does not decide which frames are lost")
	}
	if lost := len(slices.DeleteFunc(first, func(o link.Origin) bool { return o != link.Dropped })); lost < 30 || lost > 70 {
		t.Errorf("%d of 200 frames were lost, want about 50", lost)
	}

	const delay = 100 * time.Millisecond
	r.impair(link.Impairment{Delay: delay})
	began := time.Now()
	if _, err := sut.Call(r.ctx, msp.CmdVariant, nil); err != nil || time.Since(began) < 2*delay {
		t.Errorf("a round trip took %s, %v", time.Since(began), err)
	}
	moved := sensorGPS
	moved.Lat++
	r.must(sut.Send(moved))
	r.await(sent+2, fromSUT)
	r.impair(link.Impairment{})
	if gps, err := msp.Get[msp.RawGPS](r.ctx, sut); err != nil || gps.Lat != moved.Lat {
		t.Errorf("a question overtook a delayed frame: %+v, %v", gps, err)
	}

	if err := r.step(control.Step{Impair: []link.Impairment{{Loss: 25}}}); err == nil || !strings.Contains(err.Error(), "from 0 to 1") {
		t.Errorf("a loss of 25 gave %v", err)
	}
}
