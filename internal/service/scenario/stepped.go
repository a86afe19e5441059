package scenario

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"tierloop/internal/api"
	"tierloop/internal/base/poll"
	"tierloop/internal/wire"
)

// steppedSUT is the SUT's connection to CLOCK_ADDRESS.
type steppedSUT struct {
	expected bool // it has been started, and time waits until it connects
	conn     net.Conn
	answers  *bufio.Scanner
	unwatch  func() bool
}

func (c *steppedSUT) drop() {
	if c.conn != nil {
		c.unwatch()
		_ = c.conn.Close()
	}
	*c = steppedSUT{}
}

// awaitSUT holds the clock while the SUT loads.
func (s *session) awaitSUT() error {
	if !s.sut.expected {
		return nil
	}
	for deadline := time.After(s.SUTTimeout); ; {
		select {
		case conn := <-s.server.clocks:
			if hungUp(conn) { // a SUT that has ended: its connection may be accepted after the next one has started
				_ = conn.Close()
				continue
			}
			s.sut = steppedSUT{conn: conn, answers: bufio.NewScanner(conn), unwatch: context.AfterFunc(s.ctx, func() { _ = conn.Close() })}
			return nil
		case <-time.After(250 * time.Millisecond):
			if running, err := s.sutRuns(); err != nil || !running {
				s.sut.drop() // the coordinator knows whether it was allowed to end
				return err
			}
		case <-deadline:
			return sutFailed("the SUT has not connected to CLOCK_ADDRESS after %v, or has hung up: if it keeps its own time, set sut.clock to wall", s.SUTTimeout)
		}
	}
}

// hungUp says whether the other end has closed a TCP connection. It neither waits nor takes any bytes.
func hungUp(conn net.Conn) bool {
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return true
	}
	open := false
	_ = raw.Control(func(fd uintptr) { // it fails only on a closed connection
		n, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
		open = n > 0 || errors.Is(err, syscall.EAGAIN)
	})
	return !open
}

func (s *session) sutRuns() (bool, error) {
	health, err := api.Session.Health.Do(s.ctx, s.peer, wire.None{})
	return health.Running, err
}

// stepSUT tells the SUT the time and how much input it has, and waits until it has done its work.
func (s *session) stepSUT() error {
	c := &s.sut
	if c.conn == nil {
		return nil
	}
	newest := -1
	if s.frames != nil {
		newest = s.frames.newest
	}
	_ = c.conn.SetDeadline(time.Now().Add(s.SUTTimeout)) // it fails only as the write does
	_, err := fmt.Fprintf(c.conn, `{"time_us":%d,"frame":%d,"fc_bytes":%d,"gcs_bytes":%d}`+"\n", s.now.UnixMicro(), newest, s.tap.sent, s.station.sent)
	if err != nil || !c.answers.Scan() {
		return s.lostSUT(errors.Join(err, c.answers.Err()))
	}
	var sent struct {
		FC  int64 `json:"fc_bytes"`
		GCS int64 `json:"gcs_bytes"`
	}
	if err := json.Unmarshal(c.answers.Bytes(), &sent); err != nil || sent.FC < s.tap.next.Await || sent.GCS < s.station.next.Await {
		return sutFailed("the SUT answered a step with %.80q: want its totals so far, as fc_bytes and gcs_bytes", c.answers.Text())
	}
	s.tap.next.Await, s.station.next.Await = sent.FC, sent.GCS
	return nil
}

// lostSUT tells a SUT that has ended, which the coordinator judges, from one that runs and does not answer.
func (s *session) lostSUT(cause error) error {
	s.sut.drop()
	if errors.Is(cause, os.ErrDeadlineExceeded) {
		return sutFailed("the SUT has not answered a step of the clock for %v", s.SUTTimeout)
	}
	for deadline := time.Now().Add(min(s.SUTTimeout, 10*time.Second)); time.Now().Before(deadline); poll.Sleep(s.ctx, 50*time.Millisecond) {
		if running, err := s.sutRuns(); err != nil || !running {
			return err
		}
	}
	return sutFailed("the SUT closed its connection to the clock, and is still running")
}
