// Package wire is the one protocol between our processes. It carries typed
// calls, byte streams and tunnelled links over any reliable connection:
// Docker's attach, an ssh session, a socket. Either end may call the other.
package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/hashicorp/yamux"

	"tierloop/internal/wire/accept"
)

// ErrClosed reports that the other end went away before it finished answering.
var ErrClosed = errors.New("connection lost")

// Peer is the other end of a connection.
type Peer struct {
	session *yamux.Session
}

// Connect starts the protocol on conn as the side that opened it. It answers
// the other side's calls from mux, which may be nil, and owns conn.
func Connect(conn io.ReadWriteCloser, mux *Mux) *Peer { return start(yamux.Client, conn, mux) }

// Accept is Connect for the side that did not open conn.
func Accept(conn io.ReadWriteCloser, mux *Mux) *Peer { return start(yamux.Server, conn, mux) }

// Dial connects to a Serve listener.
func Dial(ctx context.Context, dial DialFunc, address string) (*Peer, error) {
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return Connect(conn, nil), nil
}

// Serve answers every connection to l from mux until ctx ends.
func Serve(ctx context.Context, l net.Listener, mux *Mux) error {
	defer context.AfterFunc(ctx, func() { _ = l.Close() })()
	err := accept.Each(l, func(conn net.Conn) { Accept(conn, mux).Wait(ctx) })
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func start(side func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error), conn io.ReadWriteCloser, mux *Mux) *Peer {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.EnableKeepAlive = false // callers own their deadlines; see Ping
	config.MaxStreamWindowSize = 4 << 20
	config.ConnectionWriteTimeout = time.Minute
	session, err := side(&joined{ReadWriteCloser: conn}, config)
	if err != nil {
		panic(err) // only an invalid config fails
	}
	go func() {
		for {
			stream, err := session.AcceptStream()
			if err != nil {
				return
			}
			go mux.serve(newConn(stream))
		}
	}()
	return &Peer{session}
}

// Done is closed when the connection has ended.
func (p *Peer) Done() <-chan struct{} { return p.session.CloseChan() }

// Wait keeps the connection until it or ctx ends.
func (p *Peer) Wait(ctx context.Context) {
	select {
	case <-ctx.Done():
		_ = p.Close()
	case <-p.Done():
	}
}

// Close ends the connection and everything on it.
func (p *Peer) Close() error { return p.session.Close() }

// Ping measures one round trip.
func (p *Peer) Ping(ctx context.Context) (time.Duration, error) {
	return abandon(ctx, p.session.Ping, func(time.Duration) {})
}

// abandon runs f, which cannot be interrupted, but returns as soon as ctx ends.
// A result that comes too late goes to discard.
func abandon[T any](ctx context.Context, f func() (T, error), discard func(T)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result)
	go func() {
		value, err := f()
		select {
		case done <- result{value, err}:
		case <-ctx.Done():
			if err == nil {
				discard(value)
			}
		}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		var zero T
		return zero, context.Cause(ctx)
	}
}

// Pipes joins a process's output and input into one connection.
func Pipes(r io.ReadCloser, w io.WriteCloser) io.ReadWriteCloser {
	// Closing a blocking file does not interrupt a read, and yamux waits for
	// its reader when it closes, so reads pass through a pipe that does.
	pr, pw := io.Pipe()
	go func() {
		_, err := io.Copy(pw, r)
		_ = pw.CloseWithError(err)
	}()
	return pipes{pr, w, r}
}

type pipes struct {
	*io.PipeReader
	io.WriteCloser
	source io.Closer
}

func (p pipes) Close() error {
	return errors.Join(p.PipeReader.Close(), p.WriteCloser.Close(), p.source.Close())
}
