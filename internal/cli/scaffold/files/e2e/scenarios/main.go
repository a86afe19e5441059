// Command scenarios is tierloop with the starter suite and scenarios of your own.
package main

import (
	"errors"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/fdr"
	"tierloop/e2e/runner"
	"tierloop/e2e/tests"
)

var cleanStop = e2e.Scenario{
	ID:    "EXAMPLE-01",
	Name:  "SUT stops cleanly on SIGTERM",
	Needs: e2e.SUT,
	Run: func(t *e2e.T) {
		t.Wait("the FDR", 30*time.Second, func() error {
			segments, err := fdr.Segments(t.SUT().FDR())
			if err == nil && len(segments) == 0 {
				return errors.New("it has no file yet")
			}
			return err
		})
		asked := time.Now()
		t.SUT().Stop()
		t.Measure("stop_time", time.Since(asked).Seconds(), "s", e2e.AtMost(5))
		t.Measure("exit_code", float64(t.SUT().Health().ExitCode), "", e2e.Exactly(0))
	},
}

func main() {
	runner.Main(append(tests.All(), cleanStop)...)
}
