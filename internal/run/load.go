package run

import (
	"context"
	"errors"
	"io/fs"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/plan"
	"tierloop/internal/sim"
)

func (v variant) loadData(ctx context.Context, warn func(string)) error {
	var synthetic []string
	if plan.Needs(v.items).Has(e2e.FlightData) {
		warnings, err := v.data.Check(ctx)
		if err != nil {
			return err
		}
		for _, warning := range warnings {
			warn(warning)
		}
		made, err := v.loadFlights(ctx)
		if err != nil {
			return err
		}
		if made {
			synthetic = append(synthetic, "data.dir")
		}
	}
	if plan.Needs(v.items).Has(e2e.TileCache) {
		cache, err := v.data.TileCache(ctx, 0)
		if err != nil {
			return err
		}
		if cache.Synthetic {
			synthetic = append(synthetic, "tile_cache.dir")
		}
	}
	if v.cfg.Run.RequireReal && len(synthetic) > 0 {
		return exit.Errorf(exit.Usage, "--require-real: what %v names is marked as synthetic\n  bind your recorded data", synthetic)
	}
	return nil
}

// loadFlights reads the user's recording and stills, and reports whether any of what is flown is synthetic.
func (v variant) loadFlights(ctx context.Context) (synthetic bool, _ error) {
	world, err := v.data.World(ctx)
	if err != nil || world.Flight != sim.Recorded {
		return world.Synthetic(), err
	}
	// A team may have only a flight, or only stills. The rows that ask for the other say so.
	_, flightErr := v.data.Flight(ctx, 0)
	stills, stillsErr := v.data.Stills(ctx)
	if flightErr != nil && stillsErr != nil {
		return false, errors.Join(flightErr, stillsErr)
	}
	for _, err := range []error{flightErr, stillsErr} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	return world.Synthetic() || anySynthetic(stills), nil
}
