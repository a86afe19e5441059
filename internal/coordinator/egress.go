package coordinator

import (
	"context"

	"tierloop/internal/egress"
	"tierloop/internal/session"
	"tierloop/internal/wire"
)

func (a *attempt) handleEgress(mux *wire.Mux) {
	s := a.stack // the lane may have another by the time a late call arrives
	session.ProbeEgress.Handle(mux, func(ctx context.Context, _ wire.None) (egress.Report, error) {
		return s.ProbeEgress(ctx, a.cfg.Egress.Targets)
	})
}
