package judge

import (
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
)

func TestFramesThatTheCameraDroppedDoNotCountAgainstAnAnchor(t *testing.T) {
	second := func(n int) time.Time { return time.Unix(int64(n), 0) }
	var pictures Pictures
	for n := range 8 {
		pictures = append(pictures, flight.Shown{Number: n, Captured: second(n), Due: second(n), Appeared: second(n)})
	}
	pictures[2].Kind, pictures[4].Kind = flight.Missing, flight.Missing
	labels := output.Labels{{At: second(0), Label: output.DeadReckoned}, {At: second(5), Label: output.Anchored}}
	if got := pictures.FramesToAnchor(labels, stats.Span{From: second(0), To: second(2)}); got != 2 {
		t.Errorf("counted %v frames, want 2: numbers 3 and 5", got)
	}
}
