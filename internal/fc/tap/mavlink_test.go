package tap_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/flight"
	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/internal/base/poll"
	"tierloop/internal/fc/control"
	"tierloop/internal/test/testenv"
)

func companion(key *mavlink.Key) *mavlink.Encoder {
	return &mavlink.Encoder{Source: mavlink.Companion, Key: key}
}

func gpsInput(lat int32) *apm.MessageGpsInput {
	return &apm.MessageGpsInput{FixType: 3, SatellitesVisible: 12, Lat: lat, Lon: 361234567, Hdop: 1, HorizAccuracy: 1}
}

var heartbeat = mavlink.Heartbeat(apm.MAV_TYPE_ONBOARD_CONTROLLER)

func (r *rig) observeArduPilot() *ardupilot.Observer {
	return ardupilot.New(r.dial(r.Observer), ardupilot.Options{Key: &passkey})
}

func (r *rig) awaitLatitude(o *ardupilot.Observer, lat int32) {
	r.Helper()
	r.must(poll.Until(r.ctx, func(ctx context.Context) error {
		gps, err := o.GPS(ctx)
		if err == nil && gps.Lat != lat {
			err = fmt.Errorf("GPS_RAW_INT has latitude %d, want %d", gps.Lat, lat)
		}
		return err
	}))
}

func (r *rig) nextFrame(in *mavlink.Scanner, match func(mavlink.Frame) bool) mavlink.Frame {
	r.Helper()
	for {
		f, err := in.Next()
		r.must(err)
		if match(f) {
			return f
		}
	}
}

func named(name string) func(mavlink.Frame) bool {
	return func(f mavlink.Frame) bool { return f.Name() == name }
}

func TestMAVLinkPassesUntouchedAndIsRecorded(t *testing.T) {
	onBoth(t, "ardupilot", func(r *rig) {
		sut, e := r.dial(r.SUT), companion(&passkey)
		first, second := e.Encode(heartbeat), e.Encode(gpsInput(500000001))
		sent := slices.Concat(first, []byte("noise"), second)
		r.write(sut, sent[:len(sent)-20]) // as a serial bridge would cut it
		r.write(sut, sent[len(sent)-20:])
		r.awaitLatitude(r.observeArduPilot(), 500000001) // so its signature held

		got := r.await(3, fromSUT)
		if !bytes.Equal(got[0].Bytes, first) || !got[1].Noise || !bytes.Equal(got[2].Bytes, second) || !got[2].SentBySUT() {
			r.Errorf("recorded %+v", got)
		}
		in := mavlink.NewScanner(sut)
		for _, record := range r.await(20, link.Record.ReachedSUT) {
			if f, err := in.Next(); err != nil || !bytes.Equal(f, record.Bytes) || !f.SignedWith(passkey) {
				r.Fatalf("the SUT got %x, %v, and the record is %x", f, err, record.Bytes)
			}
		}
	})
}

// The firmware forwards what it accepts to the ground station, which so shows
// that no port of the tap leads to the link that takes unsigned frames.
func TestOnlySignedFramesReachArduPilot(t *testing.T) {
	onBoth(t, "ardupilot", func(r *rig) {
		station, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		r.must(err)
		defer station.Close()
		defer context.AfterFunc(r.ctx, func() { _ = station.Close() })()
		r.fresh(control.Options{GroundStation: station.LocalAddr().String()})
		_, from, err := station.ReadFrom(make([]byte, 2048))
		r.must(err)
		_, err = station.WriteTo((&mavlink.Encoder{Source: mavlink.GroundStation}).Encode(mavlink.Heartbeat(apm.MAV_TYPE_GCS)), from)
		r.must(err)
		in := mavlink.NewScanner(station)
		r.nextFrame(in, named("HEARTBEAT"))
		r.nextFrame(in, named("HEARTBEAT")) // by now it knows the ground station

		sut, observer, e := r.dial(r.SUT), r.dial(r.Observer), companion(&passkey)
		for name, send := range map[string]func([]byte){
			"SUT":      func(b []byte) { r.write(sut, b) },
			"observer": func(b []byte) { r.write(observer, b) },
			"injected": func(b []byte) { r.inject(b) },
		} {
			send(companion(nil).Encode(&apm.MessageStatustext{Text: "unsigned"}))
			send(companion(&mavlink.Key{9}).Encode(&apm.MessageStatustext{Text: "wrong key"}))
			send(e.Encode(&apm.MessageStatustext{Text: name}))
			f := r.nextFrame(in, func(f mavlink.Frame) bool { return f.Source() == mavlink.Companion })
			if text, _ := mavlink.As[*apm.MessageStatustext](f); text.Text != name {
				r.Errorf("on the %s link, the firmware took %s", name, f)
			}
		}
		r.await(3, func(record link.Record) bool { return record.Origin == link.Injected && !record.SentBySUT() })
	})
}

