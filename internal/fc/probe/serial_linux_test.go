package probe_test

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"tierloop/internal/base/exit"
	"tierloop/internal/fc/probe"
	"tierloop/internal/test/testenv"
)

func TestHardwareOnASerialPort(t *testing.T) {
	t.Parallel()
	master := testenv.Must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))
	defer master.Close()
	if err := unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	port := fmt.Sprint("/dev/pts/", testenv.Must(unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)))
	// Until the probe opens it, a terminal would echo the autopilot's output.
	held := testenv.Must(os.OpenFile(port, os.O_RDWR|unix.O_NOCTTY, 0))
	defer held.Close()
	testenv.Must(term.MakeRaw(int(held.Fd())))

	go (&autopilot{hardware: true}).serve(t, master)
	run(t.Context(), t, probe.Options{Address: port, Inject: somewhere, AllowHardware: true}, exit.Verified, "simulator  no", "took it    used", reboot)
}
