package tap_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/internal/base/poll"
	"tierloop/internal/fc/control"
	"tierloop/internal/test/fctest"
	"tierloop/internal/test/testenv"
	"tierloop/internal/wire"
)

func TestMain(m *testing.M) { testenv.OwnNetwork(m) }

var passkey = mavlink.Key{1, 2, 3, 4, 5, 6, 7, 8}

// rig is a running tap and a client of it.
type rig struct {
	*testing.T
	fctest.Service
	ctx  context.Context
	real bool
}

func start(t *testing.T, controller, binary string) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	t.Cleanup(cancel)
	return &rig{t, fctest.Tap(t, controller, binary, &passkey), ctx, binary != ""}
}

// Real iNav spins a core, so only one runs at a time.
var realINav sync.Mutex

// withBoth runs a test on the stand-in, and on the real firmware if it is named.
func withBoth(t *testing.T, controller string, test func(*rig)) {
	t.Parallel()
	t.Run("stand-in", func(t *testing.T) { test(start(t, controller, "")) })
	t.Run("real", func(t *testing.T) {
		binary := testenv.Optional(t, map[string]string{"ardupilot": testenv.ArduPilotBin, "inav": testenv.INavBin}[controller])
		if controller == "inav" {
			realINav.Lock()
			t.Cleanup(realINav.Unlock)
		}
		test(start(t, controller, binary))
	})
}

// onBoth is withBoth after a Fresh on the wall clock.
func onBoth(t *testing.T, controller string, test func(*rig)) {
	withBoth(t, controller, func(r *rig) {
		r.fresh(control.Options{})
		test(r)
	})
}

// step makes one on an exchange of its own.
func (r *rig) step(step control.Step) error {
	steps, err := r.Steps(r.ctx)
	r.must(err)
	defer steps.Close()
	_, err = steps.Do(step)
	return err
}

func (r *rig) do(step control.Step) {
	r.Helper()
	r.must(r.step(step))
}

func (r *rig) impair(i link.Impairment) { r.do(control.Step{Impair: []link.Impairment{i}}) }
func (r *rig) inject(b []byte)          { r.do(control.Step{Inject: [][]byte{b}}) }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) fresh(options control.Options) control.Firmware {
	r.Helper()
	info, err := r.Fresh(r.ctx, options)
	r.must(err)
	if info.StandIn == r.real || strings.Contains(info.Version, "stand-in") == r.real {
		r.Fatalf("the firmware is %+v", info)
	}
	return info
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
	s, err := r.Subscribe(r.ctx)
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
