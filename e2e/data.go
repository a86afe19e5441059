package e2e

import (
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/api"
)

// Flying is what a scenario needs to fly the SUT.
const Flying = SUT | FlightController | GroundStation | FlightData | TileCache

// FramePeriod is that of the default camera. Env has that of the configured one.
const FramePeriod = time.Second / 3

// Flight returns Length of the flight as rows and frames, to change and then
// Replay. It is a part with speed and a turn. Fly needs neither the time nor the memory.
func (t *T) Flight() flight.Flight {
	f := t.FlightOf(t.Length())
	if len(f.Seams) > 0 {
		t.Abortf("the recorded flight lasts %v and the scenario needs %v in one piece: give a shorter --duration", f.Seams[0], f.Length)
	}
	return f
}

// FlightOf returns a flight of any length. A recording that is too short starts
// over, and the true position jumps there, so judge no accuracy by a long one.
func (t *T) FlightOf(length time.Duration) flight.Flight {
	f := ask(t, api.Flight, length)
	if len(f.Rows) == 0 || len(f.Frames) == 0 {
		t.Abortf("%v of the flight has %d rows and %d frames: give a longer --duration", length, len(f.Rows), len(f.Frames))
	}
	return f
}

// Stills returns the photographs whose positions are known.
func (t *T) Stills() []flight.Still { return ask(t, api.Stills, api.None{}) }

// Tiles lists the tile cache, and mounts the fresh one if it was aged.
func (t *T) Tiles() []flight.Tile { return t.AgeTiles(0) }

// AgeTiles gives the SUT the same tiles, dated so many months ago. Call it
// while the SUT is stopped.
func (t *T) AgeTiles(months int) []flight.Tile { return ask(t, api.Tiles, months) }

// Hover is a flight that stays at one pose, and shows one picture.
func Hover(pose flight.Row, picture flight.Frame, length time.Duration) flight.Flight {
	return flight.Hover(pose, picture, length)
}
