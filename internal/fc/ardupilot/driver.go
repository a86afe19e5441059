// Package ardupilot drives ArduPlane, real or stand-in, for a tap. Both run in
// lockstep: their clock moves only when the tap moves it.
package ardupilot

import (
	"context"
	"io"
	"time"

	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/mavlink"
	"tierloop/internal/fc/firmware"
)

// Driver implements firmware.Driver.
type Driver struct{}

// Boot implements firmware.Driver.
func (Driver) Boot(ctx context.Context, i *firmware.Instance) (firmware.Machine, error) {
	params, err := parametersFor(i.Spec)
	if err != nil {
		return nil, err
	}
	m := &machine{spec: i.Spec, encoder: mavlink.Encoder{Source: harness}, fixDelay: 200 * time.Millisecond}
	if ms := params["GPS1_DELAY_MS"]; ms > 0 {
		m.fixDelay = time.Duration(min(ms, 250)) * time.Millisecond // the parameter's range
	}
	start := startSITL
	if i.Binary == "" {
		start = startStandIn
	}
	if m.engine, err = start(i, params, m); err != nil {
		return nil, err
	}
	if i.Info.Version, err = m.configure(ctx); err != nil {
		return nil, err
	}
	return m, m.engine.prepare(ctx)
}

// Protocol implements firmware.Driver.
func (Driver) Protocol(key *mavlink.Key, now func() time.Time) firmware.Protocol {
	return &protocol{mavlink.Encoder{Source: mavlink.Autopilot, Key: key, LinkID: linkID, Clock: now}}
}

// Observe implements firmware.Driver.
func (Driver) Observe(link io.ReadWriteCloser, key *mavlink.Key) firmware.Observer {
	return observer{ardupilot.New(link, ardupilot.Options{Key: key}), time.Now()}
}
