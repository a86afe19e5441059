package agent

import (
	"context"
	"net"
	"net/netip"
	"sync"

	"tierloop/internal/wire"
	"tierloop/internal/wire/accept"
)

// forwarder gives the SUT loopback addresses that lead into e2e-net, inside the
// runner's connection. They last as long as the lease.
type forwarder struct {
	runner *wire.Peer
	flows  sync.Map // flow to net.Conn
}

// flow is the datagrams between one of the SUT's sockets and one of ours.
type flow struct {
	ours   *net.UDPConn
	theirs netip.AddrPort
}

func (f *forwarder) listen(_ context.Context, to Target) (string, error) {
	if to.Network == "udp" {
		socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return "", err
		}
		go f.relayDatagrams(socket, to)
		return socket.LocalAddr().String(), nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go func() { _ = accept.Each(listener, func(conn net.Conn) { f.relayStream(conn, to) }) }()
	return listener.Addr().String(), nil
}

// relayStream hangs up on the SUT when the far end refuses or leaves.
func (f *forwarder) relayStream(conn net.Conn, to Target) {
	if far, err := f.runner.Tunnel(context.Background(), to.Network, to.Address); err == nil {
		_ = wire.Splice(far, conn)
	}
}

// relayDatagrams drops what it cannot deliver, as a network would.
func (f *forwarder) relayDatagrams(socket *net.UDPConn, to Target) {
	datagram := make([]byte, 64<<10)
	for {
		n, sender, err := socket.ReadFromUDPAddrPort(datagram)
		if err != nil {
			return
		}
		key := flow{socket, sender}
		far, ok := f.flows.Load(key)
		if !ok {
			conn, err := f.runner.Tunnel(context.Background(), to.Network, to.Address)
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