func TestSubstitutedMAVLinkHidesTheSimulatedAircraft(t *testing.T) {
	onBoth(t, "ardupilot", func(r *rig) {
		r.fresh(control.Options{Replay: true})
		sut, e := r.dial(r.SUT), companion(&passkey)
		r.write(sut, e.Encode(gpsInput(500000001)))
		r.write(sut, e.Encode(&apm.MessageCommandLong{TargetSystem: 1, Command: common.MAV_CMD_REQUEST_MESSAGE, Param1: 33}))
		in, verifier := mavlink.NewScanner(sut), mavlink.Verifier{Key: passkey}
		var yaws []float32
		check := func(last string) {
			r.nextFrame(in, func(f mavlink.Frame) bool {
				r.must(verifier.Accept(f))
				if attitude, ok := mavlink.As[*apm.MessageAttitude](f); ok {
					yaws = append(yaws, attitude.Yaw)
				} else if fields := f.String(); strings.Contains(fields, "Lat") || strings.Contains(fields, "Xacc") {
					r.Errorf("the SUT got %s", f)
				}
				if f.Source() != mavlink.Autopilot {
					r.Errorf("the SUT got %s", f)
				}
				return f.Name() == last
			})
		}
		check("COMMAND_ACK")
		check("HEARTBEAT")
		check("HEARTBEAT") // a whole round of the streams has passed

		var rows []control.Telemetry
		for n := range 3 {
			rows = append(rows, control.Telemetry{Row: flight.Row{HeadingDeg: float64(n+1) * 180 / math.Pi}, Due: time.Now().Add(time.Duration(n) * 50 * time.Millisecond)})
		}
		r.do(control.Step{Telemetry: rows})
		for _, row := range rows {
			attitude, _ := mavlink.As[*apm.MessageAttitude](r.nextFrame(in, named("ATTITUDE")))
			if yaws = append(yaws, attitude.Yaw); time.Now().Before(row.Due) {
				r.Errorf("a row came %s early", time.Until(row.Due))
			}
		}
		if !slices.Equal(yaws, []float32{1, 2, 3}) {
			r.Errorf("the SUT got yaws %v", yaws)
		}
		r.await(3, func(record link.Record) bool { return record.Origin == link.Substituted })
	})
}

func TestAStoppedFirmwareTakesNoStepAndKeepsItsRecords(t *testing.T) {
	t.Parallel()
	r := start(t, "ardupilot", "")
	r.fresh(control.Options{})
	r.inject([]byte("x"))
	r.must(r.Stop(r.ctx))
	if status, err := r.Status(r.ctx); err != nil || status.Alive || status.Err() != nil {
		t.Errorf("after Stop: %+v, %v", status, err)
	}
	testenv.WantError(t, r.step(control.Step{}), "no firmware is running")
	r.await(1, fromSUT)
}

func TestMAVLinkOverTCP(t *testing.T) {
	onBoth(t, "ardupilot", func(r *rig) {
		sut := r.dial(r.SUTStream)
		r.write(sut, companion(&passkey).Encode(gpsInput(500000001)))
		r.nextFrame(mavlink.NewScanner(sut), func(f mavlink.Frame) bool {
			gps, ok := mavlink.As[*apm.MessageGpsRawInt](f)
			return ok && gps.Lat == 500000001
		})
	})
}

