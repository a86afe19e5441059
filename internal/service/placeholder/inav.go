package placeholder

import (
	"context"
	"errors"
	"math"
	"net"
	"time"

	"tierloop/e2e/geo"
	"tierloop/e2e/msp"
)

func (s *sut) iNav(conn net.Conn, readings outbox[geo.Point]) []task {
	client := msp.NewClient(conn)
	return []task{
		every(100*time.Millisecond, func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
			defer cancel()
			gps, err := msp.Get[msp.RawGPS](ctx, client)
			if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, msp.ErrRefused) {
				return nil // the link may be cut for a while, and is still worth sending on
			}
			if err == nil && gps.Fix == msp.Fix3D {
				readings.put(geo.FromE7(gps.Lat, gps.Lon))
			}
			return err
		}),
		s.leak.leakTo("fc", func(form []byte) error {
			_, err := conn.Write(msp.Frame{Kind: msp.Request, Flags: msp.NoReply, Command: 0x4242, Payload: form}.Bytes())
			return err
		}),
		drain(s.fixes, func(e estimate) error {
			gps := msp.SensorGPS{
				FixType:            e.fixType(),
				Satellites:         s.satellites(),
				HorizontalAccuracy: uint16(min(e.Accuracy*1000, math.MaxUint16)),
				VerticalAccuracy:   visualAccuracy * 1000,
				HDOP:               100,
				Alt:                altitude * 100,
				Yaw:                msp.NoYaw,
			}
			gps.Lat, gps.Lon = e.E7()
			return client.Send(gps)
		}),
	}
}
