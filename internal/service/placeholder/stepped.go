package placeholder

import (
	"context"
	"encoding/json"
	"log"
	"net"
	"time"

	"tierloop/e2e/sat"
	"tierloop/internal/base/poll"
	"tierloop/internal/wire"
)

// byteCounts are totals since the SUT connected: to it in a step's line, and from it in the answer.
type byteCounts struct {
	FC  int64 `json:"fc_bytes"`
	GCS int64 `json:"gcs_bytes"`
}

// driveBySteps steps once for each line from the clock, and does nothing between.
func driveBySteps(ctx context.Context, s *sut, r *recorder) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	fc, gcs := s.dial(ctx, s.fcNetwork, s.fcAddress), s.dial(ctx, "udp", s.gcsAddress)
	clock := s.dial(ctx, "tcp", s.clockAddress)
	if clock.conn != nil {
		defer func() { _ = clock.conn.Close() }() // before Run returns, as at the end of a process
	}
	if ctx.Err() != nil {
		return nil
	}
	lines, answers := json.NewDecoder(clock.conn), json.NewEncoder(clock.conn)
	folder := frameFolder{log: s.Log, dir: s.frameDir}
	var unsent []sat.Tile
	var retry schedule
	for {
		var line struct {
			Time  int64 `json:"time_us"`
			Frame int   `json:"frame"`
			byteCounts
		}
		if err := lines.Decode(&line); err != nil {
			s.debugf("the clock has stopped: %v", err)
			<-ctx.Done()
			return nil
		}
		in := inputs{fc: fc.receive(line.FC), gcs: gcs.receive(line.GCS), frames: folder.upTo(line.Frame)}
		out := s.step(time.UnixMicro(line.Time), in)
		fc.send(out.fc)
		gcs.send(out.gcs)
		if unsent = append(unsent, out.tiles...); !s.serviceDown.Load() || retry.due(s.now, uploadRetry.Seconds()) {
			for len(unsent) > 0 && s.upload(ctx, unsent[0]) {
				unsent = unsent[1:]
			}
		}
		unsent = unsent[max(len(unsent)-256, 0):]
		if err := r.keep(out); err != nil {
			return err
		}
		_ = answers.Encode(byteCounts{fc.sent, gcs.sent}) // the next read fails too
	}
}

// A steppedLink counts its bytes. One that has no address does nothing.
type steppedLink struct {
	log            *log.Logger
	conn           net.Conn
	buffer         []byte
	sent, received int64
}

// dial tries until it succeeds or ctx ends, and closes the connection when ctx ends.
func (c Config) dial(ctx context.Context, network, address string) *steppedLink {
	l := &steppedLink{log: c.Log, buffer: make([]byte, 64<<10)}
	if address == "" {
		return l
	}
	logged := false
	_ = poll.Until(ctx, func(ctx context.Context) error {
		conn, err := wire.Direct(ctx, network, address)
		if err == nil {
			l.conn = conn
			context.AfterFunc(ctx, func() { _ = conn.Close() })
		} else if !logged {
			logged = true
			l.log.Printf("link to %s: %v; trying until it works", address, err)
		}
		return err
	})
	return l
}

// receive reads up to a total. It gives up on bytes that do not come, so that the clock can go on.
func (l *steppedLink) receive(total int64) (data []byte) {
	for l.conn != nil && l.received < total {
		_ = l.conn.SetReadDeadline(time.Now().Add(10 * time.Second)) // it fails only as the read does
		n, err := l.conn.Read(l.buffer)
		data, l.received = append(data, l.buffer[:n]...), l.received+int64(n)
		if err != nil {
			l.log.Printf("%d of the step's bytes did not come: %v", total-l.received, err)
			l.received = total
		}
	}
	return data
}

func (l *steppedLink) send(messages [][]byte) {
	for i := 0; l.conn != nil && i < len(messages); i++ {
		n, _ := l.conn.Write(messages[i]) // what did not go is not counted
		l.sent += int64(n)
	}
}
