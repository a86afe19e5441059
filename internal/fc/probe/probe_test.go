package probe_test

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"tierloop/internal/base/exit"
	"tierloop/internal/fc/ardupilot"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/fc/inav"
	"tierloop/internal/fc/probe"
	standin "tierloop/internal/fc/standin/ardupilot"
	inavstandin "tierloop/internal/fc/standin/inav"
	"tierloop/internal/test/testenv"
)

const reboot = "reboot it before any flight"

func TestLookingInjectsNothing(t *testing.T) {
	t.Parallel()
	a := &autopilot{hardware: true}
	a.armed.Store(true)
	run(t.Context(), t, probe.Options{Address: a.overTCP(t)}, exit.Verified,
		"ArduPlane 4.7.0 (stand-in)", "simulator  no", "armed      yes", "GPS1_TYPE = 14", "fix_type 1", "ready      yes")
	if a.fixes.Load() != 0 {
		t.Error("it injected")
	}
}

func TestASimulatorNeedsNoFlag(t *testing.T) {
	t.Parallel()
	out := run(t.Context(), t, probe.Options{Address: "tcp://" + new(autopilot).overTCP(t), Inject: somewhere}, exit.Verified, "took it    used")
	if strings.Contains(out, reboot) {
		t.Error(out)
	}
}

func TestAPositionThatIsNotTakenFails(t *testing.T) {
	t.Parallel()
	a := &autopilot{deaf: true}
	run(t.Context(), t, probe.Options{Address: a.overTCP(t), Inject: somewhere, InjectFor: 2 * time.Second}, exit.Failed, `no (failed check "fix"`)
}

func TestRefusalsSendNoPosition(t *testing.T) {
	t.Parallel()
	armed, armedSimulator := &autopilot{hardware: true}, new(autopilot)
	armed.armed.Store(true)
	armedSimulator.armed.Store(true)
	for name, c := range map[string]struct {
		*autopilot
		allow bool
		code  exit.Code
		why   string
	}{
		"hardware":        {&autopilot{hardware: true}, false, exit.Usage, "add --allow-hardware"},
		"armed":           {armed, true, exit.NoVerdict, "nothing was injected: the controller is armed"},
		"armed simulator": {armedSimulator, false, exit.NoVerdict, "nothing was injected: the controller is armed"},
		"shared link":     {&autopilot{company: true}, true, exit.NoVerdict, "the autopilots [1/1 2/1] share this link"},
		"wrong GPS type":  {&autopilot{gpsType: 1}, true, exit.Failed, "GPS1_TYPE is 1, want 14"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := run(t.Context(), t, probe.Options{Address: c.overTCP(t), Inject: somewhere, AllowHardware: c.allow}, c.code, c.why)
			if c.fixes.Load() != 0 || strings.Contains(out, reboot) {
				t.Errorf("%d positions were sent:\n%s", c.fixes.Load(), out)
			}
		})
	}
}

func TestArmingStopsTheInjection(t *testing.T) {
	t.Parallel()
	a := &autopilot{hardware: true, deaf: true}
	a.onFix = func() { a.armed.Store(true) }
	run(t.Context(), t, probe.Options{Address: a.overTCP(t), Inject: somewhere, AllowHardware: true}, exit.NoVerdict,
		"injection stopped: the controller is armed", reboot)
}

func TestAnInterruptStillAsksForTheReboot(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	a := &autopilot{hardware: true, onFix: interrupt}
	run(ctx, t, probe.Options{Address: a.overTCP(t), Inject: somewhere, AllowHardware: true}, exit.NoVerdict, reboot)
}

func TestUDPInBothRoles(t *testing.T) {
	t.Parallel()
	server := testenv.Must(net.ListenPacket("udp", "127.0.0.1:0"))
	address := server.LocalAddr().String()
	go new(autopilot).serve(t, probe.Answerer(server))
	run(t.Context(), t, probe.Options{Address: "udp://" + address}, exit.Verified, "ready      yes")

	_ = server.Close() // the port is now known to be free
	go func() {
		_ = standin.Run(t.Context(), standin.Options{Serial: []string{address}, Params: map[string]float32{"GPS1_TYPE": 14}, Speedup: 10})
	}()
	run(t.Context(), t, probe.Options{Address: "udpin:" + address}, exit.Verified, "ready      yes")
}

func TestINav(t *testing.T) {
	t.Parallel()
	start := func(settings inavstandin.Settings) probe.Options {
		l := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
		go func() {
			_ = inavstandin.Run(t.Context(), inavstandin.Options{Ports: []net.Listener{l}, Settings: settings, Booted: true})
		}()
		return probe.Options{Driver: new(inav.Driver), Address: l.Addr().String(), Inject: somewhere}
	}
	run(t.Context(), t, start(inavstandin.Configured()), exit.Verified, "INAV 9.0.0", "simulator  yes", "took it    received")
	run(t.Context(), t, start(inavstandin.Factory()), exit.Failed, "GPS: no", "ready      no", "gps_provider")
}

func TestSilenceIsNoVerdict(t *testing.T) {
	t.Parallel()
	l := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	for _, driver := range []firmware.Driver{ardupilot.Driver{}, new(inav.Driver)} {
		run(t.Context(), t, probe.Options{Driver: driver, Address: l.Addr().String(), Timeout: 100 * time.Millisecond, Inject: somewhere}, exit.NoVerdict, l.Addr().String())
	}
}
