package run

import (
	"context"
	"net"
	"strconv"

	"tierloop/internal/api/sut"
	"tierloop/internal/config"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/egress"
	"tierloop/internal/docker/stack"
	"tierloop/internal/run/supervisor"
	"tierloop/internal/service/site"
	"tierloop/internal/service/worker"
)

// host is where the SUT runs: a container on Tier-1, a systemd unit on a bench
// on Tier-2. Nothing else differs between the tiers.
type host interface {
	supervisor.Process
	// Reset makes a SUT that has never run, with its evidence going to dir.
	Reset(ctx context.Context, launch sut.Launch, dir string) error
	Samples() []sut.Sample
	// Finish completes the scenario's evidence.
	Finish(context.Context) error
	// Uncollected says which of the evidence paths and their files Finish left out, and why.
	Uncollected() []string

	// Site holds the SUT's tiles, frames and FDR.
	Site() *site.Client
	// Skew measures the site's clock against the run's.
	Skew(context.Context) (site.Clock, error)
	// Addresses turns addresses in e2e-net into those that the SUT must use.
	Addresses(context.Context, config.Addresses) (config.Addresses, error)
	// LinkTrouble says how the SUT's links were delayed since Reset, through no
	// fault of its own, or is empty.
	LinkTrouble() string
	// ProbeEgress tries to get out of the SUT's network, also to the user's targets.
	ProbeEgress(ctx context.Context, targets []string) (egress.Report, error)
}

type containerHost struct {
	*stack.SUT
	stack  *stack.Stack
	worker *worker.Client
}

func (h containerHost) Reset(ctx context.Context, launch sut.Launch, dir string) error {
	if err := h.SUT.Reset(ctx, launch, dir); err != nil {
		return err
	}
	return h.worker.Name(ctx, compose.SUT, h.Address())
}

func (h containerHost) Site() *site.Client                     { return h.worker.Site }
func (containerHost) Skew(context.Context) (site.Clock, error) { return site.Clock{}, nil }
func (containerHost) LinkTrouble() string                      { return "" }

func (h containerHost) ProbeEgress(ctx context.Context, targets []string) (egress.Report, error) {
	return h.stack.ProbeEgress(ctx, targets)
}

func (containerHost) Addresses(_ context.Context, a config.Addresses) (config.Addresses, error) {
	return a, nil
}

func (h containerHost) DialSUT(ctx context.Context, port int) (net.Conn, error) {
	return h.worker.Tunnel(ctx, "tcp", net.JoinHostPort(h.Address(), strconv.Itoa(port)))
}
