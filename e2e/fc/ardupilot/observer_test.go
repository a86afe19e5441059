package ardupilot_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/mavlink"
	"tierloop/internal/test/testenv"
)

func within(t *testing.T, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}

func TestReadyWaitsForMoreThanAParameter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := play(t, "params_no_injection", nil)
		testenv.WantError(t, p.observer.Ready(within(t, 1500*time.Millisecond)), "MAV_STATE_CALIBRATING")
		if err := p.observer.Ready(t.Context()); err != nil || time.Since(p.start).Round(200*time.Millisecond) != 2*time.Second {
			t.Errorf("%v after %s", err, time.Since(p.start))
		}
	})
	synctest.Test(t, func(t *testing.T) {
		p := play(t, "gps_type_old_name_sim_gps_answers", nil)
		testenv.WantError(t, p.observer.Ready(t.Context()), "GPS1_TYPE is 1, want 14 (MAV): set it and reboot")
	})
}

func TestAnAbsentParameterIsProvenAndNotAssumed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := play(t, "v460_params_no_injection", nil)
		p.sleepUntil(25)
		if _, err := p.observer.Param(t.Context(), "EKF_ENABLE"); !errors.Is(err, ardupilot.ErrNoParam) {
			t.Errorf("unknown name: %v", err)
		}
	})
	// This autopilot talks, but is too busy to answer.
	synctest.Test(t, func(t *testing.T) {
		o, link := connect(t, ardupilot.Options{})
		_ = link.Send(&apm.MessageAttitude{})
		_ = link.Send(&apm.MessageParamError{ParamId: "GPS1_TYPE", TargetSystem: 1, TargetComponent: 191, Error: apm.MAV_PARAM_ERROR_DOES_NOT_EXIST})
		_, err := o.Param(within(t, time.Minute), "GPS1_TYPE")
		if testenv.WantError(t, err, "no value of GPS1_TYPE: its last frame was"); errors.Is(err, ardupilot.ErrNoParam) {
			t.Error("silence was taken for absence")
		}
	})
}

func TestVersionAndTextsOfTheRealFirmware(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := play(t, "streams_and_version", nil)
		if text, err := p.observer.WaitText(t.Context(), "is using GPS"); err != nil || text.Text != "EKF3 IMU0 is using GPS" {
			t.Errorf("%+v, %v", text, err)
		}
		if _, err := p.observer.WaitText(t.Context(), "ArduPilot Ready"); err != nil {
			t.Errorf("an earlier text: %v", err)
		}
		p.sleepUntil(28)
		if hz, err := p.observer.Rate(t.Context(), &apm.MessageAttitude{}, 4*time.Second); err != nil || hz != 10 {
			t.Errorf("%v Hz, %v", hz, err)
		}
		_, err := p.observer.WaitText(within(t, time.Second), "never said")
		testenv.WantError(t, err, `no status text contains "never said", the last was "`)
		if version, err := p.observer.Version(t.Context()); err != nil || version != "ArduPlane 4.7.0 (1511f271)" {
			t.Errorf("%q, %v", version, err)
		}
	})
}

type peer struct {
	*mavlink.Conn
	raw net.Conn
}

func (p peer) sendAs(e mavlink.Encoder, m mavlink.Message) { _, _ = p.raw.Write(e.Encode(m)) }

// connect gives an autopilot's end of a link on which nothing is answered or even read.
func connect(t *testing.T, options ardupilot.Options) (*ardupilot.Observer, peer) {
	ours, theirs := net.Pipe()
	o := ardupilot.New(theirs, options)
	t.Cleanup(func() { _ = o.Close() })
	return o, peer{mavlink.NewConn(ours, mavlink.Encoder{Source: mavlink.Autopilot}), ours}
}

func TestSilenceIsExplained(t *testing.T) {
	theirs, ours := mavlink.Key{1}, mavlink.Key{2}
	for want, c := range map[string]struct {
		sender mavlink.Encoder
		key    *mavlink.Key
	}{
		"none from an autopilot":                {mavlink.Encoder{Source: mavlink.Companion}, nil},
		"so it needs its passkey":               {mavlink.Encoder{Source: mavlink.Autopilot, Key: &theirs}, nil},
		"its last frame was ATTITUDE, 1m0s ago": {mavlink.Encoder{Source: mavlink.Autopilot, Key: &ours}, &ours},
		"signs with another passkey":            {mavlink.Encoder{Source: mavlink.Autopilot, Key: &theirs}, &ours},
	} {
		synctest.Test(t, func(t *testing.T) {
			o, link := connect(t, ardupilot.Options{Key: c.key})
			_, err := o.GPS(within(t, time.Minute))
			testenv.WantError(t, err, "no GPS_RAW_INT: nothing that arrived was MAVLink")
			link.sendAs(c.sender, &apm.MessageAttitude{})
			_, err = o.GPS(within(t, time.Minute))
			testenv.WantError(t, err, want)
		})
	}
}

func TestOnlyTheAutopilotIsBelieved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, link := connect(t, ardupilot.Options{})
		seventh := mavlink.Address{System: 7, Component: 1}
		heartbeat := &apm.MessageHeartbeat{Autopilot: apm.MAV_AUTOPILOT_ARDUPILOTMEGA}
		go func() {
			time.Sleep(time.Second)
			link.sendAs(mavlink.Encoder{Source: mavlink.Companion}, heartbeat)
			link.sendAs(mavlink.Encoder{Source: seventh}, heartbeat)
			link.sendAs(mavlink.Encoder{Source: mavlink.Companion}, &apm.MessageGpsRawInt{Lat: 1})
			link.sendAs(mavlink.Encoder{Source: seventh}, &apm.MessageGpsRawInt{Lat: 2})
		}()
		if gps, err := o.GPS(t.Context()); err != nil || gps.Lat != 2 || o.Target() != seventh {
			t.Errorf("%+v from %s: %v", gps, o.Target(), err)
		}
	})
}

func TestChunksOfATextAreJoined(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, link := connect(t, ardupilot.Options{})
		first := strings.Repeat("a", 50)
		_ = link.Send(&apm.MessageStatustext{Id: 3, ChunkSeq: 1, Text: "its start was lost"})
		_ = link.Send(&apm.MessageStatustext{Id: 4, Text: first})
		_ = link.Send(&apm.MessageStatustext{Id: 4, ChunkSeq: 1, Text: "b"})
		if text, err := o.WaitText(t.Context(), "ab"); err != nil || text.Text != first+"b" || len(o.Texts()) != 2 {
			t.Errorf("%+v, %v", o.Texts(), err)
		}
	})
}
