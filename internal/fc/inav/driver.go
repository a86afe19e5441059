// Package inav drives iNav for a tap. The real firmware reads the wall clock, so only the stand-in can be stepped.
package inav

import (
	"context"
	"io"
	"math"
	"sync"
	"time"

	"tierloop/e2e/fc/inav"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/internal/fc/aircraft"
	"tierloop/internal/fc/firmware"
)

// Driver implements firmware.Driver. The zero value is ready.
type Driver struct {
	mu      sync.Mutex
	eeproms map[string][]byte // by the binary and the commands that made each
}

// Boot implements firmware.Driver.
func (d *Driver) Boot(ctx context.Context, i *firmware.Instance) (firmware.Machine, error) {
	if i.Binary == "" {
		return bootStandIn(i)
	}
	return d.bootSITL(ctx, i)
}

// Protocol implements firmware.Driver.
func (*Driver) Protocol(*mavlink.Key, func() time.Time) firmware.Protocol {
	return &protocol{answers: map[msp.Command][]byte{}}
}

// Observe implements firmware.Driver.
func (*Driver) Observe(link io.ReadWriteCloser, _ *mavlink.Key) firmware.Observer {
	return observer{inav.New(link)}
}

func sensorGPS(fix aircraft.Fix) msp.SensorGPS {
	cm := func(metres float64) int32 { return int32(math.Round(metres * 100)) }
	m := msp.SensorGPS{
		FixType: 3, Satellites: aircraft.Satellites, HDOP: aircraft.HDOP * 100, Alt: cm(fix.AltM), Yaw: msp.NoYaw,
		HorizontalAccuracy: aircraft.AccuracyM * 1000, VerticalAccuracy: aircraft.AccuracyM * 1000, SpeedAccuracy: aircraft.SpeedAccuracy * 100,
		VelNorth: cm(fix.Velocity[0]), VelEast: cm(fix.Velocity[1]), VelDown: cm(fix.Velocity[2]),
		Course: uint16(math.Mod(math.Atan2(fix.Velocity[1], fix.Velocity[0])*180/math.Pi+360, 360) * 100),
	}
	m.Lat, m.Lon = fix.Position.E7()
	return m
}
