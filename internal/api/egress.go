package api

import (
	"tierloop/internal/docker/egress"
	"tierloop/internal/wire"
)

// ProbeEgress tries to get out of the SUT's network.
const ProbeEgress wire.Call[wire.None, egress.Report] = "sut.egress"
