package config

import "time"

// Stack adjusts the Docker stack.
type Stack struct {
	ComposeFiles []string      `yaml:"compose_files" is:"file" flag:"file,f" doc:"Compose files laid over the built-in one, for devices, GPUs and further services."`
	Profiles     []string      `yaml:"profiles" doc:"Compose profiles to enable."`
	ReadyTimeout time.Duration `yaml:"ready_timeout" default:"60s" min:"1ms" doc:"Time for a simulator or service to become ready."`
	LogLimit     Size          `yaml:"log_limit" default:"64MiB" min:"1" doc:"Most that is kept of each container's log."`
	FDRCap       Size          `yaml:"fdr_cap" default:"64GiB" min:"1" doc:"Size of the FDR volume."`
}

// Passkey binds the MAVLink signing key.
type Passkey struct {
	File string `yaml:"file" is:"file" doc:"File with 64 hex digits or 32 raw bytes. Default: the TEST ONLY passkey."`
}

// Chamber declares that the bench stands in a thermal chamber.
type Chamber struct {
	Name     string   `yaml:"name" doc:"Name of the chamber that the bench stands in."`
	AmbientC *float64 `yaml:"ambient_c" min:"-100" max:"200" doc:"Temperature that it is set to, in degrees Celsius."`
}

// Limits maps a scenario id and a measurement's name to its limit.
type Limits map[string]map[string]Limit

// AllScenarios is the key in Limits for those that apply wherever a scenario has none of its own.
const AllScenarios = "all"

// Limit replaces the ends that it gives of a measurement's limit.
type Limit struct {
	Min *float64 `yaml:"min" json:"min,omitempty" doc:"Lowest value that passes."`
	Max *float64 `yaml:"max" json:"max,omitempty" doc:"Highest value that passes."`
}

// Egress adjusts the egress probe.
type Egress struct {
	Targets []string `yaml:"targets" is:"address" doc:"Further HOST:PORT targets that the SUT must not reach."`
}

// Canary adjusts the scan for leaked secrets.
type Canary struct {
	Env   map[string]string   `yaml:"env" keys:"variable" oneof:"token uuid ipv4 ipv6 jws private_key" doc:"Variables of the SUT's that get a fresh canary of this form in each run."`
	Allow map[string][]string `yaml:"allow" keys:"class" oneof:"sut_log sut_files fdr tlog link sat_audit service_log scenario_log samples attachment report other" doc:"Sinks in which a class of value may appear."`
}

// Compare adjusts tierloop compare.
type Compare struct {
	Volatile []string `yaml:"volatile" doc:"Further field names that may differ between two runs."`
}
