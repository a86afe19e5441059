package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// The variables that name the makers' simulators.
const (
	ArduPilotBin = "TIERLOOP_ARDUPILOT_BIN"
	INavBin      = "TIERLOOP_INAV_BIN"
)

const insideOwnNetwork = "TEST_OWN_NETWORK"

// OwnNetwork is the TestMain of a package that starts real firmware outside a
// container. The simulators listen on every address, so when one is named, the
// tests run in a network namespace that has only loopback.
func OwnNetwork(m *testing.M) {
	var err error
	switch {
	case os.Getenv(insideOwnNetwork) != "":
		err = raiseLoopback()
	case os.Getenv(ArduPilotBin)+os.Getenv(INavBin) != "":
		cmd := exec.Command(os.Args[0], os.Args[1:]...)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), insideOwnNetwork+"=1"), os.Stdout, os.Stderr
		err = runInOwnNetwork(cmd)
		if _, failed := errors.AsType[*exec.ExitError](err); failed || err == nil {
			os.Exit(cmd.ProcessState.ExitCode())
		}
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "real firmware needs a network namespace of its own: %v\n  run the tests as root on Linux, or unset %s and %s\n", err, ArduPilotBin, INavBin)
		os.Exit(1)
	}
	os.Exit(m.Run())
}
