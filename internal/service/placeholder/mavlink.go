package placeholder

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
)

// mavLink outlasts a connection, so that its signing clock never goes back.
type mavLink struct {
	mu      sync.Mutex
	encoder mavlink.Encoder
	name    string // as a leak's sink
	leak    leak
}

func (s *sut) newMAVLink(name string, id uint8) *mavLink {
	l := &mavLink{encoder: mavlink.Encoder{Source: mavlink.Companion, Key: s.key, LinkID: id}, name: name, leak: s.leak}
	if s.has(unsigned) {
		l.encoder.Key = nil
	}
	return l
}

func (l *mavLink) send(conn net.Conn, m mavlink.Message) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := conn.Write(l.encoder.Encode(m))
	return err
}

// follow keeps up with the receiver's signing clock: a board may boot in 1970.
func (l *mavLink) follow(f mavlink.Frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if key := l.encoder.Key; key != nil && f.SignedWith(*key) {
		_, timestamp := f.Signature()
		l.encoder.Advance(timestamp)
	}
}

// tasks are what both MAVLink links do: heartbeats, texts and listening.
func (l *mavLink) tasks(conn net.Conn, texts outbox[string], hear func(mavlink.Frame)) []task {
	return []task{
		every(time.Second, func(context.Context) error {
			return l.send(conn, mavlink.Heartbeat(ardupilotmega.MAV_TYPE_ONBOARD_CONTROLLER))
		}),
		drain(texts, func(text string) error {
			return l.send(conn, &ardupilotmega.MessageStatustext{Severity: ardupilotmega.MAV_SEVERITY_INFO, Text: text})
		}),
		l.leak.leakTo(l.name, func(form []byte) error {
			tunnel := &ardupilotmega.MessageTunnel{PayloadLength: uint8(len(form))}
			tunnel.Payload[copy(tunnel.Payload[:], form)] = '\n' // MAVLink 2 would leave off a key's last zeros
			return l.send(conn, tunnel)
		}),
		func(context.Context) error {
			for frames := mavlink.NewScanner(conn); ; {
				f, err := frames.Next()
				if err != nil {
					return err
				}
				l.follow(f)
				hear(f)
			}
		},
	}
}

func (s *sut) arduPilot(l *mavLink, conn net.Conn, readings outbox[geo.Point]) []task {
	hear := func(f mavlink.Frame) {
		gps, ok := mavlink.As[*ardupilotmega.MessageGpsRawInt](f)
		if ok && f.Source() == mavlink.Autopilot && gps.FixType >= ardupilotmega.GPS_FIX_TYPE_3D_FIX {
			readings.put(geo.FromE7(gps.Lat, gps.Lon))
		}
	}
	return append(l.tasks(conn, s.fcText, hear), drain(s.fixes, func(e estimate) error {
		gps := &ardupilotmega.MessageGpsInput{
			TimeUsec:          uint64(time.Now().UnixMicro()),
			IgnoreFlags:       ardupilotmega.GPS_INPUT_IGNORE_FLAG_VEL_HORIZ | ardupilotmega.GPS_INPUT_IGNORE_FLAG_VEL_VERT,
			FixType:           e.fixType(),
			Alt:               altitude,
			Hdop:              1,
			Vdop:              1,
			SpeedAccuracy:     0.5,
			HorizAccuracy:     float32(e.Accuracy),
			VertAccuracy:      visualAccuracy,
			SatellitesVisible: s.satellites(),
		}
		gps.Lat, gps.Lon = e.E7()
		return l.send(conn, gps)
	}))
}

func (s *sut) groundStation(l *mavLink, conn net.Conn) []task {
	started := time.Now()
	return append(l.tasks(conn, s.gcsText, func(mavlink.Frame) {}), drain(s.reports, func(e estimate) error {
		position := &ardupilotmega.MessageGlobalPositionInt{
			TimeBootMs: uint32(time.Since(started).Milliseconds()),
			Alt:        altitude * 1000,
			Hdg:        65535, // unknown
		}
		position.Lat, position.Lon = e.E7()
		return l.send(conn, position)
	}))
}
