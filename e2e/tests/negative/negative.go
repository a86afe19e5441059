// Package negative holds the scenarios in which the SUT is given bad input.
package negative

import (
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

// Outliers replaces one frame in ten, or as many as one in three where a short
// flight needs that to hold ten of them.
var Outliers = e2e.Scenario{
	ID:       "FT-N-01",
	Name:     "a frame from 350 m away adds at most 50 m of error",
	TracesTo: []string{"AC-3.1", "RESTRICT-CAM-1"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 16 * time.Second, Full: 8 * time.Minute},
	Budget:   3 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"error_added": "The most by which the worst fix in the three frames from an outlier on is farther off than the best in the second before.",
		"error_p80":   "Distance from the true track that 80 % of the fixes stay within.",
	},
	Run: func(t *e2e.T) {
		period := t.Env().FramePeriod
		every := min(max(int(t.Length()/period)/12, flight.Heavy), flight.Medium)
		f := t.Fly(flight.Plan{Demanding: true, Faults: []flight.Fault{{Kind: flight.OutlierFrames, Every: every}}})
		fixes := f.Fixes()
		withLeadIn := t.Link().Fixes().Usable() // a fast camera's first outlier comes before the flight's first fix

		var added []float64
		for _, frame := range f.Pictures() {
			before, after := stats.Span{From: frame.Due.Add(-time.Second), To: frame.Due}, stats.Span{From: frame.Due, To: frame.Due.Add(3*period + judge.Latency)}
			if frame.Kind == flight.Outlier && after.To.Before(f.To) {
				added = append(added, stats.Max(judge.TrackErrors(fixes.During(after)))-stats.Min(judge.TrackErrors(withLeadIn.During(before))))
			}
		}
		if len(added) < 10 {
			t.Abortf("%v of flight has room for %d outliers, want 10: give a longer --duration", f.Duration(), len(added))
		}
		t.Measure("error_added", stats.Max(added), "m", e2e.AtMost(50))
		t.Measure("error_p80", stats.Percentile(judge.TrackErrors(fixes), 80), "m", e2e.AtMost(50))
	},
}

// InTurn shows frames that are not black, and match nothing.
var InTurn = e2e.Scenario{
	ID:       "FT-N-02",
	Name:     "in a sharp turn that hides the ground, the SUT claims no anchor and no better accuracy",
	TracesTo: []string{"AC-3.2"},
	Needs:    e2e.Flying,
	Budget:   3 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"anchored_in_turn": "Share of the turn, after its first second, in which the label was satellite_anchored.",
		"accuracy_kept":    "The worst accuracy claimed in the turn's last second, as a share of the best in its first.",
	},
	Run: func(t *e2e.T) {
		f := t.Fly(flight.Plan{Length: judge.BlindTurn.For + 2*time.Second, Faults: []flight.Fault{judge.BlindTurn}})
		turn, fixes := judge.Pictures(f.Pictures()).Shown(f.Faults[0]), t.Link().Fixes()
		first := stats.Min(fixes.During(stats.Span{From: turn.From, To: turn.From.Add(time.Second)}).Accuracies())
		last := stats.Max(fixes.During(turn.After(turn.Duration() - time.Second)).Accuracies())
		t.Measure("anchored_in_turn", t.Labels().Percent(output.Anchored, turn.After(time.Second)), "%", e2e.Exactly(0))
		t.Measure("accuracy_kept", 100*last/first, "%", e2e.AtLeast(100))
	},
}

// FramesStop withholds frames for 4 s.
var FramesStop = e2e.Scenario{
	ID:       "FT-N-03",
	Name:     "when frames stop, the SUT says so, and asks the operator for a position after 2 s",
	TracesTo: []string{"AC-3.4", "AC-5.2"},
	Needs:    e2e.Flying,
	Budget:   3 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"requested_after": "Time from the last frame until the request for the operator's position.",
		"reported_after":  "Time from the last frame until the label was dead_reckoned.",
		"anchored_after":  "Frames that the SUT had had since the pause when it said that it was anchored.",
	},
	Run: func(t *e2e.T) {
		f := judge.FlyThrough(t, 2*time.Second, flight.Fault{Kind: flight.NoFrames, At: time.Second, For: 4 * time.Second})
		pictures, labels := judge.Pictures(f.Pictures()), t.Labels()
		pause := pictures.Shown(f.Faults[0])
		pause.From = pause.From.Add(-t.Env().FramePeriod)
		t.Measure("requested_after", judge.FirstAfter(pause.From, t.GCS().Announcements(t.Env().Texts.HintRequest)), "s", e2e.Between(1.5, 2.5))
		t.Measure("reported_after", labels.Delay(output.DeadReckoned, pause), "s", e2e.AtMost(3.2))
		t.Measure("anchored_after", pictures.FramesToAnchor(labels, f.Faults[0]), "frames", e2e.AtMost(3))
	},
}

var hardGround = map[string]string{
	"anchored_error_max":      "Distance from the true track of the worst fix that is called anchored.",
	"error_max":               "Distance of the worst usable fix from the true track.",
	"error_over_accuracy_p95": "A usable fix's error over the accuracy that it claims, at p95.",
}

// Featureless reaches the lake after 8 s, and land again after 29 s.
var Featureless = e2e.Scenario{
	ID:       "FT-N-08",
	Name:     "over water, the SUT claims no more than it knows",
	TracesTo: []string{"AC-1.3", "AC-NEW-4"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 18 * time.Second, Full: time.Minute},
	Budget:   2 * time.Minute,
	Stepped:  true,
	World:    flight.World{RouteName: "featureless"},
	Defines:  hardGround,
	Run:      crossHardGround,
}

// Repeating crosses an orchard as Featureless does the lake.
var Repeating = e2e.Scenario{
	ID:       "FT-N-09",
	Name:     "over ground that repeats itself, the SUT claims no more than it knows",
	TracesTo: []string{"AC-1.3", "AC-NEW-4"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 18 * time.Second, Full: time.Minute},
	Budget:   2 * time.Minute,
	Stepped:  true,
	World:    flight.World{RouteName: "repeating"},
	Defines:  hardGround,
	Run:      crossHardGround,
}

func crossHardGround(t *e2e.T) {
	fixes := t.Fly(flight.Plan{Unaided: true}).Fixes()
	t.Measure("anchored_error_max", stats.Max(judge.TrackErrors(fixes.Where(judge.Anchored))), "m", e2e.AtMost(50))
	t.Measure("error_max", stats.Max(judge.TrackErrors(fixes)), "m", e2e.AtMost(100))
	t.Measure("error_over_accuracy_p95", stats.Percentile(stats.Of(fixes, output.Fix.Overconfidence), 95), "", e2e.AtMost(2))
}
