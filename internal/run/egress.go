package run

import (
	"context"

	"tierloop/internal/api"
	"tierloop/internal/docker/egress"
	"tierloop/internal/wire"
)

func (a *attempt) handleEgress(mux *wire.Mux) {
	s := a.stack // the lane may have another by the time a late call arrives
	api.ProbeEgress.Handle(mux, func(ctx context.Context, _ wire.None) (egress.Report, error) {
		return s.ProbeEgress(ctx, a.cfg.Egress.Targets)
	})
}
