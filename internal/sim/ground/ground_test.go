package ground

import (
	"bytes"
	"cmp"
	"image"
	"image/jpeg"
	"math"
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/sim/airframe"
	"tierloop/internal/test/testenv"
)

func brightness(seed uint64, day Day, id flight.TileID) []uint8 {
	return testenv.Must(jpeg.Decode(bytes.NewReader(Tile(seed, day, id)))).(*image.YCbCr).Y
}

func correlation(a, b []uint8) float64 {
	var n, sumA, sumB, aa, bb, ab float64
	for i := range min(len(a), len(b)) {
		u, v := float64(a[i]), float64(b[i])
		n, sumA, sumB, aa, bb, ab = n+1, sumA+u, sumB+v, aa+u*u, bb+v*v, ab+u*v
	}
	return (n*ab - sumA*sumB) / math.Sqrt((n*aa-sumA*sumA)*(n*bb-sumB*sumB))
}

func TestAnotherDayIsAlikeAndAnotherSeedIsNot(t *testing.T) {
	var days, seeds float64
	const count = 8
	for seed := range uint64(count) {
		id := flight.TileAt(Home, Zoom)
		cached := brightness(seed, CacheDay, id)
		days += correlation(cached, brightness(seed, CameraDay, id)) / count
		seeds += correlation(cached, brightness(seed+count, CacheDay, id)) / count
		if !bytes.Equal(cached, brightness(seed, CacheDay, id)) {
			t.Errorf("seed %d draws a tile in two ways", seed)
		}
	}
	if days < 0.4 || days > 0.9 || math.Abs(seeds) > 0.2 {
		t.Errorf("two days correlate by %.2f, and two seeds by %.2f", days, seeds)
	}
}

func TestTilesJoinUpAndTheirZoomsAgree(t *testing.T) {
	for seed := range uint64(3) {
		id := flight.TileAt(geo.Offset(Home, float64(120*seed), 200), Zoom)
		whole, fine := brightness(seed, CameraDay, id), make([]uint8, TileSize*TileSize)
		// The four tiles of the next zoom meet inside this one.
		for quarter := range 4 {
			part := brightness(seed, CameraDay, flight.TileID{Zoom: Zoom + 1, X: 2*id.X + quarter%2, Y: 2*id.Y + quarter/2})
			for i := range TileSize * TileSize / 4 {
				x, y := i%(TileSize/2), i/(TileSize/2)
				p := part[2*y*TileSize+2*x:]
				fine[(y+quarter/2*TileSize/2)*TileSize+x+quarter%2*TileSize/2] = uint8((int(p[0]) + int(p[1]) + int(p[TileSize]) + int(p[TileSize+1])) / 4)
			}
		}
		if like := correlation(whole, fine); like < 0.97 {
			t.Errorf("seed %d: the zooms correlate by %.3f", seed, like)
		}
	}
}

func TestTheLakeIsFeaturelessAndTheOrchardRepeats(t *testing.T) {
	const period = TileSize / 8
	featureless := func(tile []uint8) bool { return bytes.Count(tile, tile[:1]) == len(tile) }
	repeats := func(tile []uint8) bool {
		return correlation(tile, tile[period*(TileSize+1):]) > 0.98 && correlation(tile, tile[period/2:]) < 0.5
	}
	for name, c := range map[string]struct {
		route flight.Route
		hard  func([]uint8) bool
	}{"lake": {OverLake(100, 20), featureless}, "orchard": {OverOrchard(100, 20), repeats}} {
		motion, hard := airframe.NewFlight(flight.Conditions{Route: c.route}), map[flight.TileID]bool{}
		var first, last, longestGap time.Duration
		for at := time.Duration(0); at < 70*time.Second; at += time.Second {
			s, _ := motion.At(at)
			id := flight.TileAt(s.Position, Zoom)
			if _, seen := hard[id]; !seen {
				hard[id] = c.hard(brightness(5, CameraDay, id))
			}
			if hard[id] {
				first, last, longestGap = cmp.Or(first, at), at, max(longestGap, at-last)
			}
		}
		if first < 6*time.Second || first > 16*time.Second || last < 48*time.Second || longestGap < 10*time.Second {
			t.Errorf("the %s fills the tile below from %v to %v, with a gap of %v: want farmland before it, and between two crossings", name, first, last, longestGap)
		}
	}
}
