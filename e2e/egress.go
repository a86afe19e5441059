package e2e

import (
	"tierloop/internal/api"
	"tierloop/internal/docker/egress"
)

// EgressReport lists attempts to get out of the SUT's network. The Kind of
// each is "tcp", "udp" or "dns".
type EgressReport = egress.Report

// ProbeEgress tries to reach listeners outside e2e-net, and on the host or the
// bench, from the SUT's own network namespace. If an open network cannot reach
// them either, the scenario ends with ERROR.
func (t *T) ProbeEgress() EgressReport { return ask(t, api.Egress, api.None{}) }
