package paramfile_test

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"tierloop/internal/fc/paramfile"
	"tierloop/internal/test/testenv"
)

var wanted = regexp.MustCompile(`^EK3_`)

func TestEveryGroundStationsFileReadsAlike(t *testing.T) {
	want := map[string]string{"EK3_GPS_CHECK": "23", "EK3_POSNE_M_NSE": "0.5"}
	for name, text := range map[string]string{
		"Mission Planner": "#NOTE: 5/1/2026 Plane\r\nARSPD_USE,1\r\nEK3_GPS_CHECK,23\r\nEK3_POSNE_M_NSE,0.5\r\n",
		"decimal comma":   "\ufeffEK3_GPS_CHECK,23\nEK3_POSNE_M_NSE,0,5\n",
		"a spreadsheet":   "\"Name\";\"Value\";\n\"EK3_GPS_CHECK\";\"23\";\n;;\nEK3_POSNE_M_NSE;0,5;",
		"MAVProxy":        "EK3_GPS_CHECK    23\rEK3_POSNE_M_NSE  0.5 # ours\rEK3_GPS_CHECK 23",
		"defaults":        "ek3_gps_check=23 @READONLY\nEK3_POSNE_M_NSE\t0.5\n",
		"QGroundControl":  "# Vehicle-Id Component-Id Name Value Type\n1\t1\tEK3_GPS_CHECK\t23\t2\n1\t1\tEK3_POSNE_M_NSE\t0.5\t9\n1\t154\tEK3_OTHER\t1\t2\n",
		"iNav's diff":     "# diff all\nbatch start\nfeature GPS\nset name = My plane\nset ek3_gps_check = 23\nset ek3_posne_m_nse =  0.5\nsave\n",
	} {
		if got, err := paramfile.Parse([]byte(text), strings.ToUpper, wanted); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestWhatIsUnclearIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "it has no parameters",
		"{\"mission\": {}}":         "it has no parameters",
		"A_B,1\nEK3_GPS_CHECK\n":    "line 2 gives EK3_GPS_CHECK the value \"\"",
		`EK3_A,"1,250"`:             "can be read in two ways",
		"EK3_GPS_CHECK,23,31,2":     "want one number or word",
		"EK3_A,1\n\nEK3_A,2":        "line 3 sets EK3_A to 2, and line 1 to 1",
		"@include x.parm\nEK3_A 1 ": "line 1 includes another file",
	} {
		_, err := paramfile.Parse([]byte(text), strings.ToUpper, wanted)
		testenv.WantError(t, err, want)
	}
}