func TestTheObserversPortRefusesTheSUT(t *testing.T) {
	t.Parallel()
	r := start(t, "ardupilot", "")
	r.fresh(control.Options{SUTHosts: []string{"127.0.0.1"}})
	if n, err := r.dial(r.Observer).Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the SUT read %d bytes, %v", n, err)
	}
	r.fresh(control.Options{SUTHosts: []string{"127.0.0.2"}})
	r.must(r.observeArduPilot().Ready(r.ctx))
}

func TestNothingOfArduPilotSurvivesFresh(t *testing.T) {
	onBoth(t, "ardupilot", func(r *rig) {
		sut, o := r.dial(r.SUT), r.observeArduPilot()
		r.write(sut, companion(&passkey).Encode(gpsInput(500000001)))
		r.awaitLatitude(o, 500000001)
		r.must(o.SetParam(r.ctx, "EK3_SRC2_POSXY", 3))
		r.impair(link.Impairment{Delay: time.Second})
		r.write(sut, companion(&passkey).Encode(gpsInput(500000002))) // still on its way
		r.await(2, fromSUT)

		r.fresh(control.Options{})
		if _, err := o.GPS(r.ctx); err == nil {
			r.Error("the last scenario's observer is still connected")
		}
		r.await(2, func(record link.Record) bool {
			if record.Origin != link.Dropped || record.Direction != link.ToSUT {
				r.Fatalf("before any SUT has sent: %+v", record)
			}
			return named("HEARTBEAT")(record.Bytes)
		})
		o = r.observeArduPilot()
		if gps, err := o.GPS(r.ctx); err != nil || gps.Lat != 0 {
			r.Errorf("GPS_RAW_INT is %+v, %v", gps, err)
		}
		if value, err := o.Param(r.ctx, "EK3_SRC2_POSXY"); err != nil || value != 0 {
			r.Errorf("EK3_SRC2_POSXY is %g, %v", value, err)
		}
		sut = r.dial(r.SUT)
		r.write(sut, companion(&passkey).Encode(heartbeat))
		r.nextFrame(mavlink.NewScanner(sut), named("GPS_RAW_INT"))
	})
}

func TestADeadArduPilotIsQuoted(t *testing.T) {
	onBoth(t, "ardupilot", func(r *rig) {
		sut, e, o := r.dial(r.SUT), companion(&passkey), r.observeArduPilot()
		r.write(sut, e.Encode(&apm.MessageSetupSigning{TargetSystem: 1, TargetComponent: 1, SecretKey: passkey, InitialTimestamp: mavlink.Timestamp(time.Now().Add(-time.Minute))}))
		fatal := gpsInput(500000001)
		fatal.Hdop = float32(math.NaN())
		r.write(sut, e.Encode(fatal))
		death := r.awaitDeath(func() { r.write(sut, e.Encode(heartbeat)) })
		if !strings.Contains(death, "what the SUT sent crashed") || !strings.Contains(death, "GPS_INPUT") || !strings.Contains(death, "Hdop:NaN") || strings.Contains(death, "1 2 3 4") {
			r.Errorf("the message is %s", death)
		}
		if _, err := o.GPS(r.ctx); err == nil || r.ctx.Err() != nil {
			r.Errorf("asking a dead firmware gave %v", err)
		}
		r.fresh(control.Options{})
		r.must(r.observeArduPilot().Ready(r.ctx))
	})
}

func TestAFirmwareThatWaitedKeepsRealTime(t *testing.T) {
	onBoth(t, "ardupilot", func(r *rig) {
		heartbeats := func(n int) []link.Record {
			return r.await(n, func(record link.Record) bool { return !record.Noise && named("HEARTBEAT")(record.Bytes) })
		}
		_, err := r.Prepare(r.ctx, control.Options{})
		r.must(err)
		heartbeats(2) // the next one waits meanwhile
		began := time.Now()
		r.fresh(control.Options{})
		third := heartbeats(3)[2]
		if _, timestamp := mavlink.Frame(third.Bytes).Signature(); timestamp < mavlink.Timestamp(began.Add(-time.Second)) {
			r.Errorf("its signing clock is %d ticks behind", mavlink.Timestamp(began)-timestamp)
		}
		if took := third.Time.Sub(began); took < time.Second { // load can only make it longer
			r.Errorf("three heartbeats came in %s", took)
		}
	})
}
