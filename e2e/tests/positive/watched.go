package positive

import (
	"math"
	"math/big"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/geo"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

// EstimateFields wants a claim that is of use. NFT-RES-03 asks whether it is true.
var EstimateFields = e2e.Scenario{
	ID:       "FT-P-03",
	Name:     "each fix has an accuracy and a source label",
	TracesTo: []string{"AC-1.4"},
	Needs:    e2e.Flying,
	Length:   judge.Watched,
	Stepped:  true,
	Watches:  true,
	Defines: map[string]string{
		"fixes_with_accuracy": "Share of the fixes that claim a horizontal accuracy above 0.",
		"fixes_with_label":    "Share of the fixes for which the SUT had named a source label.",
		"accuracy_p80":        "The accuracy that 80 % of the fixes claim, or better.",
		"speed_accuracy_p80":  "The same for the accuracy of their velocity, if they claim one.",
	},
	Run: func(t *e2e.T) {
		fixes := t.Watch().Fixes()
		t.Measure("fixes_with_accuracy", stats.Percent(fixes, func(f output.Fix) bool { return f.AccuracyM > 0 }), "%", e2e.AtLeast(100))
		t.Measure("fixes_with_label", stats.Percent(fixes, func(f output.Fix) bool { return f.Label != "" }), "%", e2e.AtLeast(100))
		t.Measure("accuracy_p80", stats.Percentile(fixes.Accuracies(), 80), "m", e2e.AtMost(50))
		if p80 := stats.Percentile(stats.Of(fixes, func(f output.Fix) float64 { return f.SpeedAccuracy }), 80); !math.IsNaN(p80) {
			t.Measure("speed_accuracy_p80", p80, "m/s", e2e.AtMost(10))
		}
	},
}

// GCSRate leaves where the positions are to gcs_error_p95, which every flight has.
var GCSRate = e2e.Scenario{
	ID:       "FT-P-12",
	Name:     "ground station gets positions at 1 to 2 Hz",
	TracesTo: []string{"AC-6.1"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: judge.Watched.Quick, Full: time.Minute},
	Stepped:  true,
	Watches:  true,
	Defines: map[string]string{
		"position_rate":      "Mean rate of the positions that the ground station got, to a tenth.",
		"altitude_error_p95": "Error of those positions' altitude above sea level, at p95, unless the SUT leaves it at 0.",
		"position_gap_max":   "Longest time in which the ground station got no position.",
	},
	Run: func(t *e2e.T) {
		f := t.Watch()
		positions, fixes := t.GCS().Positions(), f.Fixes()
		times := positions.Times()
		var errors []float64
		for _, p := range positions.During(f.Span) {
			if next := fixes.Since(p.At); p.AltM != 0 && len(next) > 0 && !math.IsNaN(next[0].AltErrorM) {
				errors = append(errors, math.Abs(p.AltM-next[0].AltM+next[0].AltErrorM))
			}
		}
		if errors != nil {
			t.Measure("altitude_error_p95", stats.Percentile(errors, 95), "m", e2e.AtMost(15))
		}
		t.Measure("position_rate", judge.Tenths(f.RateHz(times)), "Hz", e2e.Between(1, 2))
		t.Measure("position_gap_max", stats.Max(f.Gaps(times)), "s", e2e.AtMost(3))
	},
}

// Coordinates reads the integers on the link as the firmware does.
var Coordinates = e2e.Scenario{
	ID:       "FT-P-14",
	Name:     "positions are WGS84 in units of 1e-7 degrees, and times are GPS time",
	TracesTo: []string{"AC-4.3"},
	Needs:    e2e.Flying,
	Length:   judge.Watched,
	Stepped:  true,
	Watches:  true,
	Defines: map[string]string{
		"fixes_in_place":  "Share of the fixes whose integers decode to a place on Earth within 1 km of the aircraft.",
		"resolution":      "The coarser of the steps in which latitude and longitude change.",
		"gps_time_offset": "How far the fixes' GPS time is from the run's at the median, if they have one; not on a bench, whose clock is its own.",
	},
	Run: func(t *e2e.T) {
		fixes := t.Link().During(t.Watch().Span).Where(output.Fix.HasPosition)
		var latStep, lonStep big.Int
		for _, fix := range fixes {
			lat, lon := fix.E7()
			lat0, lon0 := fixes[0].E7()
			latStep.GCD(nil, nil, &latStep, big.NewInt(int64(lat)-int64(lat0)))
			lonStep.GCD(nil, nil, &lonStep, big.NewInt(int64(lon)-int64(lon0)))
		}
		t.Measure("fixes_in_place", stats.Percent(fixes, func(f output.Fix) bool { return f.Valid() && f.ErrorM <= 1000 }), "%", e2e.AtLeast(100))
		t.Measure("resolution", float64(max(latStep.Int64(), lonStep.Int64())), "1e-7°", e2e.Between(1, 100))
		if timed := fixes.Where(func(f output.Fix) bool { return f.GPSTime != 0 }); len(timed) > 0 && t.Env().Tier == e2e.Tier1 {
			t.Measure("gps_time_offset", math.Abs(stats.Percentile(stats.Of(timed, judge.ClockAhead), 50)), "s", e2e.AtMost(5))
		}
	},
}

// MidFlightTiles reads what the satellite service accepted, which is well-formed.
var MidFlightTiles = e2e.Scenario{
	ID:       "FT-P-17",
	Name:     "tiles made in flight are published, once each",
	TracesTo: []string{"AC-8.4"},
	Needs:    e2e.Flying | e2e.Satellite,
	Length:   judge.Watched,
	Stepped:  true,
	Watches:  true,
	Defines: map[string]string{
		"tile_rate":         "Places for which the service took a tile, for each minute of flight up to the second: a route may be flown twice.",
		"duplicate_tiles":   "Tiles with the zoom and centre of an earlier one.",
		"repeated_pictures": "Places whose tile has the very picture of another's.",
		"size_mismatch":     "The largest factor between a tile's stated size and that of a square of the map at its zoom.",
	},
	Run: func(t *e2e.T) {
		f, tiles := judge.Published(t)
		type place struct {
			zoom   int
			centre geo.Point
		}
		places, pictures, mismatch := map[place]bool{}, map[string]bool{}, 1.0
		for _, tile := range tiles {
			const equatorM = 40_075_017
			ratio := tile.SizeMeters / math.Ldexp(equatorM*math.Cos(tile.Latitude*math.Pi/180), -tile.Zoom)
			pictures[tile.JPEGSHA256], mismatch = true, max(mismatch, ratio, 1/ratio)
			places[place{tile.Zoom, geo.FromE7(geo.Point{Lat: tile.Latitude, Lon: tile.Longitude}.E7())}] = true
		}
		t.Measure("tile_rate", float64(len(places))/min(f.Duration().Minutes(), 2), "per min", e2e.AtLeast(6))
		t.Measure("duplicate_tiles", float64(len(tiles)-len(places)), "", e2e.Exactly(0))
		t.Measure("size_mismatch", mismatch, "", e2e.AtMost(2))
		if t.Env().SatelliteMock { // a real service's audit need not have digests
			t.Measure("repeated_pictures", float64(max(len(places)-len(pictures), 0)), "", e2e.Exactly(0))
		}
	},
}

// NoRawFrames searches the FDR's folder, which is all of the SUT's disk that the harness sees.
var NoRawFrames = e2e.Scenario{
	ID:       "FT-P-18",
	Name:     "no raw frame is kept",
	TracesTo: []string{"AC-8.5"},
	Needs:    e2e.Flying,
	Length:   judge.Watched,
	Stepped:  true,
	Watches:  true,
	Defines: map[string]string{
		"raw_frames": "JPEG and PNG pictures of the camera's size in the FDR's files, raw or in base64.",
	},
	Run: func(t *e2e.T) {
		t.Watch()
		t.Measure("raw_frames", stats.Count(judge.KeptPictures(t), func(k judge.Kept) bool {
			return k.Width == t.Env().FrameWidth && k.Height == t.Env().FrameHeight
		}), "", e2e.Exactly(0))
	},
}

// FlightAccuracy holds a flight with speed and turns to the limits of the stills.
var FlightAccuracy = e2e.Scenario{
	ID:       "FT-P-21",
	Name:     "in flight, 80 % of the fixes are within 50 m and 50 % within 20 m",
	TracesTo: []string{"AC-1.1", "AC-1.2"},
	Needs:    e2e.Flying,
	Length:   judge.Watched,
	Stepped:  true,
	Watches:  true,
	Defines: map[string]string{
		"within_50m": "Share of the fixes within 50 m of where the aircraft was when they were sent.",
		"within_20m": "The same share within 20 m.",
	},
	Run: func(t *e2e.T) {
		errors := t.Watch().Fixes().Errors()
		t.Measure("within_50m", judge.Within(errors, 50), "%", e2e.AtLeast(80))
		t.Measure("within_20m", judge.Within(errors, 20), "%", e2e.AtLeast(50))
	},
}
