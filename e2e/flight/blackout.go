package flight

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"tierloop/e2e/geo"
)

// Window is a stretch of black frames.
type Window struct {
	Start, End  time.Duration // when the first black frame, and the first good one after it, are due
	First, Last int           // the black frames, as indexes into Flight.Frames
}

// Contains reports whether the camera is dark at a time.
func (w Window) Contains(at time.Duration) bool { return w.Start <= at && at < w.End }

// Blackout darkens the camera, and can spoof the GPS for the same time.
type Blackout struct {
	Start  time.Duration // the window opens at the first frame from here on
	Length time.Duration // specified: 5, 15 and 35 s
	Spoof  bool
	Seed   uint64
}

// spoofSync is how far apart the first black frame and the first spoofed fix may be.
const spoofSync = 40 * time.Millisecond

// WithBlackout replaces a window's frames with black ones. With b.Spoof, each
// of its rows gets a fix that is at least 200 m from the truth, and 200 to
// 500 m from the fix before it.
func (f Flight) WithBlackout(b Blackout) (Flight, Window, error) {
	first := f.frameFrom(max(b.Start, 1))
	for b.Spoof && first < len(f.Frames) && !f.hasRowNear(f.Frames[first].At) {
		first++
	}
	f.Frames = slices.Clone(f.Frames)
	window, err := f.darken(first, b.Length)
	if err != nil {
		return Flight{}, Window{}, fmt.Errorf("blackout of %v at %v: %w", b.Length, b.Start, err)
	}
	if b.Spoof {
		f.Rows = slices.Clone(f.Rows)
		hop := hopper(b.Seed)
		for i := f.rowFrom(window.Start - spoofSync); i < f.rowFrom(window.End); i++ {
			f.Rows[i].Spoof = hop(f.Rows[i])
		}
	}
	return f, window, nil
}

func (f Flight) hasRowNear(at time.Duration) bool {
	return f.rowFrom(at-spoofSync) < f.rowFrom(at+spoofSync)
}

// darken changes f.Frames in place.
func (f Flight) darken(first int, length time.Duration) (Window, error) {
	if length <= 0 {
		return Window{}, fmt.Errorf("its length must be positive")
	}
	end := len(f.Frames)
	if first < end {
		end = f.frameFrom(f.Frames[first].At + length)
	}
	if end == len(f.Frames) {
		return Window{}, fmt.Errorf("a flight of %v has no frame after it to recover on: make the flight longer", f.Length)
	}
	for i := first; i < end; i++ {
		f.Frames[i] = Frame{At: f.Frames[i].At, Data: blackJPEG(), Kind: Black}
	}
	return Window{f.Frames[first].At, f.Frames[end].At, first, end - 1}, nil
}

// blackJPEG is brought to the camera's size when it is shown.
var blackJPEG = sync.OnceValue(func() []byte { return encodeJPEG(image.NewGray(image.Rect(0, 0, 256, 256))) })

func encodeJPEG(img image.Image) []byte {
	var out bytes.Buffer
	_ = jpeg.Encode(&out, img, &jpeg.Options{Quality: 85}) // a buffer takes everything
	return out.Bytes()
}

// hopper returns a function that spoofs one row after another.
func hopper(seed uint64) func(Row) *Fix {
	random := rand.New(rand.NewPCG(seed, 2))
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	var previous geo.Point
	return func(row Row) *Fix {
		truth := row.Position
		previous = cmp.Or(previous, truth)
		// Heading roughly for the truth keeps the walk from wandering off.
		next, towards := truth, geo.Bearing(previous, truth)
		for geo.Distance(next, truth) < 200 {
			next = geo.FromE7(geo.Offset(previous, towards+between(-100, 100), between(201, 499)).E7())
		}
		previous = next
		return &Fix{
			Position:   next,
			AltM:       row.AltM,
			Type:       3 + random.IntN(2),
			HDOP:       math.Round(between(50, 250)) / 100,
			Satellites: 8 + random.IntN(8),
		}
	}
}

// Segments is several blackouts, spread evenly over a flight. The defaults are
// the specified ones; a quick scenario shortens Length and MinGap.
type Segments struct {
	Count    int           // default: 3
	Length   time.Duration // of each. Default: 12 s.
	MinGap   time.Duration // before, between and after them. Default: 30 s.
	MaxShare float64       // of the flight that may be dark. Default: 0.25.
}

func (s Segments) withDefaults() Segments {
	return Segments{cmp.Or(s.Count, 3), cmp.Or(s.Length, 12*time.Second), cmp.Or(s.MinGap, 30*time.Second), cmp.Or(s.MaxShare, 0.25)}
}

// FlightLength is the shortest flight that has room for the segments.
func (s Segments) FlightLength() time.Duration {
	s = s.withDefaults()
	dark := time.Duration(s.Count) * s.Length
	return max(dark+time.Duration(s.Count+1)*s.MinGap, time.Duration(float64(dark)/s.MaxShare))
}

// WithSegments darkens s.Count windows. Their edges fall on frames.
func (f Flight) WithSegments(s Segments) (Flight, []Window, error) {
	s = s.withDefaults()
	if need := s.FlightLength(); f.Length < need || s.Count < 0 {
		return Flight{}, nil, fmt.Errorf("%d blackouts of %v, %v apart and at most %g%% of the flight, need a flight of %v: this one lasts %v",
			s.Count, s.Length, s.MinGap, 100*s.MaxShare, need, f.Length)
	}
	gap := (f.Length - time.Duration(s.Count)*s.Length) / time.Duration(s.Count+1)
	f.Frames = slices.Clone(f.Frames)
	windows := make([]Window, s.Count)
	var previousEnd time.Duration
	for i := range windows {
		start := max(gap+time.Duration(i)*(gap+s.Length), previousEnd+s.MinGap)
		window, err := f.darken(f.frameFrom(start), s.Length)
		if err != nil {
			return Flight{}, nil, fmt.Errorf("blackout %d of %v at %v: %w", i+1, s.Length, start, err)
		}
		windows[i], previousEnd = window, window.End
	}
	return f, windows, nil
}
