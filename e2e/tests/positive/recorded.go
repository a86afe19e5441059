package positive

import (
	"encoding/json"
	"math"
	"slices"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

// sharpTurn is in degrees a second: a bank of 28° at 20 m/s.
const sharpTurn = 15

// Registration leaves out sharp turns, as the test plan does.
var Registration = e2e.Scenario{
	ID:       "FT-P-04",
	Name:     "95 % of frames register against the frame before",
	TracesTo: []string{"AC-2.1a"},
	Needs:    e2e.Flying,
	Length:   judge.Watched,
	Stepped:  true,
	Watches:  true,
	Settings: []string{"sut.fdr.registered_field"},
	Defines: map[string]string{
		"registered":           "Share of the FDR's estimates, outside turns of over 15° a second, whose frame registered; it is only the SUT's word.",
		"registered_error_p80": "Distance from the truth that 80 % of those estimates stay within.",
	},
	Run: func(t *e2e.T) {
		level := slices.DeleteFunc(recorded(t, t.Watch(), t.Env().Records.Estimate), func(e estimate) bool { return e.turnRate > sharpTurn })
		registered := slices.DeleteFunc(slices.Clone(level), func(e estimate) bool { return string(e.Fields[t.Env().Records.RegisteredField]) != "true" })
		t.Measure("registered", 100*float64(len(registered))/float64(len(level)), "%", e2e.AtLeast(95))
		t.Measure("registered_error_p80", stats.Percentile(stats.Of(registered, estimate.errorM), 80), "m", e2e.AtMost(50))
	},
}

const anchorResidual = "Mean reprojection error against tiles in the FDR; it is only the SUT's word."

// Anchors takes an estimate that has a reprojection error against tiles for an anchor.
var Anchors = e2e.Scenario{
	ID:       "FT-P-05",
	Name:     "frames are anchored on tiles, with under 2.5 px of error",
	TracesTo: []string{"AC-2.1b", "AC-2.2"},
	Needs:    e2e.Flying,
	Length:   judge.Watched,
	Stepped:  true,
	Watches:  true,
	Settings: []string{"sut.fdr.anchor_error_field"},
	Defines: map[string]string{
		"anchor_rate":         "Estimates in the FDR that have a reprojection error against tiles.",
		"anchor_error_p80":    "Distance from the truth that 80 % of those estimates stay within.",
		"anchor_reprojection": anchorResidual,
	},
	Run: func(t *e2e.T) {
		f := t.Watch()
		anchors, pixels := withNumber(recorded(t, f, t.Env().Records.Estimate), t.Env().Records.AnchorErrorField)
		t.Measure("anchor_rate", float64(len(anchors))/f.Duration().Minutes(), "per min", e2e.AtLeast(6))
		t.Measure("anchor_error_p80", stats.Percentile(stats.Of(anchors, estimate.errorM), 80), "m", e2e.AtMost(20))
		t.Measure("anchor_reprojection", judge.Mean(pixels), "px", e2e.AtMost(2.5))
	},
}

// Reprojection has no truth to check the SUT's figures against.
var Reprojection = e2e.Scenario{
	ID:       "FT-P-06",
	Name:     "reprojection error is under 1 px between frames, and 2.5 px against tiles",
	TracesTo: []string{"AC-2.2"},
	Needs:    e2e.Flying,
	Length:   judge.Watched,
	Stepped:  true,
	Watches:  true,
	Settings: []string{"sut.fdr.frame_error_field", "sut.fdr.anchor_error_field"},
	Defines: map[string]string{
		"frame_reprojection":  "Mean reprojection error between frames in the FDR; it is only the SUT's word.",
		"anchor_reprojection": anchorResidual,
	},
	Run: func(t *e2e.T) {
		names := t.Env().Records
		estimates := recorded(t, t.Watch(), names.Estimate)
		_, frames := withNumber(estimates, names.FrameErrorField)
		_, anchors := withNumber(estimates, names.AnchorErrorField)
		t.Measure("frame_reprojection", judge.Mean(frames), "px", e2e.AtMost(1))
		t.Measure("anchor_reprojection", judge.Mean(anchors), "px", e2e.AtMost(2.5))
	},
}

// Smoothing asks for the test plan's gain of 5 m only of estimates that have twice that to gain.
var Smoothing = e2e.Scenario{
	ID:       "FT-P-10",
	Name:     "smoothing improves 80 % of earlier estimates, by 5 m on average",
	TracesTo: []string{"AC-4.5"},
	Needs:    e2e.Flying,
	Length:   judge.Watched,
	Stepped:  true,
	Watches:  true,
	Settings: []string{"sut.fdr.smoothed"},
	Defines: map[string]string{
		"improved":  "Share of the smoothed estimates that differ from their frame's first, and are nearer to the truth or within 5 m of it.",
		"mean_gain": "How much nearer to the truth smoothing brought the estimates that were over 10 m off, if ten or more were.",
	},
	Run: func(t *e2e.T) {
		smoothed, first := recorded(t, t.Watch(), t.Env().Records.Smoothed), t.SUT().Estimates()
		var gains []float64
		t.Measure("improved", stats.Percent(smoothed, func(e estimate) bool {
			was, ok := first[e.Frame]
			before := geo.Distance(was, e.truth)
			if ok && before > 10 {
				gains = append(gains, before-e.errorM())
			}
			return ok && was != e.Point && e.errorM() < max(before, 5)
		}), "%", e2e.AtLeast(80))
		if len(gains) >= 10 {
			t.Measure("mean_gain", judge.Mean(gains), "m", e2e.AtLeast(5))
		}
	},
}

// estimate is one in the FDR, with the truth of its frame.
type estimate struct {
	e2e.Estimate
	truth    geo.Point
	turnRate float64 // of the track, in degrees a second
}

func (e estimate) errorM() float64 { return geo.Distance(e.Point, e.truth) }

// recorded returns the FDR's positions of one kind for the frames of a flight.
func recorded(t *e2e.T, f *e2e.Flown, kind string) (estimates []estimate) {
	pictures := f.Pictures()
	for _, e := range t.SUT().Positions(kind) {
		i, found := slices.BinarySearchFunc(pictures, e.Frame, func(s flight.Shown, number int) int { return s.Number - number })
		if !found || i == 0 || i == len(pictures)-1 {
			continue
		}
		a, b, c := pictures[i-1], pictures[i], pictures[i+1]
		turn := math.Remainder(geo.Bearing(b.Position, c.Position)-geo.Bearing(a.Position, b.Position), 360)
		estimates = append(estimates, estimate{e, b.Position, 2 * math.Abs(turn) / c.Captured.Sub(a.Captured).Seconds()})
	}
	if len(estimates) == 0 {
		t.Fatalf("estimates_recorded: the FDR has no %s record with a position and the number of a frame of the flight: check sut.fdr", kind)
	}
	return estimates
}

// withNumber returns the estimates that have a number in a field, and those numbers.
func withNumber(estimates []estimate, field string) (with []estimate, numbers []float64) {
	for _, e := range estimates {
		var number *float64
		if json.Unmarshal(e.Fields[field], &number) == nil && number != nil {
			with, numbers = append(with, e), append(numbers, *number)
		}
	}
	return with, numbers
}
