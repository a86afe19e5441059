// Package sut holds what the two places a SUT can run, a container and a
// systemd unit on a bench, have in common.
package sut

import "time"

// Launch says how to run the SUT for one scenario.
type Launch struct {
	Image   string   // Tier-1; empty keeps the Compose file's
	Command []string // Tier-1; empty keeps the Compose file's
	Unit    string   // Tier-2

	Env           map[string]string
	StopGrace     time.Duration // between SIGTERM and SIGKILL
	EvidencePaths []string      // files and folders of the SUT's to collect
	MeasuresBoard bool          // the scenario judges the bench's own samples, so none may be missing
}

// Health is the state of the SUT's latest start.
type Health struct {
	Running   bool `json:"running"`
	ExitCode  int  `json:"exit_code"`  // once it has stopped; 128+n for signal n
	OOMKilled bool `json:"oom_killed"` // the kernel killed it, or one of its processes, for memory
	Restarts  int  `json:"restarts"`   // starts that the harness did not ask for
	// Check is the verdict of the image's own health check: "", "starting",
	// "healthy" or "unhealthy".
	Check string `json:"check"`
}

// Sample is one reading of what the SUT uses. A nil field was not measured.
type Sample struct {
	At          time.Time `json:"at" csv:"at"` // on the run's clock
	MemoryBytes *float64  `json:"memory_bytes,omitempty" csv:"memory_bytes,omitempty"`
	SwapBytes   *float64  `json:"swap_bytes,omitempty" csv:"swap_bytes,omitempty"`
	CPUPercent  *float64  `json:"cpu_pct,omitempty" csv:"cpu_pct,omitempty"`
	CPUTempC    *float64  `json:"cpu_temp_c,omitempty" csv:"cpu_temp_c,omitempty"`
	SoCTempC    *float64  `json:"soc_temp_c,omitempty" csv:"soc_temp_c,omitempty"`
	MaxTempC    *float64  `json:"max_temp_c,omitempty" csv:"max_temp_c,omitempty"`
	Throttled   *bool     `json:"throttled,omitempty" csv:"throttled,omitempty"`
}
