package positive

import (
	"fmt"
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/output"
	"tierloop/e2e/sat"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

// Drift withholds anchors by making the tiles stale. The camera and the IMU work.
var Drift = e2e.Scenario{
	ID:       "FT-P-02",
	Name:     "without anchors, the estimate drifts by at most 50 m",
	TracesTo: []string{"AC-1.3"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 15 * time.Second, Full: time.Minute},
	Budget:   3 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"drift":   "Distance of the worst position from the true track.",
		"gap_max": "Longest time without a position.",
	},
	Run: func(t *e2e.T) {
		judge.StaleStart(t)
		f := t.Fly(flight.Plan{Unaided: true, Demanding: true})
		fixes := t.Link().During(f.Span).Where(output.Fix.HasPosition)
		t.Measure("drift", stats.Max(judge.TrackErrors(fixes)), "m", e2e.AtMost(50))
		t.Measure("gap_max", stats.Max(f.Gaps(fixes.Times())), "s", e2e.AtMost(3))
	},
}

// AfterTurn hides the ground in a turn, so that the frames on either side do not overlap.
var AfterTurn = e2e.Scenario{
	ID:       "FT-P-07",
	Name:     "after a sharp turn, the SUT is anchored within 3 frames",
	TracesTo: []string{"AC-3.2"},
	Needs:    e2e.Flying,
	Budget:   3 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"anchored_after":     "Frames that the SUT had had since the turn when it said that it was anchored.",
		"drift":              "Distance of the worst position from the true track, in the turn and after it.",
		"anchored_error_max": "Distance from the true track of the worst fix after the turn that is called anchored.",
	},
	Run: func(t *e2e.T) {
		f := t.Fly(flight.Plan{Length: judge.BlindTurn.For + 3*time.Second, Faults: []flight.Fault{judge.BlindTurn}})
		fixes := t.Link().During(f.Span).Where(output.Fix.HasPosition)
		t.Measure("drift", stats.Max(judge.TrackErrors(fixes)), "m", e2e.AtMost(200))
		if t.Measure("anchored_after", judge.Pictures(f.Pictures()).FramesToAnchor(t.Labels(), f.Faults[0]), "frames", e2e.AtMost(3)) {
			t.Measure("anchored_error_max", stats.Max(judge.TrackErrors(fixes.Since(f.Faults[0].To).Where(judge.Anchored))), "m", e2e.AtMost(50))
		}
	},
}

// Segments is three blackouts of 12 s, or of a seventh of a shorter flight.
var Segments = e2e.Scenario{
	ID:       "FT-P-08",
	Name:     "three disconnected segments are joined",
	TracesTo: []string{"AC-3.3"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 17500 * time.Millisecond, Full: 157 * time.Second},
	Budget:   2 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"dead_reckoned_in_blackout": "Least share of a blackout, from its third frame on, in which the label was dead_reckoned.",
		"anchored_after":            "Most frames that the SUT had had since a blackout when it said that it was anchored.",
		"recovery_jump":             "Longest step between two fixes at the end of a blackout.",
		"anchored_error_p80":        "Distance from the true track that 80 % of the fixes called anchored stay within.",
	},
	Run: func(t *e2e.T) {
		dark := min(t.Length()/7, 12*time.Second)
		gap := (t.Length() - 3*dark) / 4
		var plan flight.Plan
		for at := gap; len(plan.Faults) < 3; at += dark + gap {
			plan.Faults = append(plan.Faults, flight.Fault{Kind: flight.BlackFrames, At: at, For: dark})
		}
		f := t.Fly(plan)
		fixes, labels, pictures, period := f.Fixes(), t.Labels(), judge.Pictures(f.Pictures()), t.Env().FramePeriod

		var deadReckoned, recovery, jumps []float64
		for _, fault := range f.Faults {
			// How soon the label changes is FT-N-04's question.
			deadReckoned = append(deadReckoned, labels.Percent(output.DeadReckoned, pictures.Shown(fault).After(2*max(period, judge.Latency))))
			recovery = append(recovery, pictures.FramesToAnchor(labels, fault))
			jumps = append(jumps, fixes.During(stats.Span{From: fault.To.Add(-time.Second), To: fault.To.Add(gap)}).LongestStep())
		}
		t.Measure("dead_reckoned_in_blackout", stats.Min(deadReckoned), "%", e2e.AtLeast(100))
		t.Measure("anchored_after", stats.Max(recovery), "frames", e2e.AtMost(3))
		t.Measure("recovery_jump", stats.Max(jumps), "m", e2e.AtMost(100))
		t.Measure("anchored_error_p80", stats.Percentile(judge.TrackErrors(fixes.Where(judge.Anchored)), 80), "m", e2e.AtMost(50))
	},
}

