package run

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/internal/api"
	"tierloop/internal/docker/compose"
	"tierloop/internal/evidence/results"
	"tierloop/internal/sim"
	"tierloop/internal/sim/airframe"
	"tierloop/internal/wire"
)

// chooseWorld lays the scenario's own route and wind over the configured world.
func (a *attempt) chooseWorld(ctx context.Context) (err error) {
	if !a.needs(e2e.FlightData) && !a.needs(e2e.SUT) {
		return nil
	}
	if a.world, err = a.data.World(ctx); err != nil {
		if !a.needs(e2e.FlightData) {
			return nil // the SUT then gets no camera, and no frames either
		}
		return err
	}
	own, conditions := a.item.Scenario.World, &a.world.Conditions
	if own == (flight.World{}) || a.world.Ground == sim.None {
		return nil
	}
	if own.RouteName != "" {
		named, known := a.world.Routes[own.RouteName]
		if conditions.Route = named; !known {
			return fmt.Errorf("the world has no route %q: want %s or %s", own.RouteName, sim.Featureless, sim.Repeating)
		}
	}
	if own.Route != nil {
		conditions.Route = *own.Route
	}
	// A wind that the user has set, or varies, wins over the scenario's.
	if own.Wind != nil && !a.cfg.IsSet("world.wind") {
		conditions.Wind = *own.Wind
	}
	return airframe.Check(*conditions)
}

// pictureOrigin says what the attempt's flights show.
func (a *attempt) pictureOrigin() sim.Origin {
	switch {
	case a.needs(e2e.ClosedLoop):
		return a.world.Ground
	case a.world.Flight == sim.Recorded:
		return a.world.Recording
	}
	return a.world.Flight
}

// flew marks the row of a scenario that showed the SUT frames.
func (a *attempt) flew() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rendered = a.rendered || a.pictureOrigin() == sim.Rendered
}

// stageData puts the camera's description and the tile cache where the SUT is.
func (a *attempt) stageData(ctx context.Context) error {
	files := a.stack.host.Site()
	if a.needs(e2e.FlightData) {
		a.used("flight", results.SyntheticFlight, a.pictureOrigin() == sim.Synthetic)
	}
	if a.world.Camera.Width > 0 {
		description, _ := json.MarshalIndent(a.world.Camera, "", "  ") // its numbers are finite
		if err := files.SetCamera(ctx, description); err != nil {
			return err
		}
	}
	// A SUT may not start without its own cache, whatever the scenario is about.
	if a.needs(e2e.TileCache) || a.needs(e2e.SUT) && a.cfg.TileCache.Dir != "" && a.cfg.RealTileCache() {
		_, err := a.mountTiles(ctx, 0)
		return err
	}
	return files.SyncTiles(ctx, "")
}

// cameraAddress is where Tier-1's SUT finds the RTSP stream.
const cameraAddress = compose.Runner + ":8554"

// openStream returns CAMERA_URL. A bench serves the stream itself, so that the link adds no jitter.
func (a *attempt) openStream(ctx context.Context) (string, error) {
	address := "127.0.0.1:0"
	if a.cfg.Run.Tier == 1 {
		address = a.stack.reach(cameraAddress)
	}
	return a.stack.host.Site().OpenStream(ctx, a.world.Camera, address)
}

func (a *attempt) handleData(mux *wire.Mux) {
	api.Session.Recording.Handle(mux, func(ctx context.Context, _ wire.None) (flight.Flight, error) { return a.recording(ctx) })
	api.Session.Stills.Handle(mux, a.stills)
	api.Session.Tiles.Handle(mux, a.mountTiles)
	api.Session.Pictures.Handle(mux, a.picture)
}

func (a *attempt) recording(ctx context.Context) (flight.Flight, error) {
	f, err := a.data.Flight(ctx, 0)
	handOut(a, f.Frames, func(f flight.Frame) string { return f.Path })
	return f, err
}

func (a *attempt) stills(ctx context.Context, _ wire.None) ([]flight.Still, error) {
	stills, err := a.data.Stills(ctx)
	if err == nil {
		a.used("flight", results.SyntheticFlight, anySynthetic(stills))
		handOut(a, stills, func(s flight.Still) string { return s.Path })
	}
	return stills, err
}

func anySynthetic(stills []flight.Still) bool {
	return slices.ContainsFunc(stills, func(s flight.Still) bool { return s.Synthetic })
}

func (a *attempt) mountTiles(ctx context.Context, ageMonths int) ([]flight.Tile, error) {
	cache, err := a.data.TileCache(ctx, ageMonths)
	if err != nil {
		return nil, err
	}
	a.used("tile_cache", results.SyntheticTileCache, cache.Synthetic)
	handOut(a, cache.Tiles, func(t flight.Tile) string { return t.Path })
	return cache.Tiles, a.stack.host.Site().SyncTiles(ctx, cache.Dir)
}

func handOut[T any](a *attempt, things []T, path func(T) string) {
	for _, thing := range things {
		a.stack.handedOut.Store(path(thing), true)
	}
}

// picture reads only files that came from us: the scenario runs in a container,
// and has no business with the rest of this machine.
func (a *attempt) picture(ctx context.Context, p api.Picture) ([]byte, error) {
	if p.Path == "" {
		return a.data.GroundTile(ctx, p.Ground)
	}
	if _, known := a.stack.handedOut.Load(p.Path); !known {
		return nil, fmt.Errorf("it is not from the flight, the stills or the tile cache: pass its bytes as Data")
	}
	return os.ReadFile(p.Path)
}
