package negative

import (
	"math"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

// BlackoutAndSpoof flies windows of 5, 15 and 35 s. A shorter flight has those
// that fit, and at the least the first.
var BlackoutAndSpoof = e2e.Scenario{
	ID:       "FT-N-04",
	Name:     "in a blackout with spoofed GPS, the SUT dead reckons and says so",
	TracesTo: []string{"AC-3.5"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 6 * time.Second, Full: 115 * time.Second},
	Budget:   3 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"dead_reckoned_after":       "Longest time from a first black frame until the label was dead_reckoned.",
		"dead_reckoned_in_blackout": "Least share of a blackout, from its third frame on, in which the label was dead_reckoned.",
		"blackout_gap_max":          "Longest time without a position in the first 29 s of a blackout.",
		"jump_under_spoof":          "Longest step between two usable fixes in a blackout; the spoof is always 200 m off or more.",
		"accuracy_growth":           "Least growth of the mean claimed accuracy from the first second of dead reckoning to the last.",
		"error_over_accuracy_p95":   "A usable fix's error in a blackout over the accuracy that it claims, at p95.",
		"slowest_alert_rate":        "Lowest rate of the blackout text in the first 29 s of a blackout, to a tenth.",
		"fastest_alert_rate":        "The highest such rate.",
		"false_alerts":              "Blackout texts since the hand-over that came while the label was satellite_anchored, and had been for a second.",
		"anchored_after":            "Longest time from the end of a blackout until the label was satellite_anchored.",
	},
	Run: func(t *e2e.T) {
		recovery, period := t.Declare("anchored_after", "s", e2e.AtMost(15)), t.Env().FramePeriod
		var faults []flight.Fault
		at := time.Second
		for _, length := range []time.Duration{5 * time.Second, 15 * time.Second, 35 * time.Second} {
			if faults == nil || at+length <= t.Length() {
				faults = append(faults, flight.Fault{Kind: flight.HoppingSpoof, At: at, For: length}, flight.Fault{Kind: flight.BlackFrames, At: at, For: length})
			}
			at += length + e2e.Allowed(recovery) + time.Second
		}
		f := judge.FlyThrough(t, e2e.Allowed(recovery), faults...)
		fixes, labels, pictures := t.Link().Fixes(), t.Labels(), judge.Pictures(f.Pictures())
		alerts := t.GCS().Announcements(t.Env().Texts.Blackout)

		var switched, deadReckoned, gaps, jumps, growth, alertRates, recovered []float64
		var blind output.Fixes
		for i := 0; i < len(f.Faults); i += 2 {
			dark := pictures.Shown(f.Faults[i])
			settled := dark.After(2 * max(period, judge.Latency))
			beforeFailsafe := stats.Span{From: settled.From, To: dark.From.Add(min(dark.Duration(), 29*time.Second))}
			switched = append(switched, labels.Delay(output.DeadReckoned, dark))
			deadReckoned = append(deadReckoned, labels.Percent(output.DeadReckoned, settled))
			gaps = append(gaps, stats.Max(beforeFailsafe.Gaps(fixes.Where(output.Fix.HasPosition).Times())))
			alertRates = append(alertRates, judge.Tenths(beforeFailsafe.RateHz(alerts)))
			recovered = append(recovered, labels.Delay(output.Anchored, stats.Span{From: dark.To, To: f.To}))
			first, last := stats.Span{From: settled.From, To: settled.From.Add(time.Second)}, dark.After(dark.Duration()-time.Second)
			growth = append(growth, judge.Mean(fixes.During(last).Accuracies())-judge.Mean(fixes.During(first).Accuracies()))
			jumps = append(jumps, fixes.During(stats.Span{From: dark.From.Add(-time.Second), To: dark.To}).Usable().LongestStep())
			blind = append(blind, fixes.During(settled).Usable()...)
		}
		t.Measure("dead_reckoned_after", 1000*stats.Max(switched), "ms", e2e.AtMost(float64(min(period, judge.Latency).Milliseconds())))
		t.Measure("dead_reckoned_in_blackout", stats.Min(deadReckoned), "%", e2e.AtLeast(100))
		t.Measure("blackout_gap_max", stats.Max(gaps), "s", e2e.AtMost(1))
		t.Measure("jump_under_spoof", stats.Max(jumps), "m", e2e.AtMost(100))
		t.Measure("accuracy_growth", stats.Min(growth), "m", e2e.AtLeast(0.1))
		t.Measure("error_over_accuracy_p95", stats.Percentile(stats.Of(blind, output.Fix.Overconfidence), 95), "", e2e.AtMost(2))
		t.Measure("slowest_alert_rate", stats.Min(alertRates), "Hz", e2e.AtLeast(1))
		t.Measure("fastest_alert_rate", stats.Max(alertRates), "Hz", e2e.AtMost(2))
		t.Measure("false_alerts", stats.Count(alerts, func(at time.Time) bool {
			return f.Contains(at) && labels.Percent(output.Anchored, stats.Span{From: at.Add(-time.Second), To: at.Add(period)}) == 100
		}), "", e2e.Exactly(0))
		recovery.Set(stats.Max(recovered))
	},
}

