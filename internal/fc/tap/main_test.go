package tap_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/internal/base/poll"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/fc/tap"
	"tierloop/internal/test/testenv"
	"tierloop/internal/wire"
)

func TestMain(m *testing.M) { testenv.OwnNetwork(m) }

var passkey = mavlink.Key{1, 2, 3, 4, 5, 6, 7, 8}

// rig is a running tap and a client of it.
type rig struct {
	*testing.T
	*tap.Tap
	*link.Client
	ctx  context.Context
	real bool
}

func start(t *testing.T, adapter e2e.Adapter, binary string) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	r := &rig{T: t, ctx: ctx, real: binary != ""}
	var err error
	r.Tap, err = tap.Listen(&firmware.Launcher{Adapter: adapter, Binary: binary, Key: &passkey, Log: io.Discard}, "127.0.0.1", tap.Ports{})
	r.must(err)
	served := make(chan error)
	go func() { served <- r.Serve(ctx) }()
	t.Cleanup(func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	r.Client, err = link.Dial(ctx, wire.Direct, r.Control.String())
	r.must(err)
	return r
}

// onBoth runs a test on a fresh stand-in, and on the real firmware if it is named.
func onBoth(t *testing.T, adapter e2e.Adapter, test func(*rig)) {
	t.Parallel()
	run := func(t *testing.T, binary string) {
		r := start(t, adapter, binary)
		r.fresh(link.FreshOptions{})
		test(r)
	}
	t.Run("stand-in", func(t *testing.T) { run(t, "") })
	t.Run("real", func(t *testing.T) {
		run(t, testenv.Optional(t, map[e2e.Adapter]string{e2e.ArduPilot: testenv.ArduPilotBin, e2e.INav: testenv.INavBin}[adapter]))
	})
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) fresh(options link.FreshOptions) {
	r.Helper()
	info, err := r.Fresh(r.ctx, options)
	r.must(err)
	if info.StandIn == r.real || strings.Contains(info.Version, "stand-in") == r.real {
		r.Fatalf("the firmware is %+v", info)
	}
}

func (r *rig) dial(address net.Addr) net.Conn {
	r.Helper()
	conn, err := wire.Direct(r.ctx, address.Network(), address.String())
	r.must(err)
	deadline, _ := r.ctx.Deadline()
	r.must(conn.SetDeadline(deadline))
	r.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (r *rig) write(conn io.Writer, b []byte) {
	r.Helper()
	_, err := conn.Write(b)
	r.must(err)
}

// await returns the first n records of the window that match.
func (r *rig) await(n int, match func(link.Record) bool) (found []link.Record) {
	r.Helper()
	s, err := r.Subscribe(r.ctx, link.FromWindow)
	r.must(err)
	for record, err := range s.All() {
		if err != nil {
			r.Fatalf("after %d of %d records: %v", len(found), n, err)
		}
		if match(record) {
			if found = append(found, record); len(found) == n {
				break
			}
		}
	}
	return found
}

func fromSUT(r link.Record) bool { return r.Direction == link.FromSUT }

// awaitDeath returns the message that a row would get.
func (r *rig) awaitDeath(meanwhile func()) (death string) {
	r.Helper()
	r.must(poll.Until(r.ctx, func(ctx context.Context) error {
		meanwhile()
		status, err := r.Status(ctx)
		if err != nil || status.Alive {
			return errors.Join(err, errors.New("the firmware is alive"))
		}
		death = fmt.Sprint(status.Err())
		return nil
	}))
	r.Log(death)
	return death
}
