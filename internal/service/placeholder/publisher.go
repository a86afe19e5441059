package placeholder

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/jpeg"
	"math"
	"net/http"
	"slices"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/sat"
)

// publisher remembers the squares of the map that have been sent to the satellite service.
type publisher map[flight.TileID]bool

// publish cuts the square under the aircraft from an anchored view, if all of
// it is in the frame. Its zoom is the lowest at which that is usual.
func (s *sut) publish(v *view, e estimate) {
	n := &s.navigator
	short := v.cell * viewSide * float64(min(s.camera.Width, s.camera.Height)) / float64(s.camera.Width)
	below := moved(n.origin, n.x[v.state+1])
	zoom := min(int(math.Ceil(math.Log2(tileMetres(below.Lat, 0)/(0.6*short)))), 22)
	square := flight.TileAt(moved(below, v.middle), zoom)
	if s.satellite == nil || s.publisher[square] {
		return
	}
	centre, size := square.Centre(), tileMetres(below.Lat, zoom)
	taken, middle := v.shot, offset(below, centre)
	taken.correction = n.x[viewError]
	if !taken.shows(middle, size) {
		return
	}
	cut := taken.rectify(middle, size/sat.TilePixels, sat.TilePixels)
	if slices.ContainsFunc(cut.pix, isNothing) {
		return
	}
	s.publisher[square] = true
	tile := sat.Tile{JPEG: encodeTile(cut), Metadata: sat.Metadata{
		FlightID: s.runID, Latitude: centre.Lat, Longitude: centre.Lon, Zoom: zoom, SizeMeters: size,
		Captured: s.time(v.pose.at), Quality: sat.Quality{SourceLabel: e.Label, AccuracyMeters: e.Accuracy},
	}}
	if pass(s, &tile) {
		s.out.tiles = append(s.out.tiles, tile)
	}
}

func encodeTile(r raster) []byte {
	picture := image.NewGray(image.Rect(0, 0, r.w, r.h))
	for i, value := range r.pix {
		picture.Pix[i] = uint8(value + 0.5)
	}
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, picture, nil) // a buffer takes everything
	return encoded.Bytes()
}

// shows reports whether the corners of a square of the ground are in the frame.
func (s shot) shows(middle vector, size float64) bool {
	return !slices.ContainsFunc(s.rectify(middle, size, 2).pix, isNothing)
}

const uploadRetry = time.Second

// upload reports whether the service took or refused a tile. If it is down, the caller tries again.
func (s *sut) upload(ctx context.Context, tile sat.Tile) bool {
	receipt, err := s.satellite.Publish(ctx, tile)
	refusal, answered := errors.AsType[*sat.Error](err)
	down := err != nil && ctx.Err() == nil && (!answered || refusal.Status >= http.StatusInternalServerError)
	if wasDown := s.serviceDown.Swap(down); err == nil {
		s.debugf("published %v", receipt.TileIDs)
	} else if !wasDown && ctx.Err() == nil {
		s.Log.Printf("publishing a tile: %v", err)
	}
	return !down
}
