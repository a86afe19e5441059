package config

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"tierloop/e2e"
	"tierloop/internal/test/testenv"
)

func TestFirmwareParams(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "plane.param", "COMPASS_OFS_X,12\nEK3_GPS_CHECK,23\nEK3_OLD,1\nGPS1_DELAY_MS,250\nGPS1_TYPE,1\n")
	write(t, dir, "diff.txt", "set gps_provider = UBLOX\nset inav_w_xy_gps_p = 0.7\nset motor_pwm_rate = 400\n")
	c := testenv.Must(Load(Source{
		File: write(t, dir, FileName, `fc:
  ardupilot: {params_file: plane.param, params: {EK3_OLD: "", ROLL_LIMIT_DEG: 30}}
  inav: {params_file: diff.txt, params: {GPS_MIN_SATS: 8}}`),
		Environ: []string{"TIERLOOP_FC_ARDUPILOT_PARAMS_GPS1_DELAY_MS=300"},
	}))
	for name, want := range map[string]map[string]string{
		"ardupilot": {"EK3_GPS_CHECK": "23", "GPS1_DELAY_MS": "300", "ROLL_LIMIT_DEG": "30"},
		"inav":      {"inav_w_xy_gps_p": "0.7", "gps_min_sats": "8"},
	} {
		if got := c.FirmwareParams(name); !maps.Equal(got, want) || c.RealFC(e2e.Adapter(name)) {
			t.Errorf("%s gets %v, want %v on the stand-in", name, got, want)
		}
	}
	if warnings, err := c.Check([]Demand{{Cell: Cell{Adapter: e2e.INav}, Needs: e2e.FlightController}}); err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "fc.ardupilot") {
		t.Errorf("a run on iNav alone gives %q, %v", warnings, err)
	}

	_, err := loadText(t, `fc: {px4: {}, inav: {unsigned: true, params: {a: "1\nsave"}}, ardupilot: {params_file: tierloop.yaml, image: x}}`)
	testenv.WantError(t, err, "fc.px4: unknown key", "fc.inav.unsigned: unknown key", "want one number or word", "it has no parameters", "fc.ardupilot.binary: missing")
}

func TestTheLinksInPieces(t *testing.T) {
	c := testenv.Must(loadText(t, `sut:
  command: nav --master ${fc.pymavlink} --out=${gcs.pymavlink}
  env: {AT: "${fc.host} ${fc.port} ${fc.address}"}`))
	for address, want := range map[string][]string{
		"udp://fc:14550":       {"nav", "--master", "udpout:fc:14550", "--out=", "fc 14550 udp://fc:14550"},
		"tcp://127.0.0.1:4000": {"nav", "--master", "tcp:127.0.0.1:4000", "--out=", "127.0.0.1 4000 tcp://127.0.0.1:4000"},
	} {
		if launch := c.Launch(Cell{}, Addresses{FC: address}); !slices.Equal(append(launch.Command, launch.Env["AT"]), want) {
			t.Errorf("%s gives %q and %q", address, launch.Command, launch.Env["AT"])
		}
	}
	_, err := loadText(t, `{sut: {env: {A: "${fc.hots}"}, image: "${fc.host}"}}`)
	testenv.WantError(t, err, "${fc.hots} is not set (nearest: fc.host", "sut.image: ${fc.host} is not set")
}
