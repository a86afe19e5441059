package run

import (
	"os"
	"path/filepath"
	"testing"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/tlog"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

func TestATeamsOwnLinkAndParametersReachTheFirmware(t *testing.T) {
	fly := []e2e.Scenario{flying("FLY", func(t *e2e.T) { accurate(t, t.Fly(flight.Plan{})) })}
	rows, dir := runLocally(t, fly, "fc.ardupilot.tcp=true", "fc.ardupilot.unsigned=true")
	want(t, rows[0], results.Pass)
	file := testenv.Must(os.Open(testenv.Must(filepath.Glob(filepath.Join(dir, "evidence/*/*/fc.tlog")))[0]))
	defer file.Close()
	for log := tlog.NewReader(file); ; {
		if f := testenv.Must(log.Next()).Frame; f.Source() == mavlink.Autopilot {
			if f.Signed() {
				t.Errorf("with signing off the SUT got a signed %s", f.Name())
			}
			break
		}
	}

	rows, _ = runLocally(t, fly, "fc.ardupilot.params.AHRS_EKF_TYPE=10")
	want(t, rows[0], results.Error, "bad firmware parameter: AHRS_EKF_TYPE is 10")
}