// ColdBoot starts the SUT with nothing to go by, and then with a pose. If that
// shows it to be slow, the first watch ended too soon, and is done again.
var ColdBoot = e2e.Scenario{
	ID:       "FT-P-11",
	Name:     "cold start takes the flight controller's pose, and gives no fix without one",
	TracesTo: []string{"AC-NEW-1"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 3 * time.Second, Full: 30 * time.Second},
	Budget:   4 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"fixes_without_origin": "Usable fixes from a SUT that had no position and only black frames, for longer than it takes to start.",
		"first_fix_error":      "Distance of the first fix from the pose that the flight controller gave.",
		"first_fix_after":      "Time from the start with a pose until the first usable fix.",
	},
	Run: func(t *e2e.T) {
		f := t.FlightOf(time.Second)
		pose := f.ColdBoot()
		withoutOrigin := func(length time.Duration) output.Fixes {
			t.SUT().ExpectExit() // giving up is a right answer
			since := t.Now()
			t.Play(e2e.Hover(pose, flight.Frame{Kind: flight.Black}, length)).Wait()
			return t.Link().Fixes().Since(since).Usable()
		}
		powerCycle := func() {
			t.SUT().Kill()
			t.SUT().Start()
		}
		withoutOrigin(t.Length())
		invented := t.Link().Fixes().Usable()

		powerCycle()
		started := t.Now()
		first := t.Prime(f)
		t.Measure("first_fix_error", geo.Distance(first.Point, pose.Position), "m", e2e.AtMost(50))
		t.Measure("first_fix_after", first.At.Sub(started).Seconds(), "s", e2e.AtMost(30))

		if took := first.At.Sub(started); took > t.Length()/2 {
			powerCycle()
			// By now it may rightly remember the pose.
			invented = append(invented, withoutOrigin(took+t.Length()).Where(func(f output.Fix) bool { return geo.Distance(f.Point, pose.Position) > 50 })...)
		}
		t.Measure("fixes_without_origin", float64(len(invented)), "", e2e.Exactly(0))
	},
}

