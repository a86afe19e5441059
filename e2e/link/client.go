package link

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"

	"tierloop/internal/wire"
)

// ControlPort is where a tap and the ground station take clients.
const ControlPort = 5790

const (
	subscribe wire.Stream[Start]              = "link.subscribe"
	reset     wire.Call[wire.None, wire.None] = "link.reset"
)

// Client is a connection to a control port. It is safe for concurrent use.
// The ground station serves only Subscribe and Reset.
type Client struct{ peer *wire.Peer }

// Dial connects to a control port, such as "inav-sitl:5790".
func Dial(ctx context.Context, dial wire.DialFunc, address string) (*Client, error) {
	peer, err := wire.Dial(ctx, dial, address)
	if err != nil {
		return nil, err
	}
	return &Client{peer}, nil
}

// Close abandons the client's subscriptions and calls.
func (c *Client) Close() error { return c.peer.Close() }

// Reset starts a new window of records. Fresh does that too.
func (c *Client) Reset(ctx context.Context) error {
	_, err := reset.Do(ctx, c.peer, wire.None{})
	return err
}

// Start is where a subscription begins.
type Start uint8

// The places to begin.
const (
	FromNow    Start = iota
	FromWindow       // the last Fresh or Reset
)

// Subscription delivers a link's records in order: all of them, or an error.
type Subscription struct {
	conn *wire.Conn
	in   *bufio.Reader
}

// Subscribe returns once recording has begun. The subscription fails when ctx ends.
func (c *Client) Subscribe(ctx context.Context, from Start) (*Subscription, error) {
	conn, err := subscribe.Open(ctx, c.peer, from)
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

// Next waits for a record. After End and the last record it returns io.EOF.
func (s *Subscription) Next() (Record, error) { return readRecord(s.in) }

// All yields records until the end, or an error once. It closes the subscription.
func (s *Subscription) All() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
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

// Window returns every record since the last Fresh or Reset.
func (c *Client) Window(ctx context.Context) ([]Record, error) {
	s, err := c.Subscribe(ctx, FromWindow)
	if err != nil {
		return nil, err
	}
	_ = s.End() // a lost connection shows when reading
	var records []Record
	for r, err := range s.All() {
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	return records, nil
}
