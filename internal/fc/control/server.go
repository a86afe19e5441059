package control

import (
	"context"

	"tierloop/internal/wire"
)

// Link is the serving side of what a tap and the ground station have in common.
// Its methods are those of Client.
type Link interface {
	Fresh(context.Context, Options) (Firmware, error)
	Step(context.Context, Step) (Stepped, error)
}

// Tap is a Link with firmware behind it.
type Tap interface {
	Link
	Prepare(context.Context, Options) (Firmware, error)
	Stop()
	Status() Status
}

// LinkMux serves a link and its records.
func LinkMux(l Link, journal *Journal) *wire.Mux {
	m := new(wire.Mux)
	fresh.Handle(m, l.Fresh)
	Steps.Handle(m, l.Step)
	subscribe.Handle(m, journal.serve)
	return m
}

// TapMux serves a tap and its records.
func TapMux(t Tap, journal *Journal) *wire.Mux {
	m := LinkMux(t, journal)
	prepare.Handle(m, t.Prepare)
	stop.Handle(m, func(context.Context, wire.None) (wire.None, error) { t.Stop(); return wire.None{}, nil })
	status.Handle(m, func(context.Context, wire.None) (Status, error) { return t.Status(), nil })
	return m
}
