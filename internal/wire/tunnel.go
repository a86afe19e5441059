package wire

import (
	"context"
	"io"
	"net"
)

// DialFunc opens a "tcp" or "udp" link, as net.Dialer.DialContext does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Direct dials from this process.
func Direct(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, address)
}

type target struct{ Network, Address string }

const tunnel Stream[target] = "tunnel"

// HandleTunnels lets the other side open links through dial.
func HandleTunnels(m *Mux, dial DialFunc) {
	tunnel.Handle(m, func(ctx context.Context, to target, rw io.ReadWriter) error {
		conn, err := dial(ctx, to.Network, to.Address)
		if err != nil {
			return err
		}
		if _, err := rw.Write([]byte{0}); err != nil {
			_ = conn.Close()
			return err
		}
		return Splice(conn, rw)
	})
}

// Tunnel is a DialFunc whose links start at the other side. Datagrams keep
// their boundaries. As with any dialer, ctx bounds only the dialling.
func (p *Peer) Tunnel(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := tunnel.Open(ctx, p, target{network, address})
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(conn, make([]byte, 1)); err != nil {
		_ = conn.Close()
		return nil, err
	}
	conn.unwatch()
	return conn, nil
}

// Splice copies both ways, a datagram at a time, until either side ends. It
// closes conn, and returns the error that ended reading from it, if any.
func Splice(conn io.ReadWriteCloser, other io.ReadWriter) error {
	relay := func(dst io.Writer, src io.Reader) error {
		// The wrappers hide ReadFrom and WriteTo, which pick their own buffers.
		_, err := io.CopyBuffer(struct{ io.Writer }{dst}, struct{ io.Reader }{src}, make([]byte, 64<<10))
		return err
	}
	defer conn.Close()
	go func() {
		_ = relay(conn, other)
		_ = conn.Close()
	}()
	return relay(other, conn)
}
