package gcs_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/tlog"
	"tierloop/internal/fc/control"
	"tierloop/internal/service/gcs"
	"tierloop/internal/test/fctest"
	"tierloop/internal/test/testenv"
	"tierloop/internal/wire"
)

func options(log io.Writer) gcs.Options {
	return gcs.Options{MAVLink: testenv.Must(net.ListenPacket("udp", "127.0.0.1:0")), Control: testenv.Must(net.Listen("tcp", "127.0.0.1:0")), Log: log}
}

func dial(t *testing.T, o gcs.Options) net.Conn {
	conn := testenv.Must(net.Dial("udp", o.MAVLink.LocalAddr().String()))
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn
}

func TestEveryPeerIsLoggedAndGreeted(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var log bytes.Buffer
	key := mavlink.Key([]byte("0123456789abcdefghijklmnopqrstuv"))
	o := options(&log)
	o.Key = &key
	ended := make(chan error)
	go func() { ended <- gcs.Run(ctx, o) }()

	sut := mavlink.Encoder{Source: mavlink.Companion}
	want := []mavlink.Frame{
		sut.Encode(&apm.MessageStatustext{Text: "two in one datagram"}),
		sut.Encode(&apm.MessageSetupSigning{SecretKey: key}),
		(&mavlink.Encoder{Source: mavlink.Autopilot}).Encode(&apm.MessageAttitude{}),
	}
	var peers []*mavlink.Scanner
	greeted := func(peer *mavlink.Scanner) {
		if f := testenv.Must(peer.Next()); f.Name() != "HEARTBEAT" || f.Source() != mavlink.GroundStation || !f.SignedWith(key) {
			t.Errorf("got %s, want a signed heartbeat", f)
		}
	}
	for i, datagram := range [][]byte{slices.Concat([]byte("0 0 0 "), want[0], want[1]), want[2]} {
		conn := dial(t, o)
		testenv.Must(conn.Write(datagram))
		peers = append(peers, mavlink.NewScanner(conn))
		greeted(peers[i])
	}
	for _, peer := range peers {
		greeted(peer) // and again, unprompted
	}
	want[1] = want[1].Redacted()

	client := testenv.Must(control.Dial(ctx, wire.Direct, o.Control.Addr().String(), ""))
	defer client.Close()
	var served, logged []mavlink.Frame
	for _, r := range testenv.Must(client.Window(ctx)) {
		if r.Direction == link.FromSUT {
			served = append(served, r.Bytes)
		}
	}
	if stop(); <-ended != nil {
		t.Error("Run failed")
	}
	if bytes.Contains(log.Bytes(), key[:8]) {
		t.Error("the tlog holds the key")
	}
	heartbeats := 0
	for reader := tlog.NewReader(&log); ; {
		r, err := reader.Next()
		if err != nil {
			break
		}
		if r.Link == 3 {
			heartbeats++
		} else {
			logged = append(logged, slices.Clone(r.Frame))
		}
	}
	same := func(a, b mavlink.Frame) bool { return bytes.Equal(a, b) }
	if !slices.EqualFunc(served, want, same) || !slices.EqualFunc(logged, want, same) || heartbeats < 3 {
		t.Errorf("served %v\nlogged %v and %d heartbeats\nwant %v", served, logged, heartbeats, want)
	}
}

// A later SUT may get the address of an earlier one.
func TestThePeersOfAnEarlierScenarioHearNothingMore(t *testing.T) {
	t.Parallel()
	ctx, o := t.Context(), options(io.Discard)
	go func() { _ = gcs.Run(ctx, o) }()
	client := testenv.Must(control.Dial(ctx, wire.Direct, o.Control.Addr().String(), ""))
	defer client.Close()
	greeted := func(times int) net.Conn {
		conn := dial(t, o)
		testenv.Must(conn.Write((&mavlink.Encoder{Source: mavlink.Companion}).Encode(&apm.MessageAttitude{})))
		for scanner := mavlink.NewScanner(conn); times > 0; times-- {
			testenv.Must(scanner.Next())
		}
		return conn
	}
	heard := func(conn net.Conn) (n int) {
		for _ = conn.SetReadDeadline(time.Now().Add(50 * time.Millisecond)); ; n++ {
			if _, err := conn.Read(make([]byte, 300)); err != nil {
				return n
			}
		}
	}
	earlier := greeted(1)
	testenv.Must(client.Fresh(ctx, control.Options{}))
	heard(earlier) // in its own time
	greeted(2)
	if n := heard(earlier); n > 0 {
		t.Errorf("it got %d more heartbeats", n)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestItStopsRatherThanLoseEvidence(t *testing.T) {
	o := options(fullDisk{})
	testenv.Must(dial(t, o).Write(new(mavlink.Encoder).Encode(&apm.MessageAttitude{})))
	if err := gcs.Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), "writing the tlog: no space left") {
		t.Errorf("got %v", err)
	}
}

func TestOnTheSteppedClock(t *testing.T) {
	t.Parallel()
	station, epoch := fctest.GroundStation(t, nil), time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC)
	testenv.Must(station.Fresh(t.Context(), control.Options{Epoch: epoch}))
	steps, sut := testenv.Must(station.Steps(t.Context())), testenv.Must(net.Dial("udp", station.SUT.String()))
	defer sut.Close()
	text := func(words string) mavlink.Frame {
		return new(mavlink.Encoder).Encode(&apm.MessageStatustext{Text: words})
	}
	sent := int64(testenv.Must(sut.Write(text("from the SUT"))))
	if early := testenv.Must(steps.Do(control.Step{To: epoch.Add(time.Second / 2)})); len(early.FromSUT) > 0 || early.Sent > 0 {
		t.Errorf("before any step awaited the SUT: %+v", early)
	}
	got := testenv.Must(steps.Do(control.Step{
		Await: sent, Relayed: [][]byte{text("from the firmware")}, ToSUT: [][]byte{text("from the operator")}, To: epoch.Add(2 * time.Second),
	}))
	if len(got.FromSUT) != 2 || !got.FromSUT[0].Time.Equal(epoch.Add(time.Second/2)) || len(got.Relayed) != 4 {
		t.Errorf("got %+v", got)
	}
	var heard []string
	for in := mavlink.NewScanner(sut); got.Sent > 0; {
		f := testenv.Must(in.Next())
		heard, got.Sent = append(heard, f.Source().String()+" "+f.Name()), got.Sent-int64(len(f))
	}
	const beat = "255/190 HEARTBEAT" // one for each new peer, and one a second
	if !slices.Equal(heard, []string{beat, beat, "255/190 STATUSTEXT", beat, beat}) {
		t.Errorf("the SUT heard %q", heard)
	}
}
