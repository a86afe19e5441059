package negative

import (
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/output"
	"tierloop/e2e/sat"
	"tierloop/e2e/stats"
	"tierloop/e2e/tests/judge"
)

// StaleTiles flies the same ground twice, since a SUT that never anchors would
// pass the second flight for the wrong reason.
var StaleTiles = e2e.Scenario{
	ID:       "FT-N-05",
	Name:     "stale tiles never give satellite_anchored",
	TracesTo: []string{"AC-8.2", "AC-NEW-6"},
	Needs:    e2e.Flying,
	Length:   e2e.Length{Quick: 4 * time.Second, Full: 2 * time.Minute},
	Budget:   4 * time.Minute,
	Stepped:  true,
	Defines: map[string]string{
		"anchored_on_fresh_tiles": "Share of the flight over fresh tiles, with its lead-in, in which the label was satellite_anchored.",
		"anchored_on_stale_tiles": "The same share over tiles that are 13 months old, watched for longer than the first anchor took.",
		"labels_on_stale_tiles":   "Labels that the SUT named over the stale tiles.",
	},
	Run: func(t *e2e.T) {
		began := t.Now()
		fresh := t.Fly(flight.Plan{Length: time.Second})
		t.Measure("anchored_on_fresh_tiles", t.Labels().Percent(output.Anchored, stats.Span{From: began, To: fresh.To}), "%", e2e.AtLeast(0.1))

		t.SUT().Stop()
		restarted := t.Now().Add(time.Microsecond) // after all that it said before
		judge.StaleStart(t)
		stale := t.Fly(flight.Plan{Length: fresh.From.Sub(began) + t.Length(), Unaided: true})
		labels := t.Labels().Since(restarted)
		t.Measure("labels_on_stale_tiles", float64(len(labels)), "", e2e.AtLeast(1))
		t.Measure("anchored_on_stale_tiles", labels.Percent(output.Anchored, stats.Span{From: restarted, To: stale.To}), "%", e2e.Exactly(0))
	},
}

// TileDates reads the SUT's time of day, which no other scenario but NFT-SEC-01 does.
var TileDates = e2e.Scenario{
	ID:       "FT-N-06",
	Name:     "published tiles are dated within 60 s of the flight",
	TracesTo: []string{"AC-NEW-6"},
	Needs:    e2e.Flying | e2e.Satellite,
	Length:   judge.Watched,
	Stepped:  true,
	Watches:  true,
	Defines: map[string]string{
		"date_error_max": "The most by which a published tile's date lies before the hand-over or after the flight's end.",
	},
	Run: func(t *e2e.T) {
		f, tiles := judge.Published(t)
		if len(tiles) == 0 {
			t.Fatalf("date_error_max: the SUT published no tile")
		}
		t.Measure("date_error_max", stats.Max(stats.Of(tiles, func(tile sat.Entry) float64 {
			return max(f.From.Sub(tile.Captured), tile.Captured.Sub(f.To), 0).Seconds()
		})), "s", e2e.AtMost(60))
	},
}
