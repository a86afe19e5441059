package e2e

import (
	"context"
	"sync"

	"tierloop/e2e/fc"
	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/fc/inav"
	"tierloop/e2e/sat"
	"tierloop/internal/wire"
)

// boundaries holds a scenario's connections to what surrounds the SUT. Each is
// made at its first use and lasts as long as the scenario's process.
type boundaries struct {
	tap       lazy[*Tap]
	gcs       lazy[*Listener]
	arduPilot lazy[*ardupilot.Observer]
	iNav      lazy[*inav.Observer]
	satellite lazy[*sat.Client]
	feed      feed
}

type lazy[V any] struct {
	once  sync.Once
	value V
	err   error
}

func (l *lazy[V]) get(t *T, need Need, open func(context.Context) (V, error)) V {
	t.need(need)
	l.once.Do(func() { l.value, l.err = open(t.Context()) })
	t.Must(l.err)
	return l.value
}

// FC returns the observer of the cell's flight controller, whichever that is.
func (t *T) FC() fc.Observer {
	if t.Adapter() == INav {
		return t.INav()
	}
	return t.ArduPilot()
}

// ArduPilot is FC for a scenario of that adapter.
func (t *T) ArduPilot() *ardupilot.Observer {
	t.needAdapter(ArduPilot)
	return t.around.arduPilot.get(t, FlightController, func(ctx context.Context) (*ardupilot.Observer, error) {
		return ardupilot.Dial(ctx, wire.Direct, t.brief.Observer, ardupilot.Options{Key: &t.brief.Passkey})
	})
}

// INav is FC for a scenario of that adapter.
func (t *T) INav() *inav.Observer {
	t.needAdapter(INav)
	return t.around.iNav.get(t, FlightController, func(ctx context.Context) (*inav.Observer, error) {
		return inav.Dial(ctx, wire.Direct, t.brief.Observer)
	})
}

func (t *T) needAdapter(a Adapter) {
	if t.Adapter() != a {
		t.Abortf("the scenario uses %s in a cell of %s: set its Adapter", a, t.Adapter())
	}
}

// Satellite returns a client of the satellite service, with the SUT's credentials.
func (t *T) Satellite() *sat.Client {
	return t.around.satellite.get(t, Satellite, func(context.Context) (*sat.Client, error) {
		return sat.New(wire.Direct, t.brief.SatelliteURL, t.brief.SatelliteAuth)
	})
}
