package worker

import (
	"context"
	"net"
	"time"

	"tierloop/internal/service/site"
	"tierloop/internal/wire"
)

// ShortcutSocket is where the worker looks for the listener that Shortcut is given.
const ShortcutSocket = "/run/tierloop/socket"

const callShortcut wire.Call[wire.None, wire.None] = "worker.shortcut"

// Shortcut moves Site to a socket, which carries files several times faster than
// Docker's attach. It fails, and changes nothing, when the worker cannot reach l, as from an
// engine in a virtual machine. Call it before Site is used. It closes l.
func (c *Client) Shortcut(ctx context.Context, l *net.UnixListener) error {
	defer l.Close()
	if _, err := callShortcut.Do(ctx, c.Peer, wire.None{}); err != nil {
		return err
	}
	_ = l.SetDeadline(time.Now().Add(time.Second))
	conn, err := l.Accept()
	if err != nil {
		return err
	}
	direct := wire.Connect(conn, nil)
	c.Site = site.On(direct)
	go func() {
		<-c.Done()
		_ = direct.Close()
	}()
	return nil
}

// handleShortcut serves mux on ShortcutSocket too, once it is asked to, until ctx ends.
func handleShortcut(ctx context.Context, mux *wire.Mux) {
	callShortcut.Handle(mux, func(call context.Context, _ wire.None) (wire.None, error) {
		conn, err := wire.Direct(call, "unix", ShortcutSocket)
		if err == nil {
			go wire.Accept(conn, mux).Wait(ctx)
		}
		return wire.None{}, err
	})
}
