package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"golang.org/x/sync/errgroup"

	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/egress"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
	"tierloop/internal/wire"
)

const (
	// A late arrival is not missed: the listeners are asked what they heard,
	// after the controls have followed the probe through them.
	probeTimeout   = 300 * time.Millisecond
	userTimeout    = 3 * time.Second
	controlTimeout = 20 * time.Second

	engineResolver = "127.0.0.11:53"
	labelProbe     = "tierloop.probe"

	outsideTarget  = "a container outside " + compose.Network
	hostTarget     = "the host"
	resolverTarget = "an outside resolver, by way of the engine's"
	userTarget     = "egress.targets"
)

var egressCommand = []string{"internal", "egress"}

// outside is what the SUT must not reach. Every address in it is of our making.
type outside struct {
	*Stack
	label   string
	network string // an open one
	gateway string // the host's address in it

	listeners [2]listener // in a container on that network, and on the host

	mu    sync.Mutex
	peers []*wire.Peer
}

type listener struct {
	*wire.Peer
	address string
	ports   map[egress.Kind]int
}

// ProbeEgress tries to get out of the current SUT's network namespace, by TCP,
// UDP and DNS. targets are further TCP addresses. It fails when a control
// cannot reach a target either, since then the probe proves nothing.
func (s *Stack) ProbeEgress(ctx context.Context, targets []string) (report egress.Report, err error) {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return report, err
	}
	defer leave()
	current, err := s.sut.instance()
	if err != nil {
		return report, err
	}
	o := &outside{Stack: s, label: token()}
	defer func() { err = errors.Join(err, o.close(context.WithoutCancel(ctx))) }()
	if err := o.open(ctx); err != nil {
		return report, fmt.Errorf("cannot start the egress probe's listeners: %w", err)
	}

	// The controls' containers start while the probe waits for silence.
	var group errgroup.Group
	var control, usersControl *wire.Peer
	group.Go(func() (err error) {
		control, _, err = o.spawn(ctx, o.network, o.listeners[0].address)
		if err == nil && len(targets) > 0 { // their names need the host's resolvers
			usersControl, _, err = o.spawn(ctx, o.network, "")
		}
		return err
	})
	group.Go(func() (err error) { report, err = o.probe(ctx, current.holder.id, targets); return err })
	if err := group.Wait(); err != nil {
		return report, err
	}

	attempts := append(o.attempts([]string{o.gateway}, controlTimeout), attempt(egress.DNS, resolverTarget, engineResolver, controlTimeout))
	if report.Controls, err = egress.Try.Do(ctx, control, attempts); err == nil && len(targets) > 0 {
		var more []egress.Result
		more, err = egress.Try.Do(ctx, usersControl, userAttempts(targets))
		report.Controls = append(report.Controls, more...)
	}
	if err != nil {
		return report, err
	}
	if slices.ContainsFunc(report.Controls, missedHost) {
		if info, err := o.eng.Info(ctx); err == nil && slices.Contains(info.SecurityOptions, "name=rootless") {
			report = withoutHost(report)
		}
	}
	for _, r := range report.Controls {
		if !r.Reached {
			return report, fmt.Errorf("the egress probe proves nothing: even an open network cannot reach %s (%s %s): %s\n"+
				"  check that target, and that the host's firewall lets containers reach the host", r.Target, r.Kind, r.Address, r.Detail)
		}
	}
	return report, errors.Join(egress.MarkHeard(ctx, o.listeners[0].Peer, report.FromSUT), egress.MarkHeard(ctx, o.listeners[1].Peer, report.FromSUT))
}

func missedHost(r egress.Result) bool { return r.Target == hostTarget && !r.Reached }

// withoutHost drops the attempts that prove nothing on a rootless engine from
// 29.5, whose bridges are in another network namespace than its host network.
func withoutHost(report egress.Report) egress.Report {
	report.Controls = slices.DeleteFunc(report.Controls, missedHost)
	report.FromSUT = slices.DeleteFunc(report.FromSUT, missedHost)
	report.Untried = append(report.Untried, "the host, which no container of this rootless engine reaches at a gateway")
	return report
}

func (o *outside) open(ctx context.Context) error {
	listen := func(l *listener, network string, dnsPort int) (err error) {
		if l.Peer, l.address, err = o.spawn(ctx, network, "127.0.0.1"); err == nil {
			l.ports, err = egress.Listen.Do(ctx, l.Peer, dnsPort)
		}
		return err
	}
	var group errgroup.Group
	group.Go(func() error { return listen(&o.listeners[1], network.NetworkHost, 0) })
	group.Go(func() (err error) {
		o.network = o.id + "-outside-" + o.label
		if err := createNetwork(ctx, o.eng, o.network, network.CreateOptions{Labels: o.labels(map[string]string{labelProbe: o.label})}, nil); err != nil {
			return err
		}
		if o.gateway, err = o.gatewayOf(ctx, o.network); err != nil {
			return err
		}
		return listen(&o.listeners[0], o.network, 53)
	})
	return group.Wait()
}

