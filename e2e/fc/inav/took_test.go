package inav_test

import (
	"bufio"
	"context"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"tierloop/e2e/fc"
	"tierloop/e2e/fc/inav"
	"tierloop/e2e/geo"
	"tierloop/e2e/msp"
	"tierloop/internal/test/testenv"
)

// recording is a real controller's answers over time, and the positions it was sent.
type recording struct {
	answers map[string][]testenv.Exchange // by request
	sent    []fc.Position
	length  time.Duration
}

func load(t *testing.T, name string) recording {
	r := recording{answers: map[string][]testenv.Exchange{}}
	var request string
	for _, e := range testenv.Transcript(t, name) {
		f, _ := msp.Parse(e.Bytes)
		switch gps, isGPS := f.Message().(msp.SensorGPS); {
		case isGPS:
			r.sent = append(r.sent, geo.FromE7(gps.Lat, gps.Lon))
		case e.Sent:
			request = string(e.Bytes)
		default:
			r.answers[request] = append(r.answers[request], e)
		}
		r.length = e.At
	}
	return r
}

// replay returns a recording that answers what it was never asked as a
// correctly set up controller did.
func replay(t *testing.T, name string) recording {
	r := load(t, name)
	for _, other := range []string{"identity_and_idle", "setting_read"} {
		for request, answers := range load(t, other).answers {
			if r.answers[request] == nil {
				r.answers[request] = answers[:1]
			}
		}
	}
	return r
}

// observe answers each request with the latest answer recorded by that time.
func (r recording) observe(t *testing.T, from time.Duration) *inav.Observer {
	ours, theirs := net.Pipe()
	start := time.Now().Add(-from)
	go func() {
		in := bufio.NewScanner(theirs)
		for in.Split(msp.Split); in.Scan(); {
			answers := r.answers[in.Text()]
			later, _ := slices.BinarySearchFunc(answers, time.Since(start), func(e testenv.Exchange, at time.Duration) int { return int(e.At - at) })
			_, _ = theirs.Write(answers[max(later-1, 0)].Bytes)
		}
	}()
	o := inav.New(ours)
	t.Cleanup(func() { _ = o.Close() })
	return o
}

func (r recording) took(t *testing.T, at time.Duration, sent ...fc.Position) (verdict fc.Verdict) {
	synctest.Test(t, func(t *testing.T) {
		var err error
		if verdict, err = r.observe(t, at).Took(t.Context(), sent...); err != nil {
			t.Fatal(err)
		}
	})
	return verdict
}

func TestWrongSetUpsAreRejectedThroughout(t *testing.T) {
	for _, c := range []struct {
		name        string
		from        time.Duration
		check, seen string // at from, when MSP_RAW_GPS shows the position that was sent
	}{
		{"false_green_default_config", 200 * time.Millisecond, inav.CheckProvider, "gps_provider is 0 (UBLOX), want 1 (MSP)"},
		{"false_green_feature_off", 200 * time.Millisecond, inav.CheckFeature, "feature GPS is off"},
		{"false_green_no_reboot", 200 * time.Millisecond, inav.CheckSensor, "need a reboot"},
		{"false_green_provider_fake", 200 * time.Millisecond, inav.CheckProvider, "2 (FAKE)"},
		{"provider_ublox_with_port", 20 * time.Millisecond, inav.CheckProvider, "0 (UBLOX)"},
		{"gps_single_message", 200 * time.Millisecond, inav.CheckSteady, "single message"},
		{"gps_during_boot_delay", 200 * time.Millisecond, inav.CheckSensor, "echoes 50.0876543,36.1234567"},
		{"gps_in_reinit_gap", 600 * time.Millisecond, inav.CheckFix, "fix 0 at 50.0876543,36.1234567"},
		{"gps_stream_then_loss", 5500 * time.Millisecond, inav.CheckSensor, "its last position is 50.08"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := replay(t, c.name)
			if v := r.took(t, c.from, r.sent...); v.Failed != c.check || !strings.Contains(v.Seen, c.seen) {
				t.Errorf("got %s, want check %q to see %q", v, c.check, c.seen)
			}
			from := time.Duration(0)
			if c.name == "gps_stream_then_loss" {
				from = c.from
			}
			for at := from; at < r.length; at += 20 * time.Millisecond {
				if v := r.took(t, at, r.sent...); v.Uptake != fc.No {
					t.Fatalf("at %s: %s", at, v)
				}
			}
		})
	}
}

func TestAStreamIsReceivedAndNoMore(t *testing.T) {
	r := replay(t, "gps_stream_then_loss")
	if v := r.took(t, time.Second, r.sent...); v.Uptake != fc.Received || v.Failed != "" {
		t.Errorf("the stream: %s", v)
	}
	if v := r.took(t, time.Second, fc.Position{Lat: 50, Lon: 36}); v.Failed != inav.CheckPosition {
		t.Errorf("another position: %s", v)
	}
	if v := r.took(t, time.Second); v.Failed != inav.CheckPosition {
		t.Errorf("no position: %s", v)
	}
}

func TestOnlyTheFirstAnswerWaits(t *testing.T) {
	r := replay(t, "gps_stream_then_loss")
	synctest.Test(t, func(t *testing.T) {
		o := r.observe(t, time.Second)
		short, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if v, err := fc.AwaitMoving(short, o, fc.Received, func() []fc.Position { return r.sent }); err != nil || v.Failed != inav.CheckSteady {
			t.Errorf("a fix of one second: %s, %v", v, err)
		}
		time.Sleep(time.Second)
		before := time.Now()
		if v, err := o.Took(t.Context(), r.sent...); err != nil || v.Uptake != fc.Received || time.Since(before) != 0 {
			t.Errorf("a fix of two seconds: %s, %v, after %s", v, err, time.Since(before))
		}
	})
}

func TestIdentity(t *testing.T) {
	o := replay(t, "identity_and_idle").observe(t, time.Second)
	if version, err := o.Version(t.Context()); version != "INAV 9.0.0 (a7932b92)" {
		t.Errorf("version %q, %v", version, err)
	}
	if armed, err := o.Armed(t.Context()); armed || err != nil {
		t.Errorf("armed %v, %v", armed, err)
	}
	if err := o.Ready(t.Context()); err != nil {
		t.Error(err)
	}
	if err := replay(t, "false_green_default_config").observe(t, time.Second).Ready(t.Context()); err == nil {
		t.Error("factory settings are ready")
	}
}
