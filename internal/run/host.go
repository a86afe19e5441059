package run

import (
	"context"
	"net"
	"strconv"
	"time"

	"tierloop/e2e"
	"tierloop/internal/api/sut"
	"tierloop/internal/config"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/stack"
	"tierloop/internal/plan"
	"tierloop/internal/service/site"
	"tierloop/internal/service/worker"
)

// host is where the SUT runs: a container on Tier-1, a systemd unit on a bench
// on Tier-2. Nothing else differs between the tiers.
type host interface {
	// Prepare may get the next scenario's Reset under way.
	Prepare(next sut.Launch)
	// Reset makes a SUT that has never run, with its evidence going to dir.
	Reset(ctx context.Context, launch sut.Launch, dir string) error
	Start(context.Context) error
	Stop(context.Context) error
	Kill(context.Context) error
	// Exited is closed when the latest start has ended.
	Exited() <-chan struct{}
	Health(context.Context) (sut.Health, error)
	Samples() []sut.Sample
	// Finish completes the scenario's evidence.
	Finish(context.Context) error

	// Site holds the SUT's tiles, frames and FDR.
	Site() *site.Client
	// Skew is the site's clock minus the run's.
	Skew(context.Context) (time.Duration, error)
	// Addresses turns addresses in e2e-net into those that the SUT must use.
	Addresses(context.Context, config.Addresses) (config.Addresses, error)
	// Interrupted reports whether the SUT's links have stalled since Reset,
	// through no fault of its own.
	Interrupted() bool
	// DialSUT connects to one of the SUT's own TCP ports.
	DialSUT(ctx context.Context, port int) (net.Conn, error)
	// Release gives the host back.
	Release(context.Context) error
}

type containerHost struct {
	*stack.SUT
	worker *worker.Client
}

func (h containerHost) Reset(ctx context.Context, launch sut.Launch, dir string) error {
	if err := h.SUT.Reset(ctx, launch, dir); err != nil {
		return err
	}
	return h.worker.Name(ctx, compose.SUT, h.Address())
}

func (h containerHost) Site() *site.Client                        { return h.worker.Site }
func (containerHost) Skew(context.Context) (time.Duration, error) { return 0, nil }
func (containerHost) Interrupted() bool                           { return false }
func (containerHost) Release(context.Context) error               { return nil }

func (containerHost) Addresses(_ context.Context, a config.Addresses) (config.Addresses, error) {
	return a, nil
}

func (h containerHost) DialSUT(ctx context.Context, port int) (net.Conn, error) {
	return h.worker.Tunnel(ctx, "tcp", net.JoinHostPort(h.Address(), strconv.Itoa(port)))
}

// launch says how to run the SUT for an item.
func (l *lane) launch(ctx context.Context, item *plan.Item) (sut.Launch, error) {
	addresses, err := l.host.Addresses(ctx, l.cfg.Addresses(e2e.Adapter(item.Adapter), item.Scenario.Needs))
	launch := l.cfg.Launch(cellOf(item), addresses)
	l.canaries.Give(&launch)
	return launch, err
}
