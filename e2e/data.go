package e2e

import (
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/api"
	"tierloop/internal/wire"
)

// Flying is what a scenario needs to replay a flight to the SUT.
const Flying = SUT | FlightController | FlightData | TileCache

// The rates at which the SUT is fed.
const (
	FramePeriod = time.Second / 3
	rowPeriod   = time.Second / 10
)

// Flight returns Length of the flight: the user's, or the synthetic one.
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
	t.need(FlightData)
	f := ask(t, api.Flight, length)
	if len(f.Rows) == 0 || len(f.Frames) == 0 {
		t.Abortf("%v of the flight has %d rows and %d frames: give a longer --duration", length, len(f.Rows), len(f.Frames))
	}
	return f
}

// Stills returns the photographs whose positions are known.
func (t *T) Stills() []flight.Still {
	t.need(FlightData)
	return ask(t, api.Stills, wire.None{})
}

// Tiles lists the tile cache, and mounts the fresh one if it was aged.
func (t *T) Tiles() []flight.Tile { return t.AgeTiles(0) }

// AgeTiles gives the SUT the same tiles, dated so many months ago. Call it
// while the SUT is stopped.
func (t *T) AgeTiles(months int) []flight.Tile {
	t.need(TileCache)
	return ask(t, api.Tiles, months)
}

// Hover is a flight that stays at one pose, at rest, and shows one picture.
func Hover(pose flight.Row, picture flight.Frame, length time.Duration) flight.Flight {
	f := flight.Flight{Length: length}
	for pose.At = 0; pose.At < length; pose.At += rowPeriod {
		f.Rows = append(f.Rows, pose)
	}
	for n := time.Duration(0); n*time.Second/3 < length; n++ {
		picture.At = n * time.Second / 3
		f.Frames = append(f.Frames, picture)
	}
	return f
}
