package scenario

import (
	"fmt"
	"os"
	"runtime"
	"time"

	"tierloop/internal/api"
	"tierloop/internal/evidence/results"
)

// maxLate is how late the SUT's input may be on the wall clock: half a frame at 3 Hz.
const maxLate = time.Second / 6

// maxLoad is how many threads may want each core before the SUT counts as starved.
const maxLoad = 4

// lateness is what keeps a row on the wall clock from blaming the SUT.
type lateness struct {
	reported map[string]bool
	load     float64 // runnable threads, averaged over about two seconds
}

// late reports the first time that a kind of input was too late.
func (s *session) late(what string, by time.Duration) {
	if by > maxLate && !s.Env.Stepped {
		s.unfair(what, fmt.Sprintf("%s was %v late", what, by.Round(time.Millisecond)))
	}
}

// unfair tells the coordinator, once for each kind, why the row cannot blame the SUT.
func (s *session) unfair(kind, why string) {
	if s.lateness.reported[kind] {
		return
	}
	if s.lateness.reported == nil {
		s.lateness.reported = map[string]bool{}
	}
	s.lateness.reported[kind] = true
	_ = s.report(api.Finding{Late: why}) // without a coordinator there is no row
}

// watchMachine notices a machine that is too busy to run the SUT on time. Our
// own timers can be punctual on it, because the scheduler favours what mostly sleeps.
func (s *session) watchMachine(due time.Time) {
	s.late("the harness's own timer", time.Since(due)-s.ahead()/2)
	line, err := os.ReadFile("/proc/loadavg")
	if err != nil || s.Env.Tier != results.Tier1 {
		return
	}
	var skipped, runnable float64
	if _, err := fmt.Sscanf(string(line), "%f %f %f %f/", &skipped, &skipped, &skipped, &runnable); err != nil {
		return
	}
	if s.lateness.load += (runnable - s.lateness.load) / 40; s.lateness.load > float64(maxLoad*runtime.NumCPU()) {
		s.unfair("load", fmt.Sprintf("the machine was overloaded, with over %d threads waiting for each core", maxLoad))
	}
}
