// Package worker owns what runs inside e2e-runner: it is the coordinator's
// way into e2e-net, serves the SUT's files, and runs each scenario as a child
// process, so that a hang or a crash costs one row.
package worker

import (
	"context"
	"io"

	"tierloop/internal/service/site"
	"tierloop/internal/wire"
)

// The volumes as e2e-runner mounts them.
var mounts = site.Dirs{FDR: "/site/fdr", Tiles: "/site/tiles", Frames: "/site/frames"}

// Serve answers the coordinator on conn until it leaves.
func Serve(ctx context.Context, conn io.ReadWriteCloser) error {
	if err := adoptOrphans(); err != nil {
		return err
	}
	var mux wire.Mux
	if err := site.Handle(&mux, mounts); err != nil {
		return err
	}
	wire.HandleTunnels(&mux, wire.Direct)
	callName.Handle(&mux, new(hosts).name)
	handleShortcut(ctx, &mux)
	children := new(children)
	children.handle(&mux)
	wire.Accept(conn, &mux).Wait(ctx)
	return children.sweep()
}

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
