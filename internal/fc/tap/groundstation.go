package tap

import (
	"context"
	"errors"
	"fmt"
	"net"

	"tierloop/internal/fc/firmware"
	"tierloop/internal/wire"
)

// dialGroundStation resolves the name for a firmware that takes only numbers.
func dialGroundStation(ctx context.Context, instance *firmware.Instance, address string) (net.Conn, error) {
	if address == "" || instance.GroundStation == nil {
		return nil, nil
	}
	conn, err := wire.Direct(ctx, "udp", address)
	if err != nil {
		return nil, fmt.Errorf("ground station: %w", err)
	}
	return conn, nil
}

func (s *session) relayGroundStation(conn net.Conn) {
	context.AfterFunc(s.life, func() { _ = conn.Close() })
	s.firmware.GroundStation.OnReceive(func(b []byte) { s.locked(func() { _, _ = conn.Write(b) }) })
	go func() {
		for buffer := make([]byte, maxRead); ; {
			n, err := conn.Read(buffer)
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err == nil { // else the ground station is not listening just now
				s.firmware.GroundStation.Send(buffer[:n])
			}
		}
	}()
}
