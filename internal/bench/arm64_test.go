package bench

import (
	"os/exec"
	"runtime"
	"testing"

	"tierloop/internal/test/benchtest"
	"tierloop/internal/test/testenv"
)

// The board claims to be a Jetson's processor, so it is sent that build, which
// it cannot run. What counts is which file arrived.
func TestAnAMD64WorkstationSendsTheARM64Build(t *testing.T) {
	if !testenv.Full() || runtime.GOARCH != "amd64" {
		t.Skip("make test-full on amd64 runs it")
	}
	t.Parallel()
	r := newRig(t)
	r.change(`rm -rf /var/lib/tierloop/bin; printf '#!/bin/sh\necho aarch64\n' >/usr/local/bin/uname; chmod +x /usr/local/bin/uname`,
		"rm -r /usr/local/bin/uname /var/lib/tierloop/bin")
	doctor := exec.Command(r.binary, "doctor", "--tier", "2", "--set", "bench.host="+benchtest.Host, "--set", "bench.ssh_config="+r.SSHConfig)
	doctor.Dir = testenv.Root(t)
	out, _ := doctor.CombinedOutput()
	const aarch64 = "183" // the ELF header's machine
	if machine := r.sh("od -An -tu2 -j18 -N2 /var/lib/tierloop/bin/* || true"); machine != aarch64 {
		t.Errorf("the board got a program for the machine %q\n%s", machine, out)
	}
}
