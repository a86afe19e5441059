package e2e

import (
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/stats"
)

func ms(n int) time.Time { return time.Unix(1e9, 0).Add(time.Duration(n) * time.Millisecond) }

func north(metres float64) geo.Point { return geo.Offset(geo.Point{Lat: 50, Lon: 36}, 0, metres) }

// played is a flight with a frame each second and each 100 m, shown at these times.
func played(shown ...int) *Playback {
	p := &Playback{Flown: Flown{Span: stats.Span{From: ms(0), To: ms(1000 * len(shown))}}}
	for i, at := range shown {
		due := time.Duration(i) * time.Second
		p.Flight.Frames = append(p.Flight.Frames, flight.Frame{At: due})
		p.Flight.Rows = append(p.Flight.Rows, flight.Row{At: due, Position: north(100 * float64(i))})
		p.Shown = append(p.Shown, ms(at))
	}
	return p
}

func TestSpansOfFramesAreSure(t *testing.T) {
	p := played(5, 1300, 3100, 3101, 4002)
	for _, c := range [][4]int{{0, 1, 5, 1000}, {-2, 3, 5, 3100}, {1, 9, 1300, 5000}, {7, 9, 5000, 5000}} {
		if got := p.Frames(c[0], c[1]); !got.From.Equal(ms(c[2])) || !got.To.Equal(ms(c[3])) {
			t.Errorf("frames %d to %d are %v to %v, want %d to %d ms", c[0], c[1], got.From.Sub(ms(0)), got.To.Sub(ms(0)), c[2], c[3])
		}
	}
}
