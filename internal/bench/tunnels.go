package bench

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"strconv"

	"tierloop/internal/bench/agent"
	"tierloop/internal/config"
)

// Addresses turns addresses in e2e-net into the board's loopback ends of
// tunnels to them. An https address stays: its certificate names its host.
func (b *Bench) Addresses(ctx context.Context, peers config.Addresses) (config.Addresses, error) {
	for _, address := range []*string{&peers.FC, &peers.GCS, &peers.Satellite} {
		u, err := url.Parse(*address)
		if err != nil || *address == "" || u.Scheme == "https" {
			continue
		}
		to := agent.Target{Network: "tcp", Address: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "80"))}
		if u.Scheme == "udp" {
			to.Network = "udp"
		}
		if u.Host, err = b.forward(ctx, to); err != nil {
			return peers, b.explain(err)
		}
		*address = u.String()
	}
	return peers, nil
}

func (b *Bench) forward(ctx context.Context, to agent.Target) (address string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.forwards[to] == "" {
		if address, err = agent.CallForward.Do(ctx, b.peer, to); err != nil {
			return "", err
		}
		b.forwards[to] = address
	}
	return b.forwards[to], nil
}

// dialForwarded keeps the board to the addresses that it was given.
func (b *Bench) dialForwarded(ctx context.Context, network, address string) (net.Conn, error) {
	b.mu.Lock()
	_, given := b.forwards[agent.Target{Network: network, Address: address}]
	b.mu.Unlock()
	if !given {
		return nil, fmt.Errorf("%s/%s is not one of the SUT's links", address, network)
	}
	return b.Dial(ctx, network, address)
}

// DialSUT connects to a TCP port on the board's loopback.
func (b *Bench) DialSUT(ctx context.Context, port int) (net.Conn, error) {
	return b.peer.Tunnel(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
}
