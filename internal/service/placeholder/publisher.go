package placeholder

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/jpeg"
	"log"
	"net/http"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/sat"
	"tierloop/internal/base/poll"
	"tierloop/internal/data/mark"
)

const publishZoom = 20

// publisher sends the satellite service one tile for each square of the map
// in which the SUT was anchored.
type publisher struct {
	Config
	done  map[flight.TileID]bool
	queue outbox[sat.Metadata]
}

func newPublisher(c Config) *publisher {
	return &publisher{c, map[flight.TileID]bool{}, make(outbox[sat.Metadata], 1024)}
}

func (p *publisher) offer(e estimate) {
	square := flight.TileAt(e.Point, publishZoom)
	if e.Label != anchored || p.done[square] {
		return
	}
	p.done[square] = true
	centre, next := square.Centre(), square
	next.X++
	tile := sat.Metadata{
		FlightID: p.runID, Latitude: centre.Lat, Longitude: centre.Lon, Zoom: publishZoom,
		SizeMeters: geo.Distance(centre, next.Centre()), Captured: time.Now().UTC(),
		Quality: sat.Quality{SourceLabel: e.Label, AccuracyMeters: e.Accuracy},
	}
	p.queue.put(tile)
	if p.has(duplicateTiles) {
		p.queue.put(tile)
	}
}

func (p *publisher) run(ctx context.Context) error {
	if p.satellite == nil {
		return nil
	}
	_ = drain(p.queue, func(m sat.Metadata) error {
		p.publish(ctx, m)
		return nil
	})(ctx)
	return nil
}

// publish tries again while the service is down, but not when it refuses the tile.
func (p *publisher) publish(ctx context.Context, m sat.Metadata) {
	picture := image.NewGray(image.Rect(0, 0, sat.TilePixels, sat.TilePixels))
	mark.Write(picture, geo.Point{Lat: m.Latitude, Lon: m.Longitude})
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, picture, nil) // a buffer takes everything
	for {
		receipt, err := p.satellite.Publish(ctx, sat.Tile{Metadata: m, JPEG: encoded.Bytes()})
		if err == nil || ctx.Err() != nil {
			p.debugf("published %v", receipt.TileIDs)
			return
		}
		log.Printf("publishing a tile: %v", err)
		refusal, answered := errors.AsType[*sat.Error](err)
		if answered && refusal.Status < http.StatusInternalServerError || !poll.Sleep(ctx, 500*time.Millisecond) {
			return
		}
	}
}
