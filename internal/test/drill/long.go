package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
)

var long = []e2e.Scenario{{
	ID: "ENDURANCE", Name: "flies for --duration, and notes what that cost the worker", Needs: e2e.Flying, Stepped: true,
	Length: e2e.Length{Quick: time.Minute, Full: time.Minute},
	Run: func(t *e2e.T) {
		began := time.Now()
		f := t.TakeOff(flight.Plan{})
		t.Measure("handed_over_after", time.Since(began).Seconds(), "s", e2e.Unlimited())
		f.Wait()
		t.Measure("last_error", t.Link().Recent(time.Second).Errors()[0], "m", e2e.AtMost(50))

		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", os.Getppid()))
		t.Must(err)
		var kB float64
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscan(peak, &kB)
		t.Must(err)
		t.Measure("worker_memory", kB/1024, "MiB", e2e.Unlimited())
	},
}}
