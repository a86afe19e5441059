package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/internal/api"
	"tierloop/internal/evidence/results"
	"tierloop/internal/service/site"
	"tierloop/internal/wire"
)

// stageData puts the tile cache and the flight's frames where the SUT is.
func (a *attempt) stageData(ctx context.Context) error {
	// A SUT may not start without its own cache, whatever the scenario is about.
	if a.needs(e2e.TileCache) || a.needs(e2e.SUT) && a.cfg.TileCache.Dir != "" && a.cfg.RealTileCache() {
		if _, err := a.mountTiles(ctx, 0); err != nil {
			return err
		}
	} else if err := a.stack.host.Site().SyncTiles(ctx, ""); err != nil {
		return err
	}
	if !a.needs(e2e.FlightData) {
		return nil
	}
	a.used("flight", results.SyntheticFlight, !a.cfg.RealData())
	if a.item.Length == 0 {
		return nil
	}
	f, err := a.flight(ctx, a.item.Length)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // it may want only the stills
	} else if err != nil {
		return err
	}
	_, err = a.stage(ctx, f.Frames)
	return err
}

func (a *attempt) handleData(mux *wire.Mux) {
	api.Flight.Handle(mux, a.flight)
	api.Stills.Handle(mux, a.stills)
	api.Tiles.Handle(mux, a.mountTiles)
	api.Stage.Handle(mux, a.stage)
	api.Play.Handle(mux, func(ctx context.Context, cues []site.Cue, released func(time.Time) error) error {
		skew, err := a.stack.host.Skew(ctx)
		if err != nil {
			return err
		}
		return a.stack.host.Site().Play(ctx, cues, skew, released)
	})
}

func (a *attempt) flight(ctx context.Context, length time.Duration) (flight.Flight, error) {
	f, err := a.data.Flight(ctx, length)
	if err == nil {
		a.used("flight", results.SyntheticFlight, f.Synthetic)
		handOut(a, f.Frames, func(f flight.Frame) string { return f.Path })
	}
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
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, thing := range things {
		a.handedOut[path(thing)] = true
	}
}

// stage reads only files that came from us: the scenario runs in a container,
// and has no business with the rest of this machine.
func (a *attempt) stage(ctx context.Context, frames []flight.Frame) ([]string, error) {
	contents := make([]site.Content, len(frames))
	for i, frame := range frames {
		a.mu.Lock()
		known := frame.Path == "" || a.handedOut[frame.Path]
		a.mu.Unlock()
		if !known {
			return nil, fmt.Errorf("frame %s is not from the flight, the stills or the tile cache: pass its bytes as Data", frame.Path)
		}
		contents[i] = site.Content{Path: frame.Path, Data: frame.Data}
	}
	return a.stack.host.Site().Stage(ctx, contents)
}