// Hint moves the aircraft from one end to the other of the flight, unknown to the SUT, and
// then has the operator say roughly where it is.
var Hint = e2e.Scenario{
	ID:       "FT-P-13",
	Name:     "the operator's position is acknowledged within 2 s, and used",
	TracesTo: []string{"AC-6.2"},
	Needs:    e2e.Flying,
	Budget:   3 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"acknowledged_after": "Time from the operator's RELOC text until the SUT's acknowledgement.",
		"found_after":        "Time from that text until a usable fix within 20 m of the true track; the hint is 50 m off.",
	},
	Run: func(t *e2e.T) {
		acknowledged, found := t.Declare("acknowledged_after", "s", e2e.AtMost(2)), t.Declare("found_after", "s", e2e.AtMost(10))
		const lostFor = time.Second
		whole, length := t.FlightOf(90*time.Second), lostFor+e2e.Allowed(found)+time.Second
		if len(whole.Seams) > 0 {
			whole = whole.Cut(whole.Seams[0])
		}
		var near, far time.Duration
		var away float64
		for from := time.Duration(0); from+time.Second <= whole.Length; from += time.Second {
			for to := time.Duration(0); to+length <= whole.Length; to += time.Second {
				if d := geo.Distance(whole.Truth(from+time.Second), whole.Truth(to)); d > away {
					near, far, away = from, to, d
				}
			}
		}
		if away < 150 {
			t.Abortf("no two places of the flight are over %.0f m apart with %v to spare, and the SUT must be lost by 150 m", away, length)
		}
		t.Replay(whole.Slice(near, near+time.Second))
		lost := t.Play(whole.Slice(far, far+length))
		t.Sleep(lostFor)

		hint, said := geo.Offset(whole.Truth(far+lostFor), 360*t.Rand().Float64(), 50), t.Now()
		right := func(f output.Fix) bool { return f.TrackErrorM <= 20 }
		if slices.ContainsFunc(lost.Fixes(), right) {
			t.Notef("the SUT found itself without the hint, so its use of one is not shown")
		}
		t.GCS().Say(fmt.Sprintf("RELOC:%.6f,%.6f,150", hint.Lat, hint.Lon))
		t.Sleep(e2e.Allowed(acknowledged))
		seconds := e2e.Never
		if fix, ok := t.Link().AwaitFix(said, e2e.Allowed(found), right); ok {
			seconds = fix.At.Sub(said).Seconds()
		}
		lost.Stop()
		acknowledged.Set(judge.FirstAfter(said, t.GCS().Announcements(t.Env().Texts.HintTaken)))
		found.Set(seconds)
	},
}

// CacheMetadata tests the tile cache, and not the SUT.
var CacheMetadata = e2e.Scenario{
	ID:       "FT-P-15",
	Name:     "each tile has a date, a source and a resolution, which reaches 0.5 m a pixel",
	TracesTo: []string{"AC-8.1"},
	Needs:    e2e.TileCache,
	Defines: map[string]string{
		"tiles_with_metadata": "Share of the manifest's tiles that have a source, a resolution and a date that is not in the future.",
		"resolution":          "The coarsest resolution at the cache's highest zoom.",
	},
	Run: func(t *e2e.T) {
		tiles, top := t.Tiles(), 0
		t.Measure("tiles_with_metadata", stats.Percent(tiles, func(tile flight.Tile) bool {
			top = max(top, tile.Zoom)
			return tile.Source != "unknown" && tile.MetresPerPixel > 0 && tile.Captured.Before(t.Env().ReferenceDate.AddDate(0, 0, 1))
		}), "%", e2e.AtLeast(100))
		finest := slices.DeleteFunc(tiles, func(tile flight.Tile) bool { return tile.Zoom < top })
		t.Measure("resolution", stats.Max(stats.Of(finest, func(tile flight.Tile) float64 { return tile.MetresPerPixel })), "m/px", e2e.AtMost(0.5))
	},
}

// Offline takes away the one service that the SUT can reach. NFT-SEC-02 shows that there is no other.
var Offline = e2e.Scenario{
	ID:       "FT-P-16",
	Name:     "with the satellite service down, the SUT anchors on its tile cache",
	TracesTo: []string{"AC-8.3", "RESTRICT-SAT-1"},
	Needs:    e2e.Flying | e2e.Satellite,
	Length:   e2e.Length{Quick: 6 * time.Second, Full: time.Minute},
	Budget:   3 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"anchored": "Share of the fixes in the flight's second half that are called anchored and lie within 50 m of the true track.",
	},
	Run: func(t *e2e.T) {
		if t.Env().SatelliteMock {
			t.SUT().Kill()
			t.Must(t.Satellite().Configure(t.Context(), sat.Behaviour{Down: true}))
			t.SUT().Start()
		} else {
			t.Notef("the satellite service is yours, so it stayed up")
		}
		f := t.Fly(flight.Plan{})
		late := f.Fixes().Since(f.At(f.Duration() / 2))
		t.Measure("anchored", stats.Percent(late, func(f output.Fix) bool { return judge.Anchored(f) && f.TrackErrorM <= 50 }), "%", e2e.AtLeast(1))
	},
}
