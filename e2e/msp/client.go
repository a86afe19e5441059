package msp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

// ErrRefused reports that the controller answered with an error frame: it does
// not know the command, or rejects the payload.
var ErrRefused = errors.New("refused by the controller")

// Client asks a controller questions. It is safe for concurrent use.
type Client struct {
	conn io.ReadWriteCloser

	writing sync.Mutex
	turn    chan struct{} // held for one request and its reply

	mu      sync.Mutex
	waiting []waiter // in the order asked, which is the order answered

	done chan struct{}
	err  error // why reading ended
}

type waiter struct {
	command Command
	answer  chan Frame
}

// NewClient starts reading from conn, and owns it.
func NewClient(conn io.ReadWriteCloser) *Client {
	c := &Client{conn: conn, turn: make(chan struct{}, 1), done: make(chan struct{})}
	go c.read()
	return c
}

// Close closes the connection.
func (c *Client) Close() error { return c.conn.Close() }

// Send writes a message that gets no answer, such as SensorGPS.
func (c *Client) Send(m Message) error { return c.write(Encode(Request, m)) }

// Get asks for a message: msp.Get[msp.RawGPS](ctx, client).
func Get[M Message](ctx context.Context, c *Client) (M, error) {
	var m M
	payload, err := c.Call(ctx, m.Command(), nil)
	if err != nil {
		return m, err
	}
	return Unmarshal[M](payload)
}

// Call sends a request and returns the payload of its reply. MSP has no
// retries: on a link that loses frames, give ctx a short deadline.
func (c *Client) Call(ctx context.Context, command Command, payload []byte) ([]byte, error) {
	reply, err := c.call(ctx, command, payload)
	if err == nil && reply.Kind == Refusal {
		err = ErrRefused
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command, err)
	}
	return reply.Payload, nil
}

func (c *Client) call(ctx context.Context, command Command, payload []byte) (Frame, error) {
	if len(payload) > MaxRequest {
		return Frame{}, fmt.Errorf("the payload has %d bytes, and iNav ignores more than %d", len(payload), MaxRequest)
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return Frame{}, context.Cause(ctx)
	}

	// Replies carry no request number. If an abandoned request for the same
	// command may still be answered, a different question goes in between: once
	// that is answered, the old reply has come or never will.
	if c.expects(command) {
		fence := CmdAPIVersion
		if command == fence {
			fence = CmdVariant
		}
		c.forget(fence)
		if _, err := c.exchange(ctx, fence, nil); err != nil {
			return Frame{}, err
		}
	}
	return c.exchange(ctx, command, payload)
}

func (c *Client) expects(command Command) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.waiting, func(w waiter) bool { return w.command == command })
}

func (c *Client) forget(command Command) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = slices.DeleteFunc(c.waiting, func(w waiter) bool { return w.command == command })
}

func (c *Client) exchange(ctx context.Context, command Command, payload []byte) (Frame, error) {
	w := waiter{command, make(chan Frame, 1)}
	c.mu.Lock()
	c.waiting = append(c.waiting, w)
	c.mu.Unlock()
	if err := c.write(Frame{Kind: Request, Command: command, Payload: payload}.Bytes()); err != nil {
		return Frame{}, err
	}
	select {
	case reply := <-w.answer:
		return reply, nil
	case <-c.done:
		if len(w.answer) > 0 {
			return <-w.answer, nil
		}
		return Frame{}, c.err
	case <-ctx.Done():
		return Frame{}, fmt.Errorf("no answer: %w", context.Cause(ctx))
	}
}

func (c *Client) write(b []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.conn.Write(b)
	return err
}

func (c *Client) read() {
	defer close(c.done)
	scanner := bufio.NewScanner(c.conn)
	scanner.Split(Split)
	for scanner.Scan() {
		reply, err := Parse(bytes.Clone(scanner.Bytes()))
		if err != nil || reply.Kind == Request {
			continue
		}
		c.mu.Lock()
		if i := slices.IndexFunc(c.waiting, func(w waiter) bool { return w.command == reply.Command }); i >= 0 {
			c.waiting[i].answer <- reply
			c.waiting = c.waiting[i+1:] // the earlier ones were lost
		}
		c.mu.Unlock()
	}
	c.err = errors.New("the connection was closed")
	if err := scanner.Err(); err != nil {
		c.err = err
	}
}

// Split is a bufio.SplitFunc that cuts a stream into frames and runs of noise,
// keeping every byte. Parse tells the two apart.
func Split(data []byte, atEOF bool) (advance int, token []byte, err error) {
	_, n, _ := Cut(data)
	if n == 0 && atEOF {
		n = len(data)
	}
	if n == 0 {
		return 0, nil, nil
	}
	return n, data[:n], nil
}
