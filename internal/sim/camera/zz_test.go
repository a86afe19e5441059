package camera

import (
	"context"
	"testing"

	"tierloop/e2e/flight"
	"tierloop/internal/sim/ground"
)

func BenchmarkZ(b *testing.B) {
	m := NewMap(19, 140, func(_ context.Context, id flight.TileID) ([]byte, error) { return ground.Tile(0, 1, id), nil })
	md := Pinhole(880, 720, 60)
	md.Channels = 3
	c := New(md, m)
	s := flight.State{Position: ground.Home, AltM: 240, RollDeg: 15, HeadingDeg: 30}
	p, _ := c.expose(b.Context(), s, 0)
	b.Run("warp", func(b *testing.B) {
		for b.Loop() {
			c.expose(b.Context(), s, 0)
		}
	})
	b.Run("enc", func(b *testing.B) {
		for b.Loop() {
			p.encode()
		}
	})
	b.Run("tile", func(b *testing.B) {
		id := flight.TileAt(ground.Home, 18)
		for b.Loop() {
			id.X++
			ground.Tile(0, 1, id)
		}
	})
}
