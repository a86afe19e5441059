// Command scenarios is tierloop with one more scenario.
package main

import (
	"time"

	"tierloop/e2e"
	"tierloop/e2e/runner"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests"
)

var accuracy = e2e.Scenario{
	ID:       "MY-01",
	Name:     "positions stay within 50 m in level flight",
	TracesTo: []string{"AC-1.3"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 3 * time.Second, Full: 5 * time.Minute},
	Run: func(t *e2e.T) {
		replay := t.Replay(t.Flight())
		errors := stats.Of(replay.Fixes(), replay.Error)
		t.Measure("error_p95", stats.Percentile(errors, 95), "m", e2e.AtMost(50))
	},
}

func main() { runner.Main(append(tests.All(), accuracy)...) }
