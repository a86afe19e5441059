package wire

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"io"
)

// Exchange names a series of requests, each with one answer, on one stream. It
// is for calls that come hundreds of times a second: a Call opens a stream each time.
type Exchange[Request, Answer any] string

// Handle answers each request with f. An error ends the exchange.
func (e Exchange[Request, Answer]) Handle(m *Mux, f func(context.Context, Request) (Answer, error)) {
	Stream[None](e).Handle(m, func(ctx context.Context, _ None, rw io.ReadWriter) error {
		in, out := gob.NewDecoder(bufio.NewReader(rw)), gob.NewEncoder(rw)
		for {
			var request Request
			if err := in.Decode(&request); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			answer, err := f(ctx, request)
			if err == nil {
				err = out.Encode(answer)
			}
			if err != nil {
				return err
			}
		}
	})
}

// Caller is the asking end of an exchange. It is for one goroutine at a time.
type Caller[Request, Answer any] struct {
	io.Closer
	in  *gob.Decoder
	out *gob.Encoder
}

// Open starts the exchange, which is closed when ctx ends.
func (e Exchange[Request, Answer]) Open(ctx context.Context, p *Peer) (*Caller[Request, Answer], error) {
	conn, err := Stream[None](e).Open(ctx, p, None{})
	if err != nil {
		return nil, err
	}
	return &Caller[Request, Answer]{conn, gob.NewDecoder(bufio.NewReader(conn)), gob.NewEncoder(conn)}, nil
}

// Do sends one request and waits for its answer.
func (c *Caller[Request, Answer]) Do(request Request) (answer Answer, err error) {
	if err = c.out.Encode(request); err == nil {
		err = c.in.Decode(&answer)
	}
	return answer, err
}
