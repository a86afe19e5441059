// Package kite is a made-up flight controller. Its test shows that a record and
// a package like this one are all that tierloop needs of a new one.
package kite

import (
	"context"
	"errors"
	"strings"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
	"tierloop/internal/fc"
	"tierloop/internal/fc/ardupilot"
	"tierloop/internal/fc/control"
	"tierloop/internal/fc/firmware"
)

// Record is its entry in the table.
var Record = fc.Controller{
	Name: "kite", Title: "Kite", Service: "kite-sitl", Protocol: fc.MAVLink,
	Network: "udp", SUTPort: 14560, ObserverPort: 5770,
	LogFile: "fc.tlog", StandIn: "stand-in Kite", Program: "kite_sim",
	Spell: strings.ToUpper, NavigationParams: `STRING_\w+`,
}

// Driver reads MAVLink as ArduPilot's does.
type Driver struct{ ardupilot.Driver }

// Boot implements firmware.Driver.
func (Driver) Boot(_ context.Context, i *firmware.Instance) (firmware.Machine, error) {
	if i.Binary != "" || i.Spec.Loop != nil {
		return nil, errors.New("it has only a stand-in, which does not fly")
	}
	i.Info.Version = "Kite 1.0 (stand-in)"
	return &machine{encoder: mavlink.Encoder{Source: mavlink.Autopilot}}, nil
}

// machine sends a heartbeat every second, and takes no notice of what it is sent.
type machine struct {
	encoder mavlink.Encoder
	out     firmware.Output
	next    time.Duration
}

func (m *machine) Begin(_ context.Context, now func() time.Time, out firmware.Output) (time.Time, error) {
	m.out = out
	return now(), nil
}

func (m *machine) Advance(_ context.Context, to time.Duration) error {
	for ; m.next <= to; m.next += time.Second {
		m.out(firmware.SUTPort, m.encoder.Encode(&apm.MessageHeartbeat{Type: apm.MAV_TYPE_KITE, MavlinkVersion: 3}), m.next)
	}
	return nil
}

func (*machine) Send(firmware.Port, []byte) {}
func (*machine) SetGPS(control.GPS)         {}
func (*machine) Report() firmware.Report    { return firmware.Report{} }
