// Package config owns the run environment: one typed Config, made by Load from
// defaults, tierloop.yaml, the environment and flags, in that order.
//
// The structs are the only description of the keys. Variable names, flags,
// checks, the reference page and the JSON Schema come from their tags:
//
//	yaml     the key's name
//	doc      one line for the reference, the schema and --help
//	default  the value when no layer gives one, as a user would write it
//	oneof    the allowed values, separated by spaces
//	min, max bounds of a number or a duration, as a user would write them
//	is       file, dir or path (made absolute; a file or dir must exist), remote
//	         (an absolute path on another machine), url, address, regexp, name
//	         or command (text is split into words as a shell would)
//	keys     what the keys of a map must be: variable or cell
//	alias    a further environment variable that sets the key
//	flag     the flag that sets the key, as "long" or "long,short"
package config

import "tierloop/internal/evidence/results"

// Config is everything that a run can be told.
type Config struct {
	Version      int                          `yaml:"version" default:"1" oneof:"1" doc:"Version of this file format. TIERLOOP_VERSION does not set it."`
	Run          Run                          `yaml:"run" doc:"What to run, and where the results go."`
	Stack        Stack                        `yaml:"stack" doc:"The Docker stack."`
	SUT          SUT                          `yaml:"sut" doc:"The system under test. Without an image or a build, the placeholder runs."`
	FC           FC                           `yaml:"fc" doc:"Flight controller firmware."`
	Satellite    Satellite                    `yaml:"satellite" doc:"The satellite service."`
	Data         Data                         `yaml:"data" doc:"Your recorded flight, stills and ground truth."`
	TileCache    TileCache                    `yaml:"tile_cache" doc:"The tile cache that is mounted into the SUT."`
	Camera       Camera                       `yaml:"camera" doc:"The camera, and its flaws."`
	World        World                        `yaml:"world" doc:"The ground, the route and the wind of simulated flights."`
	Passkey      Passkey                      `yaml:"passkey" doc:"The MAVLink signing passkey."`
	Bench        Bench                        `yaml:"bench" doc:"The Tier-2 board."`
	Chamber      Chamber                      `yaml:"chamber" doc:"The thermal chamber."`
	Limits       Limits                       `yaml:"limits" doc:"Limits that replace a scenario's own, by scenario id and measurement. Those under all apply to every scenario."`
	Scenarios    []string                     `yaml:"scenarios" is:"file" doc:"Manifests of command scenarios."`
	Traceability []string                     `yaml:"traceability" is:"file" doc:"Traceability matrices of your own, laid over the built-in one."`
	Egress       Egress                       `yaml:"egress" doc:"The egress probe."`
	Canary       Canary                       `yaml:"canary" doc:"The scan for leaked secrets."`
	Compare      Compare                      `yaml:"compare" doc:"Comparison of two runs."`
	Report       Report                       `yaml:"report" doc:"What the report holds."`
	Regress      Regress                      `yaml:"regress" doc:"Comparison of a run with its baselines."`
	params       map[string]map[string]string // see FirmwareParams

	loaded       *loader
	sutInCompose bool
	inCompose    map[string]bool // what Compose files refer to
	varied       []results.Setting
	axes         []axis // only the first variant has these two
	others       []*Config
}

// File is the path of the configuration file that was read, or "".
func (c *Config) File() string { return c.loaded.file }

// Warnings lists what Load ignored. Check repeats them.
func (c *Config) Warnings() []string { return c.loaded.warnings.lines() }

// IsSet reports whether the user gave a value for a key, or for any key below it.
func (c *Config) IsSet(key string) bool { return c.loaded.given(key) != nil }
