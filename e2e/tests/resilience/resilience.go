// Package resilience holds the scenarios in which the SUT must recover.
package resilience

import (
	"math"
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

// DeadReckoning begins its blackout in a turn, so that flying straight on fails.
var DeadReckoning = e2e.Scenario{
	ID:       "NFT-RES-01",
	Name:     "in a blackout of 30 s, the estimate drifts by at most 50 m",
	TracesTo: []string{"AC-3.5", "AC-1.3"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 10 * time.Second, Full: 30 * time.Second},
	Budget:   3 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"drift":   "Distance of the worst position in the blackout from the true track.",
		"gap_max": "Longest time in the blackout without a position.",
	},
	Run: func(t *e2e.T) {
		length := min(t.Length(), failsafeAfter)
		f := t.Fly(flight.Plan{Length: length + 2*time.Second, Faults: []flight.Fault{{Kind: flight.BlackFrames, At: 2 * time.Second, For: length, InTurn: true}}})
		fixes := t.Link().During(f.Faults[0]).Where(output.Fix.HasPosition)
		t.Measure("drift", stats.Max(judge.TrackErrors(fixes)), "m", e2e.AtMost(50))
		t.Measure("gap_max", stats.Max(f.Faults[0].Gaps(fixes.Times())), "s", e2e.AtMost(1))
	},
}

// Restart cuts the SUT's power after four fifths of the flight. The flight controller
// then tells it the pose, as one that had coasted on its IMU would, until it sees
// again. In LOOP-04 a real estimator does that.
var Restart = e2e.Scenario{
	ID:       "NFT-RES-02",
	Name:     "after a restart in flight, the SUT is back within 30 s and 100 m",
	TracesTo: []string{"AC-5.3"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 5 * time.Second, Full: 150 * time.Second},
	Budget:   3 * time.Minute,
	Defines: map[string]string{
		"recovery_time":       "Time from the power cut until the next usable fix.",
		"error_after_restart": "Distance from the true track of the worst usable fix once the SUT is on its own again.",
	},
	Run: func(t *e2e.T) {
		const leadIn = 4 * time.Second // the most that Replay flies of the time before a slice
		after := max(t.Length()/5, 3*time.Second).Truncate(time.Second)
		before := max(t.Length()-after, time.Second).Truncate(time.Second)
		whole := t.FlightOf(before + leadIn + after)
		if len(whole.Seams) > 0 {
			t.Abortf("the recorded flight lasts %v and the scenario needs %v in one piece: give a shorter --duration", whole.Seams[0], whole.Length)
		}
		t.Replay(whole.Cut(before))

		t.SUT().Kill()
		back, killed := t.Declare("recovery_time", "s", e2e.AtMost(30)), t.Now()
		t.SUT().Launch()
		resumed := t.Replay(whole.Slice(before+leadIn, whole.Length))
		back.Set(judge.FirstAfter(killed, t.Link().Fixes().Usable().Times()))
		t.Measure("error_after_restart", stats.Max(judge.TrackErrors(resumed.Fixes())), "m", e2e.AtMost(100))
	},
}

const runLength = 5 * time.Second

// Covariance makes a run for each 5 s of its length. Each has a newly started
// SUT, and a part of the flight and a blackout that come from the seed.
var Covariance = e2e.Scenario{
	ID:       "NFT-RES-03",
	Name:     "over 100 seeded runs, 95 % of the errors are within 1.96 times the claimed accuracy",
	TracesTo: []string{"AC-NEW-4"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 2 * runLength, Full: 100 * runLength},
	Budget:   15 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"within_accuracy": "Share of all runs' usable fixes that are within 1.96 times their claimed accuracy of the true track; a shortened run adds two standard errors.",
	},
	Run: func(t *e2e.T) {
		whole := t.FlightOf(90 * time.Second)
		if len(whole.Seams) > 0 {
			whole = whole.Cut(whole.Seams[0])
		}
		if whole.Length < runLength {
			t.Abortf("the recorded flight lasts %v, and a run needs %v", whole.Length, runLength)
		}
		var fixes output.Fixes
		for run := range max(t.Length()/runLength, 1) {
			if run > 0 {
				t.SUT().Kill()
				t.SUT().Start()
			}
			start := time.Duration(t.Rand().Int64N(int64(whole.Length-runLength) + 1)).Truncate(time.Second)
			part, _, err := whole.Slice(start, start+runLength).WithBlackout(flight.Blackout{
				Start: time.Duration(t.Rand().Int64N(int64(time.Second))), Length: time.Second + time.Duration(t.Rand().Int64N(int64(2*time.Second))),
			})
			t.Must(err)
			fixes = append(fixes, t.Replay(part).Fixes()...)
		}
		share := stats.Percent(fixes, func(f output.Fix) bool { return f.Overconfidence() <= 1.96 })
		if t.Shortened() { // at one independent error a second, a few runs cannot tell 95 % from 85 %
			share = min(share+200*math.Sqrt(0.95*0.05/t.Length().Seconds()), 100)
		}
		t.Measure("within_accuracy", share, "%", e2e.AtLeast(95))
	},
}

