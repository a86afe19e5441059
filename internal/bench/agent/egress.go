//go:build linux

package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"tierloop/internal/bench/sandbox"
	"tierloop/internal/docker/egress"
	"tierloop/internal/wire"
)

// probeEgress tries to get from the SUT's network to listeners at each of the
// board's own addresses, and to the user's targets. The controls are the same
// attempts from the board's network.
func probeEgress(ctx context.Context, network *sandbox.Network, targets []string) (report egress.Report, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	board, boardErr := startProbe(ctx, func(start func() error) error { return start() })
	inside, insideErr := startProbe(ctx, network.Do)
	addresses, err := net.InterfaceAddrs()
	if err := errors.Join(boardErr, insideErr, err); err != nil {
		return report, err
	}
	ports, err := egress.Listen.Do(ctx, board, 0)
	if err != nil {
		return report, err
	}
	attempts := func(timeout time.Duration) (all []egress.Attempt) {
		for _, address := range addresses {
			if own, ok := address.(*net.IPNet); ok && own.IP.To4() != nil {
				for _, kind := range []egress.Kind{egress.TCP, egress.UDP, egress.DNS} {
					all = append(all, egress.Attempt{
						Kind: kind, Target: "the board", Address: net.JoinHostPort(own.IP.String(), strconv.Itoa(ports[kind])), Token: egress.NewToken(), Timeout: timeout,
					})
				}
			}
		}
		for _, target := range targets {
			all = append(all, egress.Attempt{Kind: egress.TCP, Target: "egress.targets", Address: target, Timeout: 3 * time.Second})
		}
		return all
	}
	if report.FromSUT, err = egress.Try.Do(ctx, inside, attempts(300*time.Millisecond)); err != nil {
		return report, err
	}
	if report.Controls, err = egress.Try.Do(ctx, board, attempts(20*time.Second)); err != nil {
		return report, err
	}
	if i := slices.IndexFunc(report.Controls, func(r egress.Result) bool { return !r.Reached }); i >= 0 {
		r := report.Controls[i]
		return report, fmt.Errorf("the egress probe proves nothing: even the board cannot reach %s (%s %s): %s", r.Target, r.Kind, r.Address, r.Detail)
	}
	return report, egress.MarkHeard(ctx, board, report.FromSUT)
}

// startProbe starts a process that serves the egress calls until ctx ends.
func startProbe(ctx context.Context, in func(start func() error) error) (*wire.Peer, error) {
	self, err := os.Executable()
	cmd := exec.CommandContext(ctx, self, "internal", "egress")
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(err, inErr, outErr); err != nil {
		return nil, err
	}
	if err := in(cmd.Start); err != nil {
		return nil, err
	}
	peer := wire.Connect(wire.Pipes(output, input), nil)
	go func() { _, _ = cmd.Wait(), peer.Close() }()
	return peer, nil
}
