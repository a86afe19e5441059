package placeholder

import (
	"context"
	"log"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"tierloop/e2e/geo"
	"tierloop/internal/base/poll"
	"tierloop/internal/wire"
)

// An outbox keeps a link that is slow, down or not bound from holding up the
// main loop: when it is full, the oldest message goes.
type outbox[M any] chan M

func newOutbox[M any]() outbox[M] { return make(outbox[M], 16) }

func (o outbox[M]) put(m M) {
	for {
		select {
		case o <- m:
			return
		default:
		}
		select {
		case <-o:
		default:
		}
	}
}

func (s *sut) talkToController(ctx context.Context, readings outbox[geo.Point]) error {
	if s.adapter == "inav" {
		return keepLink(ctx, "tcp", s.fcAddress, func(conn net.Conn) []task { return s.iNav(conn, readings) })
	}
	link := s.newMAVLink("fc", 0)
	return keepLink(ctx, "udp", s.fcAddress, func(conn net.Conn) []task { return s.arduPilot(link, conn, readings) })
}

func (s *sut) talkToGroundStation(ctx context.Context) error {
	link := s.newMAVLink("gcs", 1)
	return keepLink(ctx, "udp", s.gcsAddress, func(conn net.Conn) []task { return s.groundStation(link, conn) })
}

// A task uses a connection until that fails or ctx ends, and says which.
type task func(context.Context) error

// keepLink runs a connection's tasks, and dials again whenever one fails.
func keepLink(ctx context.Context, network, address string, tasks func(net.Conn) []task) error {
	logged := false
	for address != "" {
		conn, err := wire.Direct(ctx, network, address)
		if err == nil {
			group, ctx := errgroup.WithContext(ctx)
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			for _, run := range tasks(conn) {
				group.Go(func() error { return run(ctx) })
			}
			err = group.Wait()
		}
		if !poll.Sleep(ctx, 100*time.Millisecond) {
			break
		}
		if !logged {
			logged = true
			log.Printf("link to %s: %v; trying until it works", address, err)
		}
	}
	return nil
}

// drain is the task that sends what comes into an outbox.
func drain[M any](o outbox[M], send func(M) error) task {
	return func(ctx context.Context) error {
		for {
			select {
			case m := <-o:
				if err := send(m); err != nil {
					return err
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

// every is the task that calls f at once, and then after each pause.
func every(pause time.Duration, f task) task {
	return func(ctx context.Context) error {
		for {
			if err := f(ctx); err != nil {
				return err
			}
			if !poll.Sleep(ctx, pause) {
				return ctx.Err()
			}
		}
	}
}

func (d defects) satellites() uint8 {
	if d.has(fewSatellites) {
		return 3
	}
	return 12
}
