package positive

import (
	"context"
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/fc"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

// ArduPilotTakesPosition does more than read EK3_SRC1_POSXY, which is 3 even
// when ArduPilot ignores the SUT.
var ArduPilotTakesPosition = e2e.Scenario{
	ID:       "FT-P-09-AP",
	Name:     "ArduPilot navigates by the SUT's signed GPS_INPUT",
	TracesTo: []string{"AC-4.3"},
	Needs:    e2e.Flying,
	Adapter:  e2e.ArduPilot,
	Length:   e2e.Length{Quick: 12 * time.Second, Full: time.Minute}, // the EKF needs that long
	Budget:   2 * time.Minute,
	Defines: judge.Join(uptakeDefines, map[string]string{
		"signed_after":   "Time from the SUT's first frame until its first with the passkey's signature, unless signing is declared off.",
		"ek3_src1_posxy": "The parameter that makes GPS the estimator's source of position.",
	}),
	Run: func(t *e2e.T) {
		uptake := t.Declare("uptake_after", "s", e2e.AtMost(20))
		hover := standStill(t, uptake)
		if !t.Env().Unsigned {
			t.Measure("signed_after", signedAfter(t), "s", e2e.AtMost(5))
		}
		source, err := t.ArduPilot().Param(t.Context(), "EK3_SRC1_POSXY")
		t.Must(err)
		t.Measure("ek3_src1_posxy", float64(source), "", e2e.Exactly(3))
		watchUptake(t, hover, uptake)
	},
}

// INavTakesPosition does more than read MSP_RAW_GPS, which echoes the SUT even
// when iNav's GPS is switched off.
var INavTakesPosition = e2e.Scenario{
	ID:       "FT-P-09-iNav",
	Name:     "iNav holds the SUT's MSP2_SENSOR_GPS as its fix",
	TracesTo: []string{"AC-4.3"},
	Needs:    e2e.Flying,
	Adapter:  e2e.INav,
	Length:   e2e.Length{Quick: 3 * time.Second, Full: time.Minute},
	Budget:   2 * time.Minute,
	Defines:  judge.Join(uptakeDefines, map[string]string{"lowest_fix_type": "The lowest fix type that the SUT sent."}),
	Run: func(t *e2e.T) {
		uptake := t.Declare("uptake_after", "s", e2e.AtMost(10))
		hover := standStill(t, uptake)
		watchUptake(t, hover, uptake)

		gps, err := t.INav().GPS(t.Context())
		t.Must(err)
		sent := t.Link().Fixes().Since(hover.From)
		t.Measure("lowest_fix_type", stats.Min(stats.Of(sent, func(f output.Fix) float64 { return float64(f.Type) })), "", e2e.AtLeast(3))
		t.Check("satellites_match", slices.ContainsFunc(sent, func(f output.Fix) bool { return f.Satellites == int(gps.Satellites) }),
			"iNav shows %d satellites, which the SUT never sent", gps.Satellites)
	},
}

var uptakeDefines = map[string]string{
	"uptake_after": "Time until the controller shows the SUT's position at the highest level that it can show.",
	"gps_healthy":  "Share of the looks at the controller, from its first fix on, in which its GPS held a recent position of the SUT's.",
	"fix_rate":     "Mean rate of the usable fixes.",
}

// standStill shows the SUT one place for as long as watchUptake can last. The
// simulated aircraft does not move, so it would take a flight for a glitch.
func standStill(t *e2e.T, uptake *e2e.Measurement) *e2e.Playback {
	f := t.FlightOf(time.Second)
	t.Prime(f)
	return t.Play(e2e.Hover(f.ColdBoot(), f.Frames[0], t.Length()+e2e.Allowed(uptake)+10*time.Second))
}

// signedAfter is the time from the SUT's first frame to its first signed one.
func signedAfter(t *e2e.T) float64 {
	var first time.Time
	for _, record := range t.Link().Records() {
		frame, ok := output.MAVLinkIn(record)
		if ok && first.IsZero() {
			first = record.Time
		}
		if ok && frame.SignedWith(t.Env().Passkey) {
			return record.Time.Sub(first).Seconds()
		}
	}
	return e2e.Never
}

// watchUptake asks the controller, again and again, how far the SUT's latest
// positions have got. They must reach the highest level, and be there at the end.
func watchUptake(t *e2e.T, hover *e2e.Playback, uptake *e2e.Measurement) {
	var verdicts []fc.Verdict
	want, after := t.FC().Highest(), e2e.Never
	for {
		t.Sleep(100 * time.Millisecond)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		verdict, err := t.FC().Took(ctx, t.Link().Recent(2*time.Second).Points()...)
		cancel()
		t.Must(err)
		verdicts = append(verdicts, verdict)

		elapsed := t.Now().Sub(hover.From)
		if verdict.Uptake == want {
			after = min(after, elapsed.Seconds())
		}
		if verdict.Uptake == want && elapsed >= t.Length() && len(verdicts) >= 5 ||
			after == e2e.Never && elapsed > e2e.Allowed(uptake) || elapsed > t.Length()+e2e.Allowed(uptake) {
			break
		}
	}
	watched := stats.Span{From: hover.From, To: t.Now()}
	last := verdicts[len(verdicts)-1]
	uptake.Set(after)
	t.Check("uptake", last.Uptake == want, "%v; want %v", last, want)
	t.Logf("%v", last)

	received := func(v fc.Verdict) bool { return v.Uptake >= fc.Received }
	t.Measure("gps_healthy", stats.Percent(verdicts[max(slices.IndexFunc(verdicts, received), 0):], received), "%", e2e.AtLeast(80))
	t.Measure("fix_rate", watched.RateHz(t.Link().Fixes().Usable().Times()), "Hz", e2e.AtLeast(4.5))
}