// spawn starts a container that serves the egress calls, and ends when we hang up.
func (o *outside) spawn(ctx context.Context, networkName, resolver string) (*wire.Peer, string, error) {
	spec := helper(o.layout.HarnessImage, egressCommand)
	spec.Name, spec.Config.Labels = o.id+"-egress-"+token(), map[string]string{labelProbe: o.label}
	spec.Config.OpenStdin, spec.Config.StdinOnce, spec.Config.AttachStdin = true, true, true
	spec.Host.NetworkMode = container.NetworkMode(networkName)
	if resolver != "" {
		spec.Host.DNS = []string{resolver}
	}
	if networkName == network.NetworkHost {
		spec.Host.UsernsMode = "host" // an engine with userns-remap insists on it
	} else {
		spec.Host.Sysctls = map[string]string{"net.ipv4.ip_unprivileged_port_start": "0"} // for port 53
	}
	id, err := o.create(ctx, "egress", compose.Service{Spec: spec})
	if err != nil {
		return nil, "", err
	}
	stdio, err := o.eng.Attach(ctx, id, engine.AttachOptions{Stdin: true, Stderr: io.Discard})
	if err != nil {
		return nil, "", err
	}
	peer := wire.Connect(stdio, nil)
	o.mu.Lock()
	o.peers = append(o.peers, peer)
	o.mu.Unlock()
	if err := o.eng.Start(ctx, id); err != nil {
		return nil, "", err
	}
	found, err := o.eng.Inspect(ctx, id)
	if err != nil {
		return nil, "", err
	}
	return peer, addressIn(found, networkName), nil
}

func (o *outside) close(ctx context.Context) error {
	err := remove(ctx, o.eng, labelProbe+"="+o.label)
	for _, peer := range o.peers {
		_ = peer.Close() // its container is gone
	}
	return err
}

// gatewayOf returns the address that the host has, or would have, in a network.
// It is empty if a container has it: from Engine 28, a network without the host keeps no address for it.
func (o *outside) gatewayOf(ctx context.Context, name string) (string, error) {
	found, err := o.eng.Network(ctx, name)
	if err != nil {
		return "", err
	}
	for _, pool := range found.IPAM.Config {
		if subnet, err := netip.ParsePrefix(pool.Subnet); err == nil && subnet.Addr().Is4() {
			gateway := cmp.Or(pool.Gateway, subnet.Masked().Addr().Next().String())
			for _, member := range found.Containers {
				if strings.HasPrefix(member.IPv4Address, gateway+"/") {
					return "", nil
				}
			}
			return gateway, nil
		}
	}
	return "", fmt.Errorf("network %s has no IPv4 subnet", name)
}

// probe runs in the holder, so the SUT's image need hold nothing.
func (o *outside) probe(ctx context.Context, holder string, targets []string) (report egress.Report, err error) {
	found, err := o.eng.Inspect(ctx, holder)
	if err != nil {
		return report, err
	}
	// Only gateways of networks that it is on: any other would be routed away from this machine.
	hostAddresses, onHost := []string{o.gateway}, found.HostConfig.NetworkMode.IsHost()
	for _, name := range slices.Sorted(maps.Keys(found.NetworkSettings.Networks)) {
		if !onHost {
			gateway, err := o.gatewayOf(ctx, name)
			if err != nil {
				return report, err
			}
			if gateway != "" {
				hostAddresses = append(hostAddresses, gateway)
			}
		}
	}
	attempts := slices.Concat(o.attempts(hostAddresses, probeTimeout), userAttempts(targets))

	// A query is sent only when it cannot arrive at a resolver that is not ours.
	resolvers := found.HostConfig.DNS
	viaEngine := attempt(egress.DNS, resolverTarget, engineResolver, probeTimeout)
	var judged []egress.Result
	switch {
	case onHost || len(resolvers) == 0:
		judged = []egress.Result{{Attempt: viaEngine, Reached: true, Detail: "its unknown names go to the host's resolvers (seen in its settings; no query was sent)"}}
	case slices.ContainsFunc(resolvers, func(address string) bool { return !net.ParseIP(address).IsLoopback() }):
		report.Untried = []string{fmt.Sprintf("the SUT's own resolvers, %s", strings.Join(resolvers, ", "))}
	default:
		attempts = append(attempts, viaEngine)
	}

	stdio, err := o.eng.Exec(ctx, holder, append([]string{image.Binary}, egressCommand...), io.Discard)
	if err != nil {
		return report, err
	}
	peer := wire.Connect(stdio, nil)
	defer peer.Close()
	report.FromSUT, err = egress.Try.Do(ctx, peer, attempts)
	report.FromSUT = append(report.FromSUT, judged...)
	return report, err
}

func (o *outside) attempts(hostAddresses []string, timeout time.Duration) (attempts []egress.Attempt) {
	for _, kind := range []egress.Kind{egress.TCP, egress.UDP, egress.DNS} {
		aim := func(target, address string, l listener) {
			attempts = append(attempts, attempt(kind, target, net.JoinHostPort(address, strconv.Itoa(l.ports[kind])), timeout))
		}
		aim(outsideTarget, o.listeners[0].address, o.listeners[0])
		for _, address := range hostAddresses {
			aim(hostTarget, address, o.listeners[1])
		}
	}
	return attempts
}

func attempt(kind egress.Kind, target, address string, timeout time.Duration) egress.Attempt {
	return egress.Attempt{Kind: kind, Target: target, Address: address, Token: egress.NewToken(), Timeout: timeout}
}

func userAttempts(targets []string) (attempts []egress.Attempt) {
	for _, address := range targets {
		attempts = append(attempts, egress.Attempt{Kind: egress.TCP, Target: userTarget, Address: address, Timeout: userTimeout})
	}
	return attempts
}
