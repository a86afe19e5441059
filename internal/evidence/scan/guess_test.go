package scan

import (
	"strings"
	"testing"
)

func TestGuess(t *testing.T) {
	for variable, want := range map[string]string{
		"NAV_API_TOKEN=t0k3n-of-the-board": "t0k3n-of-the-board", "db_pass=hunter22": "hunter22", "SIGNING_KEY_HEX=" + keyHex: keyHex,
		"DB=postgres://nav:s3cr3t-pw@db/nav": "s3cr3t-pw", "UPLINK=Qm7w4Zr9Hk2Lx5vTb8NcY1": "Qm7w4Zr9Hk2Lx5vTb8NcY1",

		"KEY=/etc/nav/key.pem": "", "DB_PASSWORD=postgres": "", "TOKEN=a1b2": "", "AUTH=https://login.example/token": "",
		"KEYFRAME_POLICY=every-10th": "", "BYPASS=imu,baro": "", "COMMIT=" + keyHex: "", "MODEL=SuperPointLightGlue-fp16.engine": "",
	} {
		name, value, _ := strings.Cut(variable, "=")
		if got := Guess(name, value); got != want {
			t.Errorf("%s: got %q, want %q", variable, got, want)
		}
	}
}
