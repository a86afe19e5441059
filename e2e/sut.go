package e2e

import (
	"io"
	"io/fs"

	"tierloop/internal/api"
	"tierloop/internal/api/sut"
	"tierloop/internal/service/site"
)

// Health is the state of the SUT's latest start.
type Health = sut.Health

// Sample is one reading of the SUT's memory and CPU and, on a bench, of the
// board's temperatures. A nil field was not measured.
type Sample = sut.Sample

// Device is the SUT as a process: a container, or a systemd unit on a bench.
// It is running and ready when a scenario starts. If it ends without being
// asked to, the scenario fails and is stopped.
type Device struct{ t *T }

// SUT returns the SUT's lifecycle and its recorder.
func (t *T) SUT() Device { return Device{t} }

// Start starts a stopped SUT, with the FDR as it left it, and waits until it is ready.
func (d Device) Start() { ask(d.t, api.Control, api.Start) }

// Launch is Start without the wait, for timing a start.
func (d Device) Launch() { ask(d.t, api.Control, api.Launch) }

// Stop sends SIGTERM, and SIGKILL after the stop grace.
func (d Device) Stop() { ask(d.t, api.Control, api.Stop) }

// Kill ends the SUT at once, as a power cut would.
func (d Device) Kill() { ask(d.t, api.Control, api.Kill) }

// Restart is Stop and then Start.
func (d Device) Restart() {
	d.Stop()
	d.Start()
}

// ExpectExit lets the running SUT end by itself, once, without that failing
// the scenario. Called on a stopped SUT, it applies to the next start.
func (d Device) ExpectExit() { ask(d.t, api.Control, api.ExpectExit) }

// Health says whether the SUT is running, and how it ended if not.
func (d Device) Health() Health { return ask(d.t, api.Health, api.None{}) }

// Samples returns this scenario's readings so far, about one a second.
func (d Device) Samples() []Sample { return ask(d.t, api.Samples, api.None{}) }

// FDR returns the recorder's files as they are now, for package fdr to read.
func (d Device) FDR() fs.FS {
	return site.FS(ask(d.t, api.ListFDR, api.None{}), func(name string) (io.ReadCloser, error) {
		return d.t.server.OpenFDR(d.t.Context(), name)
	})
}
