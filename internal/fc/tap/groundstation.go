package tap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"

	"tierloop/internal/fc"
	"tierloop/internal/fc/control"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/wire"
)

// dialGroundStation returns nil unless the firmware has a link to it, on the wall clock.
func dialGroundStation(ctx context.Context, c fc.Controller, options control.Options) (net.Conn, error) {
	if options.GroundStation == "" || !options.Epoch.IsZero() || c.Protocol != fc.MAVLink {
		return nil, nil
	}
	conn, err := wire.Direct(ctx, "udp", options.GroundStation)
	if err != nil {
		return nil, fmt.Errorf("ground station: %w", err)
	}
	return conn, nil
}

func (s *session) readGroundStation() {
	for buffer := make([]byte, maxRead); ; {
		n, err := s.groundStation.Read(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil { // else the ground station is not listening just now
			s.locked(func() {
				s.toFirmware(s.now(), firmware.GroundStationPort, byGroundStation, s.pieceOf(bytes.Clone(buffer[:n])))
			})
		}
	}
}
