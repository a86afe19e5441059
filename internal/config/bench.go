package config

import "time"

// Bench binds the Tier-2 board.
type Bench struct {
	Host           []string      `yaml:"host" alias:"TIER2_HOST" doc:"The board as ssh names it, or localhost. Given several, a run takes a free one."`
	SSHConfig      string        `yaml:"ssh_config" is:"file" doc:"File that ssh reads in place of your own configuration."`
	StandIn        bool          `yaml:"stand_in" doc:"Accept a host that is not a Jetson. Results are labelled."`
	FCSerial       string        `yaml:"fc_serial" is:"remote" doc:"The serial device by which the unit reaches its flight controller. A pseudo-terminal takes its place."`
	AllowSerial    []string      `yaml:"allow_serial" is:"remote" doc:"Serial ports that the SUT may open."`
	AllowDevices   []string      `yaml:"allow_devices" is:"remote" doc:"Other devices that it may open, besides the GPU."`
	AllowPaths     []string      `yaml:"allow_paths" is:"remote" doc:"Real files, folders and sockets that it may use and change."`
	AllowAddresses []string      `yaml:"allow_addresses" is:"address" doc:"HOST:PORT that it may reach through the board's network."`
	Deploy         []string      `yaml:"deploy" is:"command" doc:"Command that installs the SUT. It runs on this machine under the lease, with BENCH_HOST set."`
	VersionCommand []string      `yaml:"version_command" is:"command" doc:"Command that prints the SUT's version. It runs on the board. Default: the SHA-256 of the unit's program."`
	ExpectVersion  string        `yaml:"expect_version" doc:"The version that must be installed. Any other gives ERROR rows."`
	Wait           time.Duration `yaml:"wait" default:"30m" min:"0s" doc:"How long to wait for a free bench."`
	Lease          time.Duration `yaml:"lease" default:"30s" min:"2s" max:"1m" doc:"How long a silent runner keeps the bench, and so the longest link outage that a run survives."`
	SampleInterval time.Duration `yaml:"sample_interval" default:"1s" min:"100ms" max:"1s" doc:"Time between samples of tegrastats and jtop."`
	Python         string        `yaml:"python" default:"python3" doc:"The interpreter on the board that can import jtop."`
	MinFree        Size          `yaml:"min_free" default:"256MiB" min:"1" doc:"With less free space than this on the board, a row is ERROR."`
}
