package probe_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	"tierloop/internal/base/exit"
	"tierloop/internal/fc/ardupilot"
	"tierloop/internal/fc/probe"
	standin "tierloop/internal/fc/standin/ardupilot"
	"tierloop/internal/test/testenv"
)

var somewhere = &probe.Fix{Point: geo.Point{Lat: 50.0812, Lon: 36.1123}, Alt: 150}

// run checks the exit code, and that each part is in the output or the error.
func run(ctx context.Context, t *testing.T, options probe.Options, want exit.Code, parts ...string) string {
	t.Helper()
	if options.Driver == nil {
		options.Driver = ardupilot.Driver{}
	}
	if options.Timeout == 0 {
		options.Timeout = time.Minute
	}
	if options.InjectFor == 0 {
		options.InjectFor = time.Minute
	}
	options.Baud = 115200
	var out bytes.Buffer
	err := probe.Run(ctx, &out, options)
	if err != nil {
		out.WriteString(err.Error())
	}
	if exit.Of(err) != want {
		t.Errorf("exit %d, want %d:\n%s", exit.Of(err), want, &out)
	}
	for _, part := range parts {
		if !strings.Contains(out.String(), part) {
			t.Errorf("no %q in:\n%s", part, &out)
		}
	}
	return out.String()
}

// autopilot is the stand-in behind a relay that can dress it up as hardware.
type autopilot struct {
	gpsType  float32 // default 14
	hardware bool
	deaf     bool // to GPS_INPUT
	company  bool // another autopilot shares the link
	armed    atomic.Bool
	fixes    atomic.Int32
	onFix    func()
}

func (a *autopilot) serve(t *testing.T, outer io.ReadWriter) {
	inner := testenv.Must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer inner.Close()
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	params := map[string]float32{"GPS1_TYPE": 14}
	if a.gpsType != 0 {
		params["GPS1_TYPE"] = a.gpsType
	}
	running.Go(func() {
		_ = standin.Run(ctx, standin.Options{Serial: []string{inner.LocalAddr().String()}, Params: params, Speedup: 10, Booted: true})
	})
	datagram := make([]byte, mavlink.MaxFrameSize)
	_, peer, _ := inner.ReadFrom(datagram)
	go func() {
		for {
			n, _, err := inner.ReadFrom(datagram)
			if err != nil {
				return
			}
			for f := range mavlink.Split(datagram[:n]) {
				_, _ = outer.Write(a.disguise(f))
			}
		}
	}()
	for requests := mavlink.NewScanner(outer); ; {
		f, err := requests.Next()
		if err != nil {
			return
		}
		if _, ok := mavlink.As[*apm.MessageGpsInput](f); ok {
			if a.fixes.Add(1); a.onFix != nil {
				a.onFix()
			}
			if a.deaf {
				continue
			}
		}
		if read, ok := mavlink.As[*apm.MessageParamRequestRead](f); ok && a.hardware && strings.HasPrefix(read.ParamId, "SIM_") {
			continue
		}
		_, _ = inner.WriteTo(f, peer)
	}
}

func (a *autopilot) disguise(f mavlink.Frame) []byte {
	heartbeat, ok := mavlink.As[*apm.MessageHeartbeat](f)
	if !ok {
		return f
	}
	if a.armed.Load() {
		heartbeat.BaseMode |= apm.MAV_MODE_FLAG_SAFETY_ARMED
	}
	f = (&mavlink.Encoder{Source: mavlink.Autopilot}).Encode(heartbeat)
	if a.company {
		f = append(f, (&mavlink.Encoder{Source: mavlink.Address{System: 2, Component: 1}}).Encode(heartbeat)...)
	}
	return f
}

// overTCP serves one client and returns the address.
func (a *autopilot) overTCP(t *testing.T) string {
	l := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		if conn, err := l.Accept(); err == nil {
			defer conn.Close()
			a.serve(t, conn)
		}
	}()
	return l.Addr().String()
}
