package control

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"

	"tierloop/e2e/link"
	"tierloop/internal/wire"
	"tierloop/internal/wire/token"
)

// Port is where a tap and the ground station take clients.
const Port = 5790

const (
	prepare   wire.Call[Options, Firmware]    = "tap.prepare"
	fresh     wire.Call[Options, Firmware]    = "link.fresh"
	stop      wire.Call[wire.None, wire.None] = "tap.stop"
	status    wire.Call[wire.None, Status]    = "tap.status"
	subscribe wire.Stream[wire.None]          = "link.subscribe"
)

// Client is a connection to a control port. It is safe for concurrent use.
// The ground station serves all but Prepare, Stop and Status.
type Client struct{ peer *wire.Peer }

// Dial connects to a control port, such as "inav-sitl:5790". A service that
// has no token file takes any token.
func Dial(ctx context.Context, dial wire.DialFunc, address, secret string) (*Client, error) {
	peer, err := wire.Dial(ctx, token.Present(dial, secret), address)
	if err != nil {
		return nil, err
	}
	return &Client{peer}, nil
}

// Close abandons the client's subscriptions and calls.
func (c *Client) Close() error { return c.peer.Close() }

// Prepare boots a firmware for a later Fresh with these options, unless one is
// waiting already, and returns when it is ready. It is a tap's readiness probe.
func (c *Client) Prepare(ctx context.Context, options Options) (Firmware, error) {
	return prepare.Do(ctx, c.peer, options)
}

// Fresh puts a newly booted, configured and keyed firmware behind the tap. It
// disconnects the SUT and observers, clears the impairment, and starts a new
// window of records.
func (c *Client) Fresh(ctx context.Context, options Options) (Firmware, error) {
	return fresh.Do(ctx, c.peer, options)
}

// Stop ends the firmware in use. Its records stay, and prepared ones keep waiting.
func (c *Client) Stop(ctx context.Context) error {
	_, err := stop.Do(ctx, c.peer, wire.None{})
	return err
}

// Status reports on the firmware in use.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return status.Do(ctx, c.peer, wire.None{})
}

// Steps starts a series of steps, which ends with ctx or with its first error.
func (c *Client) Steps(ctx context.Context) (*wire.Caller[Step, Stepped], error) {
	return Steps.Open(ctx, c.peer)
}

// Subscription delivers a window's records in order: all of them, or an error.
type Subscription struct {
	conn *wire.Conn
	in   *bufio.Reader
}

// Subscribe follows the records from the last Fresh until End or the next
// Fresh. The subscription fails when ctx ends.
func (c *Client) Subscribe(ctx context.Context) (*Subscription, error) {
	conn, err := subscribe.Open(ctx, c.peer, wire.None{})
	if err != nil {
		return nil, err
	}
	s := &Subscription{conn, bufio.NewReaderSize(conn, blockSize)}
	if _, err := s.in.ReadByte(); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return s, nil
}

// Next waits for a record. After the last one it returns io.EOF.
func (s *Subscription) Next() (link.Record, error) { return readRecord(s.in) }

// All yields records until the end, or an error once. It closes the subscription.
func (s *Subscription) All() iter.Seq2[link.Record, error] {
	return func(yield func(link.Record, error) bool) {
		defer s.Close()
		for {
			r, err := s.Next()
			if errors.Is(err, io.EOF) || !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// End lets the subscription run out after everything recorded so far. It may
// be called while another goroutine waits for a record.
func (s *Subscription) End() error { return s.conn.CloseWrite() }

// Close abandons the subscription.
func (s *Subscription) Close() error { return s.conn.Close() }

// Window returns every record since the last Fresh. For a long flight, Subscribe
// and End give the same without holding them all in memory.
func (c *Client) Window(ctx context.Context) ([]link.Record, error) {
	s, err := c.Subscribe(ctx)
	if err != nil {
		return nil, err
	}
	_ = s.End() // a lost connection shows when reading
	var records []link.Record
	for r, err := range s.All() {
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	return records, nil
}
