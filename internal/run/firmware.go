package run

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"tierloop/e2e"
	"tierloop/internal/docker/engine"
	"tierloop/internal/fc"
	"tierloop/internal/fc/sitl"
	"tierloop/internal/plan"
)

// controllers lists those that a row needs.
func (s *setup) controllers() []fc.Controller {
	return slices.DeleteFunc(fc.All(), func(c fc.Controller) bool {
		return !slices.ContainsFunc(s.items, func(item plan.Item) bool {
			return item.Adapter == c.Name && item.Scenario.Needs.Has(e2e.FlightController)
		})
	})
}

// adapters is controllers by name.
func (s *setup) adapters() (adapters []e2e.Adapter) {
	for _, c := range s.controllers() {
		adapters = append(adapters, e2e.Adapter(c.Name))
	}
	return adapters
}

// missingFirmware lets a run that is refused for other reasons name this one too.
func (s *setup) missingFirmware(ctx context.Context) error {
	adapters := slices.DeleteFunc(s.adapters(), func(adapter e2e.Adapter) bool { return !s.cfg.RealFC(adapter) })
	if len(adapters) == 0 {
		return nil
	}
	eng, err := engine.Connect(ctx)
	if err != nil {
		return nil // the run that gets that far will say so
	}
	defer eng.Close()
	var missing []error
	for _, adapter := range adapters {
		bound := s.cfg.Firmware(adapter)
		if _, err := eng.Image(ctx, cmp.Or(bound.Image, sitl.AddedImage(adapter))); engine.IsNotFound(err) {
			_, _, err = sitl.Service(ctx, eng, adapter, bound.Image, bound.Binary)
			missing = append(missing, err)
		}
	}
	return errors.Join(missing...)
}
