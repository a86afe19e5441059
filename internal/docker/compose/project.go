// Package compose owns the stack's description: it lays users' Compose files
// over the built-in one, refuses what it cannot honour or isolate, and turns
// the result into what the engine creates.
package compose

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/compose-spec/compose-go/v2/types"

	"tierloop/internal/fc"
)

// The services of the built-in file. Each is also its name in the network.
const (
	SUT       = "gps-denied-onboard"
	Runner    = "e2e-runner"
	GCS       = "mavproxy-listener"
	Satellite = "mock-suite-sat-service"
)

// Peers are the harness's services that the SUT talks to.
func Peers() (names []string) {
	for _, c := range fc.All() {
		names = append(names, c.Service)
	}
	return append(names, GCS, Satellite)
}

// Other names in the built-in file.
const (
	Network       = "e2e-net"
	FDRVolume     = "fdr-output"
	TileVolume    = "tile-cache-fixture"
	FrameVolume   = "frames"
	PasskeySecret = "mavlink_passkey"

	// CheckoutDir is where e2e-runner has the checkout under plain Compose.
	CheckoutDir = "/checkout"
	// EngineSocket is where it then has the engine's socket.
	EngineSocket = "/var/run/docker.sock"

	harnessImage = "tierloop:compose"
	inputDir     = "/test-data"
	expectedDir  = "/expected-results"
	secretsDir   = "/run/secrets"
)

// Project is a stack's description. Adjust it, call Images, and only then
// share it between goroutines.
type Project struct {
	// Notices say, a line each, what was overridden.
	Notices []string

	model   *types.Project
	passkey []byte
	hold    func() (string, error)

	mu     sync.Mutex
	own    string            // id of the harness's image
	pinned map[string]string // image name to id
}

// IsHarness reports whether a service is one of ours, which the SUT is not.
func IsHarness(service string) bool { return service == Runner || slices.Contains(Peers(), service) }

// OwnSUT reports whether the SUT is anything but the placeholder.
func (p *Project) OwnSUT() bool {
	s, ok := p.model.Services[SUT]
	return ok && (s.Image != harnessImage || s.Build != nil || s.Entrypoint != nil)
}

// Override changes a service. What it leaves empty stays as it was.
type Override struct {
	Image      string
	Build      string   // a folder with a Dockerfile, in place of Image
	Dockerfile string   // in Build; default Dockerfile
	Command    []string // replaces the command
	Args       []string // are added to it
	Env        map[string]string
}

// Set applies an override, if the stack has that service.
func (p *Project) Set(service string, o Override) {
	p.edit(service, func(s *types.ServiceConfig) {
		if o.Image != "" {
			s.Image, s.Build = o.Image, nil
		}
		if o.Build != "" {
			s.Image, s.Build = cmp.Or(o.Image, harnessImage), &types.BuildConfig{Context: o.Build, Dockerfile: cmp.Or(o.Dockerfile, "Dockerfile")}
		}
		if o.Command != nil {
			s.Command = o.Command
		}
		if o.Args != nil {
			s.Command = slices.Concat(s.Command, o.Args)
		}
		if s.Environment == nil {
			s.Environment = types.MappingWithEquals{}
		}
		maps.Copy(s.Environment, types.Mapping(o.Env).ToMappingWithEquals())
	})
}

// Paths are where the SUT expects its files. An empty one keeps the default.
type Paths struct{ FDR, TileCache, Frames, Passkey string }

// SetSUTPaths moves the SUT's mounts.
func (p *Project) SetSUTPaths(paths Paths) {
	p.edit(SUT, func(s *types.ServiceConfig) {
		for volume, target := range map[string]string{FDRVolume: paths.FDR, TileVolume: paths.TileCache, FrameVolume: paths.Frames} {
			// A Compose file may already mount it there.
			if i := mountOf(*s, volume, ""); i >= 0 && target != "" && mountOf(*s, volume, target) < 0 {
				s.Volumes[i].Target = target
			}
		}
		for i, secret := range s.Secrets {
			if secret.Source == PasskeySecret && paths.Passkey != "" {
				s.Secrets[i].Target = paths.Passkey
				break
			}
		}
	})
}

// mountOf returns the index of a service's mount of a volume at target, or anywhere for "".
func mountOf(s types.ServiceConfig, volume, target string) int {
	return slices.IndexFunc(s.Volumes, func(v types.ServiceVolumeConfig) bool {
		return v.Type == types.VolumeTypeVolume && v.Source == volume && (target == "" || path.Clean(v.Target) == path.Clean(target))
	})
}

// SetPasskey replaces the content of the TEST ONLY passkey file.
func (p *Project) SetPasskey(content []byte) { p.passkey = content }

// SetInputs binds folders read-only into e2e-runner. An empty one is left out.
// They must be on the engine's machine: see engine.Engine.SharesFiles.
func (p *Project) SetInputs(data, expectedResults string) {
	p.edit(Runner, func(s *types.ServiceConfig) {
		for _, bind := range [][2]string{{data, inputDir}, {expectedResults, expectedDir}} {
			if bind[0] != "" {
				s.Volumes = append(s.Volumes, types.ServiceVolumeConfig{
					Type: types.VolumeTypeBind, Source: bind[0], Target: bind[1], ReadOnly: true, Bind: &types.ServiceVolumeBind{},
				})
			}
		}
	})
}

func (p *Project) edit(service string, change func(*types.ServiceConfig)) {
	if s, ok := p.model.Services[service]; ok {
		change(&s)
		p.model.Services[service] = s
	}
}