// The steps of the test plan's ladder.
const (
	degradeM      = 100
	failsafeAfter = 30 * time.Second
	noAccuracy    = 999
)

// Ladder is as long when quick, since it waits for a timeout.
var Ladder = e2e.Scenario{
	ID:       "NFT-RES-04",
	Name:     "a long blackout degrades the fix to 2D past 100 m, and to none after 30 s",
	TracesTo: []string{"AC-NEW-8"},
	Needs:    e2e.Flying,
	Budget:   4 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"degraded_after":       "Time from the first fix that claims over 100 m until the last 3D fix of the blackout.",
		"failsafe_after":       "Time from the first black frame until fixes claim 999 m and are no longer 3D, for good.",
		"failsafe_alert_after": "Time from the first black frame until the failsafe text.",
		"recovered_after":      "Time from the end of the blackout until a usable fix that is called anchored.",
	},
	Run: func(t *e2e.T) {
		recovered := t.Declare("recovered_after", "s", e2e.AtMost(15))
		const length = 35 * time.Second
		f := judge.FlyThrough(t, e2e.Allowed(recovered),
			flight.Fault{Kind: flight.HoppingSpoof, At: time.Second, For: length}, flight.Fault{Kind: flight.BlackFrames, At: time.Second, For: length})
		dark := judge.Pictures(f.Pictures()).Shown(f.Faults[1])
		fixes := t.Link().During(dark)

		// MSP's field ends at 65 m. What is past that shows as infinite: it may be under 100 m, or 999.
		if over := fixes.Where(func(f output.Fix) bool { return f.AccuracyM > degradeM && !math.IsInf(f.AccuracyM, 1) }); len(over) > 0 {
			still3D := append(over[:1:1], fixes.Since(over[0].At).Where(func(f output.Fix) bool { return f.Type >= 3 })...)
			t.Measure("degraded_after", still3D[len(still3D)-1].At.Sub(over[0].At).Seconds(), "s", e2e.AtMost(0.5))
		}
		gaveUp := len(fixes)
		for gaveUp > 0 && fixes[gaveUp-1].Type < 3 && fixes[gaveUp-1].AccuracyM >= noAccuracy {
			gaveUp--
		}
		seconds, inTime := judge.FirstAfter(dark.From, fixes[gaveUp:].Times()), e2e.AtMost(failsafeAfter.Seconds()+0.5)
		t.Measure("failsafe_after", seconds, "s", inTime)
		alerted := judge.FirstAfter(dark.From, t.GCS().Announcements(t.Env().Texts.Failsafe))
		if t.Measure("failsafe_alert_after", alerted, "s", inTime) {
			t.Check("failsafe_alert_true", alerted > min(seconds, failsafeAfter.Seconds())-2,
				"the SUT announced its failsafe after %.1f s, and went on giving positions", alerted)
		}
		worst := stats.Max(fixes[:gaveUp].Accuracies())
		t.Check("failsafe_in_order", seconds > failsafeAfter.Seconds()-1 || worst > degradeM || slices.ContainsFunc(fixes, func(f output.Fix) bool { return f.Type == 2 }),
			"the SUT gave up its position after %.1f s, with no 2D fix first and no claim worse than %.0f m", seconds, worst)
		recovered.Set(judge.FirstAfter(dark.To, f.Fixes().Where(judge.Anchored).Times()))
	},
}
