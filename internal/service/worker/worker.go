// Package worker is what runs inside e2e-runner. It is the coordinator's way
// into e2e-net, serves the SUT's files, holds the scenario server, and runs each
// Go scenario as a child process, so that a hang or a crash costs one row.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"strconv"

	"tierloop/internal/api"
	"tierloop/internal/service/scenario"
	"tierloop/internal/service/site"
	"tierloop/internal/wire"
)

// The volumes as e2e-runner mounts them.
var mounts = site.Dirs{FDR: "/site/fdr", Tiles: "/site/tiles", Frames: "/site/frames"}

// tokenFile is on a volume that the harness's services have, and the SUT has not.
const tokenFile = "/control/token"

const (
	callToken     wire.Call[wire.None, string] = "worker.token"
	streamSession wire.Stream[string]          = "worker.session"
)

// Serve answers the coordinator on conn until it leaves.
func Serve(ctx context.Context, conn io.ReadWriteCloser) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	options := scenario.Options{Dial: wire.Direct, ControlToken: rand.Text()}
	var httpErr, clockErr error
	options.HTTP, httpErr = net.Listen("tcp", ":"+strconv.Itoa(api.Port))
	options.Clock, clockErr = net.Listen("tcp", ":"+strconv.Itoa(api.ClockPort))
	if err := errors.Join(httpErr, clockErr, adoptOrphans(), os.WriteFile(tokenFile, []byte(options.ControlToken), 0o644)); err != nil {
		return err
	}
	var mux wire.Mux
	if err := Handle(ctx, &mux, mounts, options); err != nil {
		return err
	}
	callName.Handle(&mux, new(hosts).name)
	handleShortcut(ctx, &mux)
	children := new(children)
	streamRun.Handle(&mux, children.run)
	wire.Accept(conn, &mux).Wait(ctx)
	return children.sweep()
}

// Handle serves all of a worker that needs no container of its own, until ctx ends.
func Handle(ctx context.Context, mux *wire.Mux, dirs site.Dirs, options scenario.Options) (err error) {
	if options.Site, err = site.Handle(mux, dirs); err != nil {
		return err
	}
	server := scenario.Start(ctx, options)
	wire.HandleTunnels(mux, options.Dial)
	callToken.Handle(mux, func(context.Context, wire.None) (string, error) { return options.ControlToken, nil })
	streamSession.Handle(mux, func(ctx context.Context, token string, rw io.ReadWriter) error {
		server.Serve(ctx, token, wire.Pipes(io.NopCloser(rw), unclosed{rw}))
		return nil
	})
	return nil
}

// unclosed is a stream that ends when its handler returns.
type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// Client is the coordinator's end.
type Client struct {
	*wire.Peer
	Site *site.Client
}

// Connect takes over the worker's standard input and output.
func Connect(conn io.ReadWriteCloser) *Client {
	peer := wire.Connect(conn, nil)
	return &Client{peer, site.On(peer)}
}

// ControlToken returns what opens the control ports of the stack's services.
func (c *Client) ControlToken(ctx context.Context) (string, error) {
	return callToken.Do(ctx, c.Peer, wire.None{})
}

// OpenSession has the scenario server answer the holder of a token, until the
// peer is closed or ctx ends. mux answers the server's calls.
func (c *Client) OpenSession(ctx context.Context, token string, mux *wire.Mux) (*wire.Peer, error) {
	conn, err := streamSession.Open(ctx, c.Peer, token)
	if err != nil {
		return nil, err
	}
	peer := wire.Accept(wire.Pipes(conn, conn), mux)
	if _, err := peer.Ping(ctx); err != nil { // the server knows the token once it answers
		return nil, errors.Join(wire.ErrClosed, peer.Close())
	}
	return peer, nil
}
