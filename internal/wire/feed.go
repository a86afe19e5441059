package wire

import (
	"context"
	"encoding/json"
	"errors"
	"io"
)

// Feed names a request whose answers come one by one.
type Feed[Request, Answer any] string

// Handle serves the feed with f, which passes each answer to send.
func (d Feed[Request, Answer]) Handle(m *Mux, f func(ctx context.Context, request Request, send func(Answer) error) error) {
	Stream[Request](d).Handle(m, func(ctx context.Context, request Request, rw io.ReadWriter) error {
		out := json.NewEncoder(rw)
		return f(ctx, request, func(answer Answer) error { return out.Encode(answer) })
	})
}

// Each makes the request and calls each with every answer, until either side fails or ctx ends.
func (d Feed[Request, Answer]) Each(ctx context.Context, p *Peer, request Request, each func(Answer) error) error {
	conn, err := Stream[Request](d).Open(ctx, p, request)
	if err != nil {
		return err
	}
	defer conn.Close()
	for in := json.NewDecoder(conn); ; {
		var answer Answer
		switch err := in.Decode(&answer); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		}
		if err := each(answer); err != nil {
			return err
		}
	}
}
