package scenario

import (
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/sim"
	"tierloop/internal/sim/ground"
)

// An empty lead-in would fail any SUT for having no first fix.
func TestEveryPartOfARepeatedRecordingHasALeadIn(t *testing.T) {
	s := session{server: new(Server)}
	s.World.Flight = sim.Recorded
	recording := flight.Hover(flight.Row{Position: ground.Home}, flight.Frame{Path: "1.jpg"}, 10*time.Second)
	recording.Rows[0].RollDeg = 1 // or the session would tell a coordinator that there is no attitude
	s.server.data.of(&s).recording = &recording
	repeated := recording.Repeat(30 * time.Second)
	for start := time.Duration(0); start < repeated.Length; start += time.Second {
		if lead, err := s.leadInTo(repeated.Slice(start, start+time.Second)); err != nil || len(lead.Rows) == 0 || len(lead.Frames) == 0 {
			t.Fatalf("the lead-in to %v has %d rows and %d frames: %v", start, len(lead.Rows), len(lead.Frames), err)
		}
	}
}
