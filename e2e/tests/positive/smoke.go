// Package positive holds the scenarios in which all goes well, or should.
package positive

import (
	"bytes"
	"errors"
	"image"
	"image/jpeg"
	"net/http"
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/fdr"
	"tierloop/e2e/sat"
	"tierloop/e2e/stats"
)

// Smoke is the least that any SUT does.
var Smoke = e2e.Scenario{
	ID:    "SMOKE-01",
	Name:  "SUT starts, opens its FDR and keeps running",
	Needs: e2e.SUT,
	Defines: map[string]string{
		"fdr_opened_after": "Time from the SUT's being ready until its FDR has a file.",
		"restarts":         "Starts of the SUT that the harness did not ask for.",
	},
	Run: func(t *e2e.T) {
		opened, since := t.Declare("fdr_opened_after", "s", e2e.AtMost(30)), t.Now()
		if err := t.Poll(e2e.Allowed(opened), func() error {
			// A SUT that buffers its records may have nothing in the file yet.
			segments, err := fdr.Segments(t.SUT().FDR())
			if err == nil && len(segments) == 0 {
				return errors.New("the FDR has no *.jsonl file: check sut.paths.fdr")
			}
			return err
		}); err != nil {
			opened.Set(e2e.Never)
			t.Fatalf("%v", err)
		}
		opened.Set(t.Now().Sub(since).Seconds())

		t.Sleep(time.Second)
		health := t.SUT().Health()
		t.Check("still_running", health.Running, "it exited with status %d", health.ExitCode)
		t.Measure("restarts", float64(health.Restarts), "", e2e.Exactly(0))
	},
}

// SatelliteService tests the service, or its mock, and not the SUT.
var SatelliteService = e2e.Scenario{
	ID:    "SMOKE-02",
	Name:  "satellite service accepts and audits a tile, and refuses a malformed one",
	Needs: e2e.Satellite,
	Defines: map[string]string{
		"audited_tiles":           "Entries of the audit log that are the published tile.",
		"audited_malformed_tiles": "Entries that are the refused one.",
	},
	Run: func(t *e2e.T) {
		service, audit := t.Satellite(), t.Satellite().Audit
		if t.Env().SatelliteMock {
			audit = service.MockAudit
		}
		tile := noiseTile(t)
		receipt, err := service.Publish(t.Context(), tile)
		if !t.Check("publish_accepted", err == nil, "%v", err) {
			return
		}

		malformed := tile
		malformed.Latitude = 91
		_, err = service.Publish(t.Context(), malformed)
		refusal, _ := errors.AsType[*sat.Error](err)
		t.Check("malformed_refused", refusal != nil && refusal.Status == http.StatusBadRequest, "latitude 91 gave %v, want 400", err)

		entries, err := audit(t.Context())
		t.Check("audit_read", err == nil, "%v", err)
		t.Measure("audited_tiles", stats.Count(entries, func(e sat.Entry) bool {
			return slices.Contains(receipt.TileIDs, e.TileID) && e.Latitude == tile.Latitude && e.Quality == tile.Quality
		}), "", e2e.Exactly(1))
		t.Measure("audited_malformed_tiles", stats.Count(entries, func(e sat.Entry) bool {
			return e.Latitude == malformed.Latitude
		}), "", e2e.Exactly(0))
	},
}

// noiseTile is not flat, because a real service refuses a picture of nothing.
func noiseTile(t *e2e.T) sat.Tile {
	picture := image.NewGray(image.Rect(0, 0, sat.TilePixels, sat.TilePixels))
	for i := range picture.Pix {
		picture.Pix[i] = byte(t.Rand().Uint32())
	}
	var encoded bytes.Buffer
	t.Must(jpeg.Encode(&encoded, picture, nil))
	return sat.Tile{JPEG: encoded.Bytes(), Metadata: sat.Metadata{
		Latitude: 50.075, Longitude: 36.15, Zoom: 18, SizeMeters: 98, Captured: time.Now().UTC(),
		Quality: sat.Quality{SourceLabel: "satellite_anchored", AccuracyMeters: 3},
	}}
}
