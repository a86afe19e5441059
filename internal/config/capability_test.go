package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tierloop/e2e"
)

var inav = Cell{e2e.INav, "okvis2", "production"}

func TestNeedsAgainstBindings(t *testing.T) {
	everything := []Demand{{"FT-1", inav, e2e.SUT | e2e.FlightController | e2e.FlightData | e2e.TileCache | e2e.Satellite}}
	for _, c := range []struct {
		file            string
		missing, unused []string
	}{
		{"", nil, nil},
		{"sut: {image: nav}", []string{"data.dir: FT-1 needs flight data", "tile_cache.dir: FT-1 needs"}, nil},
		{"sut: {image: nav}\nrun: {data: synthetic}\ndata: {dir: unmounted}", nil, []string{":3: data: not used"}},
		{"run: {require_real: true}\ndata: {dir: .}\ntile_cache: {dir: .}", []string{"refuses the placeholder"}, nil},
		{"run: {tier: 2, data: synthetic, enable_chamber: true}", []string{"bench.host:", "chamber.name:"}, nil},
		{"run: {data: synthetic}\nsut: {cells: {ardupilot: {image: nav}}}", []string{"no image for inav/okvis2"}, nil},
		{"bench: {host: jetson}\nfc: {ardupilot: {image: a, binary: /b}}", nil, []string{"bench: not used", "fc.ardupilot: not used"}},
		{"sut: {image: nav}\ndata: {dri: .}\ntile_cache: {dir: gone}", []string{"did you mean data.dir?", "no such file"}, nil},
	} {
		config, _ := loadText(t, c.file)
		warnings, err := config.Check(everything)
		var problems []string
		if err != nil {
			problems = strings.Split(err.Error(), "\n")
			problems = problems[min(len(problems)-1, 1):]
		}
		got, want := append(problems, warnings...), append(c.missing, c.unused...)
		ok := len(problems) == len(c.missing) && len(got) == len(want)
		for i := 0; ok && i < len(got); i++ {
			ok = strings.Contains(got[i], want[i])
		}
		if !ok {
			t.Errorf("%q:\n got %q\nwant %q", c.file, got, want)
		}
	}
}

func TestNothingFallsBackSilently(t *testing.T) {
	for file, want := range map[string]string{ // own SUT, real iNav, real data, real tiles
		"":                                   "false false false false",
		"sut: {image: nav}":                  "true true true true",
		"sut: {build: {context: .}}":         "true true true true",
		"run: {tier: 2}":                     "true true true true",
		"run: {fc: real}":                    "false true false false",
		"data: {dir: .}":                     "false false true false",
		"fc: {inav: {image: a, binary: /b}}": "false true false false",
		"run: {tier: 2}\nsut: {placeholder: true}":                "false false false false",
		"sut: {image: nav}\nrun: {fc: stand-in, data: synthetic}": "true false false false",
	} {
		c, err := loadText(t, file)
		if got := fmt.Sprint(c.OwnSUT(), c.RealFC(e2e.INav), c.RealData(), c.RealTileCache()); got != want || err != nil {
			t.Errorf("%q: got %s, %v, want %s", file, got, err, want)
		}
	}
}

func TestLaunchFollowsTheCellAndTheNeeds(t *testing.T) {
	c, err := loadText(t, pinned+`
satellite: {auth: {type: oauth2_client_credentials, client_id: nav, client_secret: longenough}}
sut:
  image: base
  env: {A: base, B: base, C: base}
  secrets: {TOKEN: alsolongenough}
  paths: {frames: /in}
  cells:
    okvis2/inav: {env: {A: both}}
    inav: {image: for-inav, env: {A: inav, B: inav}}
    ardupilot: {unit: other.service}
`)
	if err != nil {
		t.Fatal(err)
	}
	launch := c.Launch(inav, c.Addresses(e2e.INav, e2e.FlightController|e2e.Satellite))
	if diff := cmp.Diff(map[string]string{
		"A": "both", "B": "inav", "C": "base", "TOKEN": "alsolongenough",
		"FC_ADAPTER": "inav", "VIO_STRATEGY": "okvis2", "BUILD_KIND": "production", "RUN_ID": "pinned", "FC_ADDRESS": "tcp://inav-sitl:5760",
		"FDR_DIR": "/var/azaion/fdr", "TILE_CACHE_DIR": "/var/azaion/tile-cache", "FRAME_DIR": "/in/live", "CAMERA_FILE": "/in/camera.json", "MAVLINK_SIGNING_PASSKEY_FILE": "/run/secrets/mavlink_passkey",
		"SATELLITE_PROVIDER_URL": MockURL, "SATELLITE_PROVIDER_AUTH": "oauth2_client_credentials", "SATELLITE_PROVIDER_TOKEN_URL": MockURL + "/oauth/token",
		"SATELLITE_PROVIDER_CLIENT_ID": "nav", "SATELLITE_PROVIDER_CLIENT_SECRET": "longenough",
	}, launch.Env); diff != "" || launch.Image != "for-inav" || launch.Unit != "gps-denied-onboard.service" {
		t.Errorf("image %s, unit %s\n%s", launch.Image, launch.Unit, diff)
	}
	if c.SUT.Env["A"] != "base" {
		t.Error("Launch changed the configuration")
	}
}

func TestTemplateHasOnlyWhatIsNeededAndLoads(t *testing.T) {
	c, _ := loadText(t, "")
	text := c.Template([]Demand{{"FT-1", inav, e2e.SUT | e2e.FlightController | e2e.TileCache}})
	for section, want := range map[string]bool{"\nsut:": true, "\n  inav:": true, "\ntile_cache:": true, "ardupilot:": false, "\ndata:": false, "\nbench:": false, "\nsatellite:": false} {
		if strings.Contains(text, section) != want {
			t.Errorf("%q present: want %v\n%s", section, want, text)
		}
	}
	c, _ = loadText(t, "run: {tier: 2, enable_chamber: true}")
	text = c.Template([]Demand{{"FT-1", inav, ^e2e.Need(0)}, {"FT-1", Cell{Adapter: e2e.ArduPilot}, ^e2e.Need(0)}})
	for _, text := range []string{text, strings.ReplaceAll(text, "\n  # ", "\n  ")} {
		if _, err := loadText(t, text); err != nil {
			t.Errorf("%v\n%s", err, text)
		}
	}
}

func TestALimitForAnUnknownScenarioIsAProblem(t *testing.T) {
	c, _ := loadText(t, "limits:\n  FT-P-12: {rate: {min: 1}}\n  FT-P-1: {rate: {min: 1}}")
	c.KnowScenarios([]string{"FT-P-01", "FT-P-12"})
	if _, err := c.Check(nil); err == nil || !strings.HasSuffix(err.Error(), ":3: limits.FT-P-1: no such scenario (nearest: FT-P-01, FT-P-12)") {
		t.Errorf("got %v", err)
	}
}
