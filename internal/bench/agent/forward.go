//go:build linux

package agent

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"

	"tierloop/internal/bench/sandbox"
	"tierloop/internal/wire"
	"tierloop/internal/wire/accept"
)

// forwarder is all that leads out of the SUT's network: to e2e-net inside the
// runner's connection, and to the addresses that the user allows. Its listeners
// last as long as the lease.
type forwarder struct {
	network *sandbox.Network
	runner  *wire.Peer
	flows   sync.Map // flow to net.Conn
}

// flow is the datagrams between one of the SUT's sockets and one of ours.
type flow struct {
	ours   *net.UDPConn
	theirs netip.AddrPort
}

// dialer opens the far end of one of the SUT's connections.
type dialer func() (net.Conn, error)

func (f *forwarder) forward(_ context.Context, to Target) (string, error) {
	return f.listen(to.Network, "127.0.0.1:0", func() (net.Conn, error) { return f.runner.Tunnel(context.Background(), to.Network, to.Address) })
}

// allow stands in for each HOST:PORT, and relays to it from the board's own
// network. It returns the lines of /etc/hosts that lead the names here.
func (f *forwarder) allow(addresses []string) (hosts string, _ error) {
	known, unused := map[string]netip.Addr{"localhost": netip.MustParseAddr("127.0.0.1")}, netip.MustParseAddr("127.77.0.1")
	for _, address := range slices.Compact(slices.Sorted(slices.Values(addresses))) {
		host, port, err := net.SplitHostPort(address)
		if ip, notIP := netip.ParseAddr(host); err == nil && !known[host].IsValid() {
			if notIP != nil {
				ip, unused, hosts = unused, unused.Next(), hosts+fmt.Sprintln(unused, host)
			}
			known[host], err = ip, f.network.Own(ip)
		}
		for _, network := range []string{"tcp", "udp"} {
			if err == nil {
				_, err = f.listen(network, net.JoinHostPort(known[host].String(), port), func() (net.Conn, error) { return net.Dial(network, address) })
			}
		}
		if err != nil {
			return "", fmt.Errorf("cannot let the SUT reach %s: %w", address, err)
		}
	}
	return hosts, nil
}

func (f *forwarder) listen(network, address string, dial dialer) (bound string, err error) {
	err = f.network.Do(func() error {
		if network == "udp" {
			socket, err := net.ListenPacket(network, address)
			if err == nil {
				bound = socket.LocalAddr().String()
				go f.relayDatagrams(socket.(*net.UDPConn), dial)
			}
			return err
		}
		listener, err := net.Listen(network, address)
		if err == nil {
			bound = listener.Addr().String()
			go func() { _ = accept.Each(listener, func(conn net.Conn) { relayStream(conn, dial) }) }()
		}
		return err
	})
	return bound, err
}

// dialSUT dials inside the SUT's network. The address must be numeric, since Go
// may dial a name from another thread, which is outside that network.
func (f *forwarder) dialSUT(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = f.network.Do(func() error { conn, err = wire.Direct(ctx, network, address); return err })
	return conn, err
}

// relayStream hangs up on the SUT when the far end refuses or leaves.
func relayStream(conn net.Conn, dial dialer) {
	if far, err := dial(); err == nil {
		_ = wire.Splice(far, conn)
	}
}

// relayDatagrams drops what it cannot deliver, as a network would.
func (f *forwarder) relayDatagrams(socket *net.UDPConn, dial dialer) {
	datagram := make([]byte, 64<<10)
	for {
		n, sender, err := socket.ReadFromUDPAddrPort(datagram)
		if err != nil {
			return
		}
		key := flow{socket, sender}
		far, ok := f.flows.Load(key)
		if !ok {
			conn, err := dial()
			if err != nil {
				continue
			}
			far = conn
			f.flows.Store(key, conn)
			go f.relayReplies(key, conn)
		}
		_, _ = far.(net.Conn).Write(datagram[:n])
	}
}

func (f *forwarder) relayReplies(key flow, far net.Conn) {
	defer far.Close()
	defer f.flows.CompareAndDelete(key, far)
	datagram := make([]byte, 64<<10)
	for {
		n, err := far.Read(datagram)
		if err != nil {
			return
		}
		_, _ = key.ours.WriteToUDPAddrPort(datagram[:n], key.theirs)
	}
}

// dropFlows forgets the sockets of a SUT that has ended; UDP does not say so.
func (f *forwarder) dropFlows() {
	f.flows.Range(func(key, far any) bool {
		f.flows.Delete(key)
		_ = far.(net.Conn).Close()
		return true
	})
}
