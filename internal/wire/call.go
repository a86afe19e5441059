package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// None is the request or the answer of a call that has none.
type None struct{}

// Stream names a request that is followed by bytes in either direction.
// Declare it once, as a constant that both sides share.
type Stream[Request any] string

// Call names a request with one answer.
type Call[Request, Answer any] string

// Mux holds the handlers of one side. Register them before connecting.
type Mux struct {
	handlers map[string]func(context.Context, json.RawMessage, io.ReadWriter) error
}

type opening struct {
	Name    string
	Request json.RawMessage
}

const maxOpening = 256 << 20

// Handle serves the stream with f, whose context ends when the caller closes
// the stream or is lost. The caller reads f's error, or io.EOF, after f's data.
func (s Stream[Request]) Handle(m *Mux, f func(context.Context, Request, io.ReadWriter) error) {
	if m.handlers == nil {
		m.handlers = map[string]func(context.Context, json.RawMessage, io.ReadWriter) error{}
	}
	m.handlers[string(s)] = func(ctx context.Context, raw json.RawMessage, rw io.ReadWriter) error {
		var request Request
		if err := json.Unmarshal(raw, &request); err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
		return f(ctx, request, rw)
	}
}

// Open starts the stream. It is closed when ctx ends, if not before.
func (s Stream[Request]) Open(ctx context.Context, p *Peer, request Request) (*Conn, error) {
	raw, err := json.Marshal(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	head, _ := json.Marshal(opening{string(s), raw}) // a string and valid JSON
	conn, err := abandon(ctx, func() (*Conn, error) {
		stream, err := p.session.OpenStream()
		if err != nil {
			return nil, ErrClosed
		}
		conn := newConn(stream)
		_, err = stream.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(head))), head...))
		return conn, lost(err)
	}, func(c *Conn) { _ = c.Close() })
	if err != nil {
		return nil, err
	}
	conn.unwatch = context.AfterFunc(ctx, func() { _ = conn.abort() })
	return conn, nil
}

// Send opens the stream, lets write fill it, and waits for the handler's verdict.
func (s Stream[Request]) Send(ctx context.Context, p *Peer, request Request, write func(io.Writer) error) error {
	conn, err := s.Open(ctx, p, request)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := write(conn); err != nil {
		return err
	}
	if err := conn.CloseWrite(); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, conn)
	return err
}

// Handle answers the call with f.
func (c Call[Request, Answer]) Handle(m *Mux, f func(context.Context, Request) (Answer, error)) {
	Stream[Request](c).Handle(m, func(ctx context.Context, request Request, rw io.ReadWriter) error {
		answer, err := f(ctx, request)
		if err != nil {
			return err
		}
		return json.NewEncoder(rw).Encode(answer)
	})
}

// Do makes the call and waits for its answer, or for ctx to end.
func (c Call[Request, Answer]) Do(ctx context.Context, p *Peer, request Request) (Answer, error) {
	var answer Answer
	conn, err := Stream[Request](c).Open(ctx, p, request)
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	err = json.NewDecoder(conn).Decode(&answer)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return answer, err
}

func (m *Mux) serve(conn *Conn) {
	defer conn.Conn.Close()
	head, err := readOpening(conn.in)
	if err != nil {
		return
	}
	if m == nil || m.handlers[head.Name] == nil {
		_ = conn.send(chunkError, fmt.Appendf(nil, "the other side does not know %q: is it the same tierloop build?", head.Name))
		return
	}

	// Reading ahead of the handler is what notices that the caller has left.
	ctx, cancel := context.WithCancel(context.Background())
	input, feed := io.Pipe()
	go func() {
		defer cancel()
		_, err := io.CopyBuffer(feed, struct{ io.Reader }{conn}, make([]byte, 64<<10))
		_ = feed.CloseWithError(err)
		_, _ = io.Copy(io.Discard, conn.in)
		_ = conn.SetWriteDeadline(time.Now())
	}()
	err = m.handlers[head.Name](ctx, head.Request, struct {
		io.Reader
		io.Writer
	}{input, conn})
	_ = input.Close()
	if err != nil {
		message := err.Error()
		_ = conn.send(chunkError, []byte(message[:min(len(message), maxChunk)]))
		return
	}
	_ = conn.CloseWrite()
}

func readOpening(r *bufio.Reader) (opening, error) {
	var head opening
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return head, err
	}
	if size > maxOpening {
		return head, errors.New("request too large")
	}
	raw := make([]byte, size)
	if _, err := io.ReadFull(r, raw); err != nil {
		return head, err
	}
	return head, json.Unmarshal(raw, &head)
}
