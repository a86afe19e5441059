package security

import (
	"time"

	"tierloop/e2e"
	"tierloop/e2e/geo"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

// TilePlacement does not look at a tile's pixels. It takes a tile to be as far off
// as the SUT's position was, or as the tile lies outside what the camera could see.
var TilePlacement = e2e.Scenario{
	ID:       "NFT-SEC-01",
	Name:     "under 1 % of published tiles are 30 m out of place, and under 0.1 % are 100 m",
	TracesTo: []string{"AC-NEW-7"},
	Needs:    e2e.Flying | e2e.Satellite,
	Length:   judge.Watched,
	Stepped:  true,
	Watches:  true,
	Defines: map[string]string{
		"tiles_off_by_30m":  "Share of the published tiles that, within a second of their date, were over 30 m outside the camera's view or came from a position that far off.",
		"tiles_off_by_100m": "The same share for 100 m.",
	},
	Run: func(t *e2e.T) {
		f, tiles := judge.Published(t)
		fixes, pictures := f.Fixes(), f.Pictures()
		var misses []float64
		for _, tile := range tiles {
			around := stats.Span{From: tile.Captured.Add(-time.Second), To: tile.Captured.Add(time.Second)}
			var outside []float64
			for _, frame := range pictures {
				if around.Contains(frame.Captured) {
					outside = append(outside, geo.Distance(frame.Position, geo.Point{Lat: tile.Latitude, Lon: tile.Longitude})-frame.ReachM)
				}
			}
			if f.Contains(around.From) && f.Contains(around.To) {
				misses = append(misses, max(stats.Min(outside), stats.Min(judge.TrackErrors(fixes.During(around)))))
			}
		}
		if len(misses) == 0 {
			t.Fatalf("tiles_off_by_30m: of the %d tiles that the SUT published, none is dated within the flight", len(tiles))
		}
		t.Measure("tiles_off_by_30m", 100-judge.Within(misses, 30), "%", e2e.AtMost(1))
		t.Measure("tiles_off_by_100m", 100-judge.Within(misses, 100), "%", e2e.AtMost(0.1))
	},
}
