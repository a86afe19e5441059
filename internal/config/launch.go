package config

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"tierloop/e2e"
	"tierloop/e2e/sat"
	"tierloop/internal/api/sut"
	"tierloop/internal/fc"
	"tierloop/internal/service/site"
)

// MockURL is the satellite mock's address in e2e-net.
const MockURL = "http://mock-suite-sat-service:8080"

// Addresses tell the SUT where its peers are. An empty one is left out.
type Addresses struct {
	FC, GCS, Satellite string
	Clock              string // only for a scenario on the stepped clock
	Camera             string // only with camera.rtsp
}

// Addresses returns the e2e-net addresses of what a scenario needs.
func (c *Config) Addresses(adapter e2e.Adapter, needs e2e.Need) Addresses {
	var a Addresses
	if controller, err := fc.Named(string(adapter)); err == nil && needs.Has(e2e.FlightController) {
		if c.FC[controller.Name].TCP {
			controller.Network = "tcp"
		}
		a.FC = controller.SUTAddress()
	}
	if needs.Has(e2e.GroundStation) {
		a.GCS = "udp://mavproxy-listener:14551"
	}
	if needs.Has(e2e.Satellite) {
		a.Satellite = cmp.Or(c.Satellite.URL, MockURL)
	}
	return a
}

// Launch says how to run the SUT in a cell. Its Env holds secrets in the clear,
// so it must not be logged.
func (c *Config) Launch(cell Cell, peers Addresses) sut.Launch {
	s := c.SUT.For(cell).withLinks(peers)
	env := c.contractEnv(cell, peers)
	maps.DeleteFunc(env, func(_, value string) bool { return value == "" })
	if peers.Satellite != "" {
		auth := c.Satellite.Auth.Credentials()
		if auth.Type == sat.OAuth2 {
			auth.TokenURL = cmp.Or(auth.TokenURL, peers.Satellite+sat.TokenPath)
		}
		maps.Copy(env, auth.Env())
	}
	maps.Copy(env, s.Env)
	if c.Run.LogLevel != "" {
		env["LOG_LEVEL"] = c.Run.LogLevel
	}
	for name, secret := range s.Secrets {
		env[name] = secret.Reveal()
	}
	return sut.Launch{Image: s.Image, Command: s.Command, Unit: s.Unit, Env: env, StopGrace: s.StopGrace, EvidencePaths: s.EvidencePaths}
}

// contractEnv has the variables that the harness gives a SUT, but for credentials; "" where one does not apply.
func (c *Config) contractEnv(cell Cell, peers Addresses) map[string]string {
	return map[string]string{
		"FC_ADAPTER":                   string(cell.Adapter),
		"VIO_STRATEGY":                 cell.Strategy,
		"BUILD_KIND":                   cell.BuildKind,
		"RUN_ID":                       c.Run.ID,
		"FC_ADDRESS":                   peers.FC,
		"GCS_ADDRESS":                  peers.GCS,
		sat.EnvURL:                     peers.Satellite,
		"FDR_DIR":                      c.SUT.Paths.FDR,
		"TILE_CACHE_DIR":               c.SUT.Paths.TileCache,
		"FRAME_DIR":                    path.Join(c.SUT.Paths.Frames, site.LiveFrames),
		"CAMERA_FILE":                  path.Join(c.SUT.Paths.Frames, site.CameraFile),
		"CAMERA_URL":                   peers.Camera,
		"CLOCK_ADDRESS":                peers.Clock,
		"MAVLINK_SIGNING_PASSKEY_FILE": c.SUT.Paths.Passkey,
		"PLACEHOLDER_DEFECTS":          strings.Join(c.SUT.Defects, ","),
	}
}
