package bench

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"

	"tierloop/internal/bench/agent"
	"tierloop/internal/config"
	"tierloop/internal/docker/egress"
)

// Addresses turns addresses in e2e-net into ends of tunnels to them on the SUT's
// loopback. An https address stays, and is allowed: its certificate names its host.
func (b *Bench) Addresses(ctx context.Context, peers config.Addresses) (config.Addresses, error) {
	if u, err := url.Parse(peers.FC); err == nil && b.Config.Bench.FCSerial != "" {
		// Every tap takes a stream of bytes on the SUT's port.
		b.mu.Lock()
		b.serialTo, peers.FC = u.Host, ""
		b.mu.Unlock()
	}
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

// dialForwarded dials into e2e-net for the board, but only an address that Addresses gave it.
func (b *Bench) dialForwarded(ctx context.Context, network, address string) (net.Conn, error) {
	b.mu.Lock()
	_, given := b.forwards[agent.Target{Network: network, Address: address}]
	given = given || network == "tcp" && address == b.serialTo
	b.mu.Unlock()
	if !given {
		return nil, fmt.Errorf("%s/%s is not one of the SUT's links", address, network)
	}
	return b.Dial(ctx, network, address)
}

// DialSUT connects to a TCP port on the SUT's loopback.
func (b *Bench) DialSUT(ctx context.Context, port int) (net.Conn, error) {
	return b.peer.Tunnel(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
}

// allowedAddresses adds the satellite service's own to the user's.
func (b *Bench) allowedAddresses() []string {
	addresses := slices.Clone(b.Config.Bench.AllowAddresses)
	for _, address := range []string{b.Config.Satellite.URL, b.Config.Satellite.Auth.Credentials().TokenURL} {
		if u, err := url.Parse(address); err == nil && u.Host != "" && (u.Scheme == "https" || address != b.Config.Satellite.URL) {
			addresses = append(addresses, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])))
		}
	}
	return addresses
}

// ProbeEgress tries to get out of the SUT's network, also to the user's targets.
func (b *Bench) ProbeEgress(ctx context.Context, targets []string) (egress.Report, error) {
	report, err := agent.CallEgress.Do(ctx, b.peer, targets)
	return report, b.explain(err)
}
