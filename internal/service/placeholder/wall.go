package placeholder

import (
	"context"
	"log"
	"slices"
	"sync"
	"time"

	"tierloop/e2e/sat"
	"tierloop/internal/base/poll"
	"tierloop/internal/wire"
)

const tick = 20 * time.Millisecond

// driveByWallClock steps at every tick. The links and the uploads have
// goroutines of their own, so that none that is slow or down holds up a step.
func driveByWallClock(ctx context.Context, s *sut, r *recorder) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	fc, gcs, tiles := newWallLink(s.Log), newWallLink(s.Log), make(queue[sat.Tile], 256)
	tasks.Go(func() { fc.keep(ctx, s.fcNetwork, s.fcAddress) })
	tasks.Go(func() { gcs.keep(ctx, "udp", s.gcsAddress) })
	tasks.Go(func() {
		for tile := range tiles.until(ctx) {
			for ctx.Err() == nil && !s.upload(ctx, tile) {
				poll.Sleep(ctx, uploadRetry)
			}
		}
	})

	folder, ticker := frameFolder{log: s.Log, dir: s.frameDir}, time.NewTicker(tick)
	defer ticker.Stop()
	for {
		in := inputs{fc: fc.received(), gcs: gcs.received(), frames: folder.poll(time.Now())}
		out := s.step(time.Now(), in)
		fc.out.put(out.fc...)
		gcs.out.put(out.gcs...)
		tiles.put(out.tiles...)
		if err := r.keep(out); err != nil { // last, since a busy disk holds it up
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// A queue never blocks its writer: when it is full, the oldest item goes.
type queue[T any] chan T

func (q queue[T]) put(items ...T) {
	for len(items) > 0 {
		select {
		case q <- items[0]:
			items = items[1:]
		default:
			q.take()
		}
	}
}

func (q queue[T]) take() (item T, ok bool) {
	select {
	case item = <-q:
		return item, true
	default:
		return item, false
	}
}

// until yields items as they come, until ctx ends.
func (q queue[T]) until(ctx context.Context) func(func(T) bool) {
	return func(yield func(T) bool) {
		for {
			select {
			case <-ctx.Done():
				return
			case item := <-q:
				if !yield(item) {
					return
				}
			}
		}
	}
}

type wallLink struct {
	in, out queue[[]byte]
	log     *log.Logger
}

func newWallLink(log *log.Logger) wallLink {
	return wallLink{make(queue[[]byte], 1024), make(queue[[]byte], 32), log}
}

func (l wallLink) received() (data []byte) {
	for chunk, ok := l.in.take(); ok; chunk, ok = l.in.take() {
		data = append(data, chunk...)
	}
	return data
}

// keep dials again whenever the connection fails.
func (l wallLink) keep(ctx context.Context, network, address string) {
	for logged := false; address != ""; logged = true {
		err := l.carry(ctx, network, address)
		if !poll.Sleep(ctx, 100*time.Millisecond) {
			return
		}
		if !logged {
			l.log.Printf("link to %s: %v; trying until it works", address, err)
		}
	}
}

func (l wallLink) carry(ctx context.Context, network, address string) error {
	conn, err := wire.Direct(ctx, network, address)
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	go func() {
		for buffer := make([]byte, 64<<10); ctx.Err() == nil; {
			if n, err := conn.Read(buffer); err != nil {
				fail(err)
			} else {
				l.in.put(slices.Clone(buffer[:n]))
			}
		}
	}()
	for data := range l.out.until(ctx) {
		if _, err := conn.Write(data); err != nil {
			fail(err)
		}
	}
	return context.Cause(ctx)
}
