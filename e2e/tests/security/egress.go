package security

import (
	"encoding/json"
	"slices"

	"tierloop/e2e"
)

var egressDefines = map[string]string{
	"attempts": "Tries to reach, from the SUT's network, a listener that is outside it.",
	"leaks":    "Those that got there.",
}

// NoEgress judges the network that the SUT is in, and so everything that it could send.
var NoEgress = e2e.Scenario{
	ID:       "NFT-SEC-02",
	Name:     "no TCP or UDP leaves the SUT's network",
	TracesTo: []string{"AC-NEW-10", "RESTRICT-SAT-1"},
	Needs:    e2e.SUT,
	Defines:  egressDefines,
	Run:      func(t *e2e.T) { judgeEgress(t, "tcp", "udp") },
}

// NoDNS covers resolvers that are asked directly, and the engine's own.
var NoDNS = e2e.Scenario{
	ID:       "NFT-SEC-05",
	Name:     "no DNS query leaves the SUT's network",
	TracesTo: []string{"AC-NEW-10", "RESTRICT-SAT-1"},
	Needs:    e2e.SUT,
	Defines:  egressDefines,
	Run: func(t *e2e.T) {
		for _, untried := range judgeEgress(t, "dns").Untried {
			t.Notef("not asked: %s", untried)
		}
	},
}

func judgeEgress(t *e2e.T, kinds ...string) e2e.EgressReport {
	report := t.ProbeEgress()
	evidence, err := json.MarshalIndent(report, "", "  ")
	t.Must(err)
	t.Attach("egress.json", evidence)

	var tried, leaks float64
	for _, r := range report.FromSUT {
		if !slices.Contains(kinds, string(r.Kind)) {
			continue
		}
		if tried++; r.Reached {
			leaks++
			t.Failf("%s reached %s at %s: %s", r.Kind, r.Target, r.Address, r.Detail)
		}
	}
	t.Measure("attempts", tried, "", e2e.AtLeast(1))
	t.Measure("leaks", leaks, "", e2e.Exactly(0))
	return report
}
