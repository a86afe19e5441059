package output

import (
	"math"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"tierloop/e2e/geo"
	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/e2e/stats"
)

func at(second int) time.Time { return time.Unix(1e9+int64(second), 0) }

func span(from, to int) stats.Span { return stats.Span{From: at(from), To: at(to)} }

func from(source mavlink.Address, second int, m mavlink.Message) link.Record {
	return link.Record{Time: at(second), Bytes: (&mavlink.Encoder{Source: source}).Encode(m)}
}

func TestOnlyTheSUTsFixesCount(t *testing.T) {
	input := &apm.MessageGpsInput{Lat: 500000000, Lon: 360000000, FixType: 3, SatellitesVisible: 9, HorizAccuracy: 2.5}
	unsure := *input
	unsure.IgnoreFlags, unsure.FixType = apm.GPS_INPUT_IGNORE_FLAG_HORIZONTAL_ACCURACY, 1
	sensor := msp.SensorGPS{Lat: 500000000, Lon: 360000000, FixType: 2, Satellites: 7, HorizontalAccuracy: 1500}
	saturated := sensor
	saturated.HorizontalAccuracy = math.MaxUint16
	own := from(mavlink.Companion, 0, input).Bytes

	var got Fixes
	for _, record := range []link.Record{
		from(mavlink.Companion, 1, input),
		from(mavlink.Companion, 2, &unsure),
		{Time: at(3), Bytes: msp.Encode(msp.Request, sensor)},
		{Time: at(4), Bytes: msp.Encode(msp.Request, saturated), Origin: link.Dropped},

		from(mavlink.Autopilot, 5, input),
		{Bytes: own, Origin: link.Injected},
		{Bytes: own, Direction: link.ToSUT},
		{Bytes: own[:20], Noise: true},
		{Bytes: msp.Encode(msp.Request, sensor), Origin: link.Injected},
		{Bytes: msp.Frame{Kind: msp.Request, Command: msp.CmdSensorGPS, Payload: msp.Marshal(sensor)[:30]}.Bytes()},
	} {
		if fix, ok := FixIn(record); ok {
			got = append(got, fix)
		}
	}
	p := geo.Point{Lat: 50, Lon: 36}
	fix := func(second, kind, satellites int, accuracy float64, delivered bool) Fix {
		return Fix{At: at(second), Point: p, Type: kind, Satellites: satellites, AccuracyM: accuracy, Delivered: delivered}
	}
	want := Fixes{fix(1, 3, 9, 2.5, true), fix(2, 1, 9, math.NaN(), true), fix(3, 2, 7, 1.5, true), fix(4, 2, 7, math.Inf(1), false)}
	if diff := cmp.Diff(want, got, cmpopts.EquateNaNs(), cmpopts.IgnoreFields(Fix{}, "Judged", "YawDeg")); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]time.Time{at(1)}, got.Usable().Times()); diff != "" {
		t.Errorf("only a 3D fix is usable (-want +got):\n%s", diff)
	}
	if held, ok := got.Held(at(9)); !ok || !held.At.Equal(at(3)) {
		t.Errorf("held %v, %v: want the last that was delivered", held, ok)
	}
	if _, ok := got.Held(at(1)); ok || !math.IsNaN(got[:1].LongestStep()) {
		t.Error("something came of too few fixes")
	}
}

func TestPositionsAreTheSUTsOwn(t *testing.T) {
	_, raw, own := PositionIn(from(mavlink.Companion, 1, &apm.MessageGpsRawInt{}))
	_, _, autopilots := PositionIn(from(mavlink.Autopilot, 2, &apm.MessageGlobalPositionInt{}))
	if !raw || !own || autopilots {
		t.Errorf("raw %v, the SUT's %v, the autopilot's %v", raw, own, autopilots)
	}
}

func TestLabels(t *testing.T) {
	text := func(second int, text string) link.Record {
		return from(mavlink.Companion, second, &apm.MessageStatustext{Text: text})
	}
	records := []link.Record{
		text(2, "src=satellite_anchored"), text(3, "hello"), text(4, "satellite_anchored -> dead_reckoned"),
		text(5, "src=dead_reckoned"), text(8, "src=satellite_anchored"),
	}
	var labels Labels
	for _, record := range records {
		said, _ := TextIn(record)
		if label, ok := said.Label(nil); ok {
			labels = append(labels, label)
		}
	}
	own, _ := Text{Text: "mode MAP"}.Label(map[Label]string{Anchored: "MAP"})
	for name, c := range map[string][2]any{
		"before the first":  {labels.At(at(1)), Label("")},
		"at a change":       {labels.At(at(4)), DeadReckoned},
		"share":             {labels.Percent(Anchored, span(0, 10)), 40.0},
		"all":               {labels.Percent(DeadReckoned, span(4, 8)), 100.0},
		"none":              {labels.Percent(Anchored, span(4, 8)), 0.0},
		"no time":           {math.IsNaN(labels.Percent(Anchored, span(9, 9))), true},
		"delay":             {labels.Delay(Anchored, span(5, 10)), 3.0},
		"already":           {labels.Delay(Anchored, span(3, 10)), 0.0},
		"never":             {labels.Delay(Anchored, span(5, 8)), math.Inf(1)},
		"since":             {labels.Since(at(3)).At(at(3)), Label("")},
		"a team's own name": {own.Label, Anchored},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
}

func TestAllAndNoneAreExact(t *testing.T) {
	labels := Labels{{at(0), Anchored}, {at(1), Anchored}}
	for d := 2 * time.Second; d < 3*time.Second; d += 999_983 {
		in := stats.Span{From: at(0), To: at(0).Add(d)}
		if all, none := labels.Percent(Anchored, in), labels.Percent(DeadReckoned, in); all != 100 || none != 0 {
			t.Fatalf("over %v: %v %% and %v %%", d, all, none)
		}
	}
}

func TestALabelInsideAnothersNameDoesNotCount(t *testing.T) {
	for _, longer := range []string{"UNANCHORED", "ANCHORED_LOST", "NOT_ANCHORED_NOW"} {
		spelled := map[Label]string{Anchored: "ANCHORED", Propagated: longer}
		for text, want := range map[string]Label{longer: Propagated, "ANCHORED -> " + longer: Propagated, longer + " -> ANCHORED": Anchored} {
			if got, _ := (Text{Text: text}).Label(spelled); got.Label != want {
				t.Errorf("%q names %s, want %s", text, got.Label, want)
			}
		}
	}
}
