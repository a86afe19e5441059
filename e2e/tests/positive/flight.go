package positive

import (
	"errors"
	"math"
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/link"
	"tierloop/e2e/output"
	"tierloop/e2e/sat"
	"tierloop/e2e/stats"
)

// Segments is three blackouts of 12 s, or of a thirteenth of a shorter flight.
var Segments = e2e.Scenario{
	ID:       "FT-P-08",
	Name:     "three disconnected segments are joined",
	TracesTo: []string{"AC-3.3"},
	Needs:    e2e.Flying | e2e.GroundStation,
	Length:   e2e.Length{Quick: 10 * time.Second, Full: 157 * time.Second},
	Budget:   2 * time.Minute,
	Run: func(t *e2e.T) {
		var segments flight.Segments
		if t.Shortened() {
			segments = flight.Segments{Length: max(t.Length()/13, time.Second), MinGap: 4 * e2e.FramePeriod, MaxShare: 0.5}
		}
		f, blackouts, err := t.Flight().WithSegments(segments)
		t.Must(err)
		replay := t.Replay(f)
		fixes, labels := replay.Fixes(), t.Labels()

		var deadReckoned, recovery, jumps []float64
		for _, dark := range blackouts {
			// How soon the label changes is FT-N-04's question.
			deadReckoned = append(deadReckoned, labels.Percent(output.DeadReckoned, replay.Frames(dark.First+2, dark.Last+1)))
			after := replay.Frames(dark.Last+1, len(f.Frames))
			frames := e2e.Never
			if at, ok := labels.First(output.Anchored, after); ok {
				frames = float64(replay.FramesBy(at) - dark.Last - 1)
			}
			recovery = append(recovery, frames)
			jumps = append(jumps, fixes.During(replay.Frames(dark.Last, dark.Last+5)).LongestStep())
		}
		anchored := fixes.Where(func(f output.Fix) bool { return labels.At(f.At) == output.Anchored })

		t.Measure("dead_reckoned_in_blackout", stats.Min(deadReckoned), "%", e2e.AtLeast(100))
		t.Measure("anchored_after", stats.Max(recovery), "frames", e2e.AtMost(3))
		t.Measure("recovery_jump", stats.Max(jumps), "m", e2e.AtMost(100))
		t.Measure("anchored_fixes", float64(len(anchored)), "", e2e.AtLeast(10))
		t.Measure("anchored_error_p80", stats.Percentile(stats.Of(anchored, replay.Error), 80), "m", e2e.AtMost(50))
	},
}

// ColdBoot starts the SUT twice: with nothing to go by, and with a pose.
var ColdBoot = e2e.Scenario{
	ID:       "FT-P-11",
	Name:     "cold start takes the flight controller's pose, and gives no fix without one",
	TracesTo: []string{"AC-NEW-1"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 2 * time.Second, Full: 30 * time.Second},
	Budget:   3 * time.Minute,
	Run: func(t *e2e.T) {
		t.SUT().ExpectExit() // without an origin, giving up is a right answer
		f := t.FlightOf(2 * time.Second)
		t.Step("no origin", func() {
			dark, window, err := f.WithBlackout(flight.Blackout{Length: e2e.FramePeriod})
			t.Must(err)
			t.Wait("SUT opens its link or gives up", 45*time.Second, func() error {
				if t.SUT().Health().Running && !slices.ContainsFunc(t.Link().Records(), link.Record.SentBySUT) {
					return errors.New("it is running, and has sent nothing")
				}
				return nil
			})
			t.Play(e2e.Hover(f.ColdBoot(), dark.Frames[window.First], t.Length())).Wait()
			t.Measure("fixes_without_origin", float64(len(t.Link().Fixes().Usable())), "", e2e.Exactly(0))
		})
		t.Step("pose from the flight controller", func() {
			t.SUT().Kill()
			t.SUT().Start()
			t.Measure("first_fix_error", geo.Distance(t.Prime(f).Point, f.ColdBoot().Position), "m", e2e.AtMost(50))
		})
	},
}

// GCSRate rounds to a tenth, so that jitter fails no SUT that aims at 1 or 2 Hz.
var GCSRate = e2e.Scenario{
	ID:       "FT-P-12",
	Name:     "ground station gets positions at 1 to 2 Hz",
	TracesTo: []string{"AC-6.1"},
	Needs:    e2e.Flying | e2e.GroundStation,
	Length:   e2e.Length{Quick: 4 * time.Second, Full: time.Minute},
	Budget:   2 * time.Minute,
	Run: func(t *e2e.T) {
		replay := t.Replay(t.FlightOf(t.Length()))
		positions := t.GCS().Positions().During(replay.Span)
		t.Measure("positions", float64(len(positions)), "", e2e.AtLeast(3))
		t.Measure("position_rate", math.Round(10*replay.RateHz(positions.Times()))/10, "Hz", e2e.Between(1, 2))
	},
}

// MidFlightTiles reads what the satellite service accepted, which is well-formed.
var MidFlightTiles = e2e.Scenario{
	ID:       "FT-P-17",
	Name:     "tiles made in flight are published, once each",
	TracesTo: []string{"AC-8.4"},
	Needs:    e2e.Flying | e2e.Satellite,
	Length:   e2e.Length{Quick: 3 * time.Second, Full: 5 * time.Minute},
	Budget:   2 * time.Minute,
	Run: func(t *e2e.T) {
		audit := func() []sat.Entry {
			entries, err := t.Satellite().Audit(t.Context())
			t.Must(err)
			return entries
		}
		earlier := len(audit()) // a real service is not reset
		f := t.Flight()
		t.Replay(f)
		t.SUT().Stop() // a SUT may upload when it has landed
		tiles := audit()
		tiles = tiles[min(earlier, len(tiles)):]

		type place struct {
			zoom     int
			lat, lon int32
		}
		places, offTrack := map[place]bool{}, 0.0
		for _, tile := range tiles {
			centre := geo.Point{Lat: tile.Latitude, Lon: tile.Longitude}
			lat, lon := centre.E7()
			places[place{tile.Zoom, lat, lon}] = true
			// The camera sees some way to each side of the track.
			if !slices.ContainsFunc(f.Frames, func(frame flight.Frame) bool {
				return geo.Distance(centre, f.Truth(frame.At)) <= tile.SizeMeters+300
			}) {
				offTrack++
			}
		}
		t.Measure("tiles", float64(len(places)), "", e2e.AtLeast(2))
		t.Measure("tile_rate", float64(len(places))/f.Length.Minutes(), "per min", e2e.AtLeast(6))
		t.Measure("duplicate_tiles", float64(len(tiles)-len(places)), "", e2e.Exactly(0))
		t.Measure("tiles_off_track", offTrack, "", e2e.Exactly(0))
	},
}
