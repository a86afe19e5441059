package coordinator

import "tierloop/internal/wire"

func (a *attempt) handleEgress(*wire.Mux) {}
