package scenario

import (
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

func TestARecordingIsFlownWhereItHasSpeedAndATurn(t *testing.T) {
	// It stands for a minute, flies north for a minute, and then east.
	recording, at := flight.Flight{Length: 3 * time.Minute}, geo.Point{Lat: 50, Lon: 36}
	for second := range 180 {
		row := flight.Row{At: time.Duration(second) * time.Second, Position: at}
		if second >= 120 {
			row.Velocity[1], at = 20, geo.Offset(at, 90, 20)
		} else if second >= 60 {
			row.Velocity[0], at = 20, geo.Offset(at, 0, 20)
		}
		recording.Rows, recording.Frames = append(recording.Rows, row), append(recording.Frames, flight.Frame{At: row.At})
	}
	for _, c := range []struct{ from, earliest, latest time.Duration }{{0, 45, 59}, {time.Minute, 45, 59}} {
		part := recording.Slice(c.from, recording.Length)
		if got := window(part, 20*time.Second) / time.Second; got < c.earliest || got > c.latest {
			t.Errorf("from %v on, the hand-over is %d s later: want it shortly before the velocity changes", c.from, got)
		}
	}
}
