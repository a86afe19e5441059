package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"tierloop/e2e"
	"tierloop/internal/api/sut"
)

// SUT is the contract of the system under test.
type SUT struct {
	Image              string              `yaml:"image" doc:"Image to run on Tier-1."`
	Build              Build               `yaml:"build" doc:"Build the image instead."`
	Command            []string            `yaml:"command" is:"command" doc:"Replaces the image's command."`
	Env                map[string]string   `yaml:"env" keys:"variable" doc:"Further environment variables. Put secrets in sut.secrets."`
	Secrets            map[string]Secret   `yaml:"secrets" keys:"variable" doc:"Environment variables that hold secrets. The evidence is scanned for each."`
	Unit               string              `yaml:"unit" default:"gps-denied-onboard.service" doc:"The systemd unit on Tier-2."`
	Placeholder        bool                `yaml:"placeholder" doc:"The image or unit runs tierloop's placeholder, and results are labelled so."`
	Defects            []string            `yaml:"defects" doc:"Defects to switch on in the placeholder."`
	Strategies         []string            `yaml:"strategies" is:"name" doc:"Its strategies, which it gets as VIO_STRATEGY. Default: okvis2 and klt_ransac."`
	ResearchStrategies []string            `yaml:"research_strategies" is:"name" doc:"Those that only a research build has. Default: vins_mono, unless sut.strategies is set."`
	Paths              Paths               `yaml:"paths" doc:"Where the SUT expects its files."`
	Ready              Ready               `yaml:"ready" doc:"How the SUT is known to be ready."`
	StopGrace          time.Duration       `yaml:"stop_grace" default:"10s" min:"0s" doc:"Time between SIGTERM and SIGKILL."`
	FDR                sut.Records         `yaml:"fdr" doc:"Names in the flight data recorder's records."`
	Texts              sut.Texts           `yaml:"texts" doc:"Source labels and texts in its STATUSTEXT messages."`
	Clock              string              `yaml:"clock" oneof:"wall stepped" doc:"stepped says that it takes its time from CLOCK_ADDRESS when it is given one. Default: wall, and stepped for the placeholder."`
	EvidencePaths      []string            `yaml:"evidence_paths" is:"remote" doc:"Files and folders of the SUT's to collect after each scenario."`
	Cells              map[string]Override `yaml:"cells" keys:"cell" doc:"Differences by matrix cell. A key is an adapter, a strategy, a build kind, or several joined with /."`
}

// Build is a Docker build context.
type Build struct {
	Context    string `yaml:"context" is:"dir" doc:"Folder to build."`
	Dockerfile string `yaml:"dockerfile" doc:"Path of the Dockerfile in that folder. Default: Dockerfile."`
}

// Paths are places in the SUT's file system.
type Paths struct {
	FDR       string `yaml:"fdr" is:"remote" default:"/var/azaion/fdr" doc:"Folder that it writes its FDR to."`
	TileCache string `yaml:"tile_cache" is:"remote" default:"/var/azaion/tile-cache" doc:"The tile cache, read-only."`
	Frames    string `yaml:"frames" is:"remote" default:"/var/azaion/frames" doc:"Read-only folder in whose live/ the frames appear."`
	Passkey   string `yaml:"passkey" is:"remote" default:"/run/secrets/mavlink_passkey" doc:"The MAVLink passkey file."`
}

// The values of Ready.Type.
const (
	ReadyRunning     = "running"
	ReadyFDR         = "fdr"
	ReadyLog         = "log"
	ReadyTCP         = "tcp"
	ReadyHealthcheck = "healthcheck"
)

// Ready is a union: Type says which of Kind, Pattern and Port applies.
type Ready struct {
	Type    string        `yaml:"type" default:"running" oneof:"running fdr log tcp healthcheck" doc:"It has started, has written an FDR record, has logged a line, accepts a connection, or passes its image's health check."`
	Kind    string        `yaml:"kind" for:"fdr" doc:"Kind of the record. Default: any."`
	Pattern string        `yaml:"pattern" for:"log" required:"true" is:"regexp" doc:"Regular expression that the line matches."`
	Port    int           `yaml:"port" for:"tcp" required:"true" min:"1" max:"65535" doc:"Port that it listens on."`
	Timeout time.Duration `yaml:"timeout" default:"60s" min:"1ms" doc:"Time that it may take."`
}

// Override is what a matrix cell can change.
type Override struct {
	Image string            `yaml:"image" doc:"Image for these cells."`
	Unit  string            `yaml:"unit" doc:"Unit for these cells."`
	Env   map[string]string `yaml:"env" keys:"variable" doc:"Variables added for these cells."`
}

// Cell is one combination of the matrix.
type Cell struct {
	Adapter   e2e.Adapter
	Strategy  string
	BuildKind string
}

// For returns the contract with the overrides that match a cell applied. A key
// with more parts wins over one with fewer.
func (s SUT) For(cell Cell) SUT {
	env := map[string]string{}
	maps.Copy(env, s.Env)
	for _, name := range s.matching(cell) {
		override := s.Cells[name]
		s.Image, s.Unit = cmp.Or(override.Image, s.Image), cmp.Or(override.Unit, s.Unit)
		maps.Copy(env, override.Env)
	}
	s.Env, s.Cells = env, nil
	return s
}

// matching lists the keys of Cells that apply to a cell, the least specific first.
func (s SUT) matching(cell Cell) []string {
	values := []string{string(cell.Adapter), cell.Strategy, cell.BuildKind}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Cells)), func(name string) bool {
		return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return !slices.Contains(values, part) })
	})
	slices.SortStableFunc(names, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return names
}
