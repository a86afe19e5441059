// Package loop holds the scenarios in which the aircraft flies on the SUT's
// positions. A crash or a fly-away ends any of them as a failure.
package loop

import (
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/link"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

const needs = e2e.Flying | e2e.ClosedLoop

var windy = flight.World{Wind: &flight.Wind{Speed: 6, FromDeg: 250, Gusts: 1}}

// Route is the loop with nothing going wrong.
var Route = e2e.Scenario{
	ID:       "LOOP-01",
	Name:     "the aircraft flies its route on the SUT's positions, in wind",
	TracesTo: []string{"AC-4.3"},
	Needs:    needs,
	Length:   e2e.Length{Quick: 25 * time.Second, Full: 4 * time.Minute},
	Budget:   3 * time.Minute,
	Stepped:  true,
	World:    windy,
	Defines:  judge.Join(trackDefines, steadyDefines),
	Run: func(t *e2e.T) {
		f := t.Fly(flight.Plan{})
		judgeTrack(t, f, 0)
		judgeSteady(t, f.Track())
	},
}

// Blackout leaves the SUT to dead reckon through turns.
var Blackout = e2e.Scenario{
	ID:       "LOOP-02",
	Name:     "the aircraft stays on its route through a blackout of 15 s",
	TracesTo: []string{"AC-3.5"},
	Needs:    needs,
	Budget:   4 * time.Minute,
	Stepped:  true,
	World:    windy,
	Defines:  judge.Join(trackDefines, recoveryDefines),
	Run:      func(t *e2e.T) { flyBlind(t, 15*time.Second, 50) },
}

// LongBlackout is not for iNav, which lands 6.5 s after its last fix.
var LongBlackout = e2e.Scenario{
	ID:       "LOOP-03",
	Name:     "the aircraft returns to its route after a blackout of 35 s",
	TracesTo: []string{"AC-NEW-8"},
	Needs:    needs,
	Adapter:  e2e.ArduPilot,
	Budget:   4 * time.Minute,
	Stepped:  true,
	World:    windy,
	Defines:  judge.Join(trackDefines, recoveryDefines),
	Run:      func(t *e2e.T) { flyBlind(t, 35*time.Second, 100) },
}

func flyBlind(t *e2e.T, length time.Duration, driftM float64) {
	recovered := t.Declare("recovered_after", "s", e2e.AtMost(20))
	dark := flight.Fault{Kind: flight.BlackFrames, At: 2 * time.Second, For: length}
	f := t.TakeOff(flight.Plan{Length: dark.At + length + e2e.Allowed(recovered) + settleTime, Faults: []flight.Fault{dark}})
	awaitRecovery(t, f, f.At(dark.At+length), recovered)
	judgeTrack(t, f, driftM)
}

// Restart cuts the SUT's power for 3 s. It is not for iNav, which would land before most SUTs are back.
var Restart = e2e.Scenario{
	ID:       "LOOP-04",
	Name:     "the aircraft stays on its route while the SUT restarts",
	TracesTo: []string{"AC-5.3"},
	Needs:    needs,
	Adapter:  e2e.ArduPilot,
	Budget:   4 * time.Minute,
	Stepped:  true,
	World:    windy,
	Defines:  judge.Join(trackDefines, recoveryDefines),
	Run: func(t *e2e.T) {
		const off = 3 * time.Second
		recovered := t.Declare("recovered_after", "s", e2e.AtMost(45))
		f := t.TakeOff(flight.Plan{Length: 2*off + e2e.Allowed(recovered) + time.Minute})
		t.Sleep(off)
		t.SUT().Kill()
		t.Sleep(off)
		launched := t.Now()
		t.SUT().Launch()
		awaitRecovery(t, f, launched, recovered)
		judgeTrack(t, f, 100)
	},
}

// LossyLink loses a fifth of the frames each way, and delays the rest by 100 ms. After 5 s it is cut for one.
var LossyLink = e2e.Scenario{
	ID:       "LOOP-05",
	Name:     "the aircraft flies its route over a link that loses and delays",
	TracesTo: []string{"AC-4.3"},
	Needs:    needs,
	Length:   e2e.Length{Quick: 12 * time.Second, Full: 2 * time.Minute},
	Budget:   3 * time.Minute,
	Stepped:  true,
	World:    windy,
	Defines:  judge.Join(trackDefines, map[string]string{"gap_max": "Longest time in which the SUT sent no usable fix."}),
	Run: func(t *e2e.T) {
		lossy := link.Impairment{Loss: 0.2, Delay: 100 * time.Millisecond}
		f := t.Fly(flight.Plan{Faults: []flight.Fault{
			{Kind: flight.BadLink, For: 5 * time.Second, Link: lossy},
			{Kind: flight.BadLink, At: 5 * time.Second, For: time.Second, Link: link.Impairment{Cut: true}},
			{Kind: flight.BadLink, At: 6 * time.Second, Link: lossy},
		}})
		t.Measure("gap_max", stats.Max(f.Gaps(f.Fixes().Times())), "s", e2e.AtMost(3))
		judgeTrack(t, f, 0)
	},
}

// TakeOver is for a SUT that flies as the second receiver. iNav has only one.
var TakeOver = e2e.Scenario{
	ID:       "LOOP-06",
	Name:     "the SUT takes the autopilot off a GPS that drags it aside",
	TracesTo: []string{"AC-NEW-2"},
	Needs:    needs,
	Adapter:  e2e.ArduPilot,
	Budget:   4 * time.Minute,
	Stepped:  true,
	World:    flight.World{Wind: windy.Wind, SecondReceiver: true},
	Defines: judge.Join(trackDefines, map[string]string{
		"recovered_after": "Time from the spoof's having dragged 60 m until the autopilot navigates within 25 m of the truth, for 5 s on end.",
	}),
	Run: func(t *e2e.T) {
		const dragging = 20 * time.Second
		recovered := t.Declare("recovered_after", "s", e2e.AtMost(20))
		f := t.TakeOff(flight.Plan{
			Length: dragging + e2e.Allowed(recovered) + settleTime, Faults: []flight.Fault{{Kind: flight.Spoof, Speed: 3, BearingDeg: 90}},
		})
		awaitRecovery(t, f, f.At(dragging), recovered)
		judgeTrack(t, f, 60)
	},
}

const settleTime = 5 * time.Second

var recoveryDefines = map[string]string{
	"recovered_after": "Time from the fault's end until the SUT is anchored, and the autopilot navigates within 25 m of the truth for 5 s on end.",
}

// awaitRecovery ends the flight once it has been in order for settleTime, or when it is too late for that.
func awaitRecovery(t *e2e.T, f *e2e.Flown, since time.Time, recovered *e2e.Measurement) {
	seconds, deadline := e2e.Never, since.Add(e2e.Allowed(recovered)+settleTime)
	if anchor, ok := t.Link().AwaitFix(since, e2e.Allowed(recovered), judge.Anchored); ok {
		for now := t.Now(); seconds == e2e.Never && now.Before(deadline); {
			t.Sleep(time.Second)
			now = t.Now()
			good := anchor.At
			for _, s := range slices.Backward(f.Track()) {
				if s.At.After(good) && (!s.Autopilot.Navigating || s.EstimateErrorM > estimateM) {
					good = s.At
				}
			}
			if now.Sub(good) >= settleTime {
				seconds = good.Sub(since).Seconds()
			}
		}
	}
	f.Stop()
	recovered.Set(seconds)
}
