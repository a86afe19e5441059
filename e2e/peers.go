package e2e

import (
	"context"
	"sync"

	"tierloop/e2e/fc"
	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/fc/inav"
	"tierloop/e2e/sat"
	controllers "tierloop/internal/fc"
	"tierloop/internal/wire"
)

// peers holds a scenario's own connections to the SUT's peers. Each is made at
// its first use and lasts as long as the scenario's process.
type peers struct {
	arduPilot lazy[*ardupilot.Observer]
	iNav      lazy[*inav.Observer]
	satellite lazy[*sat.Client]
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
	if controller, _ := controllers.Named(string(t.Adapter())); controller.Protocol == controllers.MSP {
		return t.iNav()
	}
	return t.arduPilot()
}

// ArduPilot is FC for a scenario of that adapter.
func (t *T) ArduPilot() *ardupilot.Observer {
	t.needAdapter(ArduPilot)
	return t.arduPilot()
}

func (t *T) arduPilot() *ardupilot.Observer {
	t.needWallClock()
	options := ardupilot.Options{Key: &t.brief.Env.Passkey}
	if t.brief.Env.Unsigned {
		options.Key = nil
	}
	return t.peers.arduPilot.get(t, FlightController, func(ctx context.Context) (*ardupilot.Observer, error) {
		return ardupilot.Dial(ctx, wire.Direct, t.brief.Env.Observer, options)
	})
}

// INav is FC for a scenario of that adapter.
func (t *T) INav() *inav.Observer {
	t.needAdapter(INav)
	return t.iNav()
}

func (t *T) iNav() *inav.Observer {
	t.needWallClock()
	return t.peers.iNav.get(t, FlightController, func(ctx context.Context) (*inav.Observer, error) {
		return inav.Dial(ctx, wire.Direct, t.brief.Env.Observer)
	})
}

func (t *T) needWallClock() {
	if t.scenario.Stepped {
		t.Abortf("an observer of the flight controller waits on the wall clock: leave Stepped off")
	}
}

func (t *T) needAdapter(a Adapter) {
	if t.Adapter() != a {
		t.Abortf("the scenario uses %s in a cell of %s: set its Adapter", a, t.Adapter())
	}
}

// Satellite returns a client of the satellite service, with the SUT's credentials.
func (t *T) Satellite() *sat.Client {
	return t.peers.satellite.get(t, Satellite, func(context.Context) (*sat.Client, error) {
		return sat.New(wire.Direct, t.brief.Env.SatelliteURL, t.brief.Env.SatelliteAuth)
	})
}
