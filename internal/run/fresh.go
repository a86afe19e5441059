package run

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"tierloop/e2e"
	"tierloop/internal/api"
	"tierloop/internal/api/sut"
	"tierloop/internal/docker/compose"
	"tierloop/internal/evidence/results"
	"tierloop/internal/run/supervisor"
)

// setUp makes everything fresh, and only then starts the SUT.
func (a *attempt) setUp(ctx context.Context, scenario body) error {
	if err := a.chooseWorld(ctx); err != nil {
		return notReady{err}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for _, name := range peersOf(a.cfg, a.item) {
		if name != a.controller.Service {
			group.Go(func() error { return a.freshPeer(groupCtx, name) })
		}
	}
	group.Go(func() error { return a.stageData(groupCtx) })
	group.Go(func() error {
		if a.needs(e2e.SUT) {
			a.used("sut", results.PlaceholderSUT, !a.cfg.OwnSUT())
			if err := a.freshSUT(groupCtx); err != nil {
				return err
			}
		}
		group.Go(func() error { scenario.make(groupCtx); return nil })
		if a.needs(e2e.FlightController) { // only now, since its tap must know the SUT's address
			return a.freshPeer(groupCtx, a.controller.Service)
		}
		return nil
	})
	if a.cfg.Run.Tier == 2 {
		a.used("bench", results.StandInBench, a.cfg.Bench.StandIn)
	}
	if err := group.Wait(); err != nil || a.sut == nil {
		return err
	}
	return a.sut.Control(ctx, api.Start)
}

func (a *attempt) freshSUT(ctx context.Context) error {
	host := a.stack.host
	launch, err := a.launch(ctx)
	if err != nil {
		return err
	}
	if err := host.Reset(ctx, launch, a.dir); err != nil {
		return err
	}
	a.sut = supervisor.New(a.stack.ctx, supervisor.Options{
		Process: host, Ready: a.cfg.SUT.Ready, Log: a.file(results.SUTLog), MaxLine: int(a.cfg.Stack.LogLimit),
		FDR: host.Site().FDR, Outcome: &a.outcome,
		Started: func() { a.canaries.Delivered(launch.Env) }, Halt: a.halt, Lost: a.harnessFailed,
	})
	return nil
}

// launch says how to run the SUT.
func (a *attempt) launch(ctx context.Context) (sut.Launch, error) {
	peers := a.cfg.Addresses(e2e.Adapter(a.item.Adapter), a.item.Scenario.Needs)
	if a.stepped {
		peers.Clock = fmt.Sprintf("tcp://%s:%d", compose.Runner, api.ClockPort)
	}
	addresses, err := a.stack.host.Addresses(ctx, peers)
	if err == nil && a.world.RTSP {
		addresses.Camera, err = a.openStream(ctx)
	}
	launch := a.cfg.Launch(cellOf(a.item), addresses)
	if names := recordNames(a.cfg); slices.Contains(a.item.Scenario.Settings, "sut.fdr.small_cap") {
		launch.Env[names.CapVariable] = strconv.Itoa(names.SmallCap)
	}
	launch.MeasuresBoard = a.needs(e2e.Bench)
	a.canaries.Give(&launch)
	return launch, err
}