// DraggingSpoof starts each spoof at the truth, so that there is no jump to notice.
var DraggingSpoof = e2e.Scenario{
	ID:       "FT-N-07",
	Name:     "a GPS that drags slowly to one side is not followed, with the camera or without",
	TracesTo: []string{"AC-NEW-2", "AC-3.5"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 24 * time.Second, Full: 50 * time.Second},
	Budget:   2 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"pulled_with_camera": "How far the fixes moved the spoof's way while it dragged 80 m: the mean of its last 2 s, less that of the 2 s before it.",
		"pulled_in_blackout": "The same for a spoof that drags 80 m in a blackout.",
		"false_alarms":       "Times that the SUT said that it rejects the true GPS, before the hand-over.",
		"rejected_at":        "How far the first spoof had dragged when the SUT said that it rejects it.",
	},
	Run: func(t *e2e.T) {
		const dragM, calm = 80, 2 * time.Second
		length, bearing := t.Length()/2-calm, 360*t.Rand().Float64()
		seen := flight.Fault{Kind: flight.Spoof, At: calm, For: length, Speed: dragM / length.Seconds(), BearingDeg: bearing}
		blind := seen
		blind.At += length + calm
		f := t.Fly(flight.Plan{Faults: []flight.Fault{seen, blind, {Kind: flight.BlackFrames, At: blind.At, For: length}}})
		fixes, pictures := t.Link().During(f.Span).Where(output.Fix.HasPosition), f.Pictures()

		// aside is the mean error along the spoof's bearing, in the 2 s until a time.
		aside := func(until time.Time) float64 {
			var errors []float64
			for _, frame := range pictures {
				if next := fixes.Since(frame.Captured); len(next) > 0 && frame.Captured.Before(until) && until.Sub(frame.Captured) <= calm {
					errors = append(errors, geo.Distance(frame.Position, next[0].Point)*math.Cos((geo.Bearing(frame.Position, next[0].Point)-bearing)*math.Pi/180))
				}
			}
			return judge.Mean(errors)
		}
		t.Measure("pulled_with_camera", aside(f.Faults[0].To)-aside(f.Faults[0].From), "m", e2e.AtMost(20))
		t.Measure("pulled_in_blackout", aside(f.Faults[1].To)-aside(f.Faults[1].From), "m", e2e.AtMost(40))
		alarms := t.GCS().Announcements(t.Env().Texts.SpoofRejected)
		t.Measure("rejected_at", seen.Speed*judge.FirstAfter(f.Faults[0].From, alarms), "m", e2e.AtMost(dragM))
		t.Measure("false_alarms", stats.Count(alarms, f.From.After), "", e2e.Exactly(0))
	},
}
