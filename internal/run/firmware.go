package run

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"tierloop/e2e"
	"tierloop/internal/docker/engine"
	"tierloop/internal/fc/sitl"
	"tierloop/internal/plan"
)

// adapters lists those whose flight controller a row needs.
func (s *setup) adapters() []e2e.Adapter {
	return slices.DeleteFunc([]e2e.Adapter{e2e.ArduPilot, e2e.INav}, func(adapter e2e.Adapter) bool {
		return !slices.ContainsFunc(s.items, func(item plan.Item) bool { return slices.Contains(peersOf(s.cfg, &item), tapService[adapter]) })
	})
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
