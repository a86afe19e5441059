package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"os"
	"strconv"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/link"
	"tierloop/internal/docker/compose"
	"tierloop/internal/evidence/results"
	"tierloop/internal/fc"
	"tierloop/internal/fc/control"
	"tierloop/internal/service/gcs"
)

// Each of these makes one of the SUT's peers fresh for a scenario, and arranges
// for its evidence to be stored afterwards.

// firmwareOptions say which firmware the scenario needs. chooseWorld must have run.
func (a *attempt) firmwareOptions() control.Options {
	loop := a.needs(e2e.ClosedLoop)
	options := control.Options{
		// In a replay the simulated aircraft stands somewhere else, and the SUT must not hear of it.
		Replay: a.needs(e2e.FlightData) && !loop, SecondReceiver: loop && a.item.Scenario.World.SecondReceiver,
		Params: a.cfg.FirmwareParams(a.controller.Name), Unsigned: a.cfg.FC[a.controller.Name].Unsigned,
	}
	if a.stepped {
		options.Epoch = a.cfg.Run.ReferenceDate
	}
	if loop {
		options.Loop = &a.world.Conditions
	}
	if a.needs(e2e.GroundStation) {
		options.GroundStation = a.stack.reach(net.JoinHostPort(compose.GCS, strconv.Itoa(gcs.Port)))
	}
	return options
}

func (a *attempt) freshFlightController(ctx context.Context) (err error) {
	c, options := a.controller, a.firmwareOptions()
	client := a.stack.services[c.Service].link
	if container, ok := a.stack.host.(containerHost); ok && a.needs(e2e.SUT) {
		options.SUTHosts = []string{container.Address()}
	}
	if a.firmware, err = client.Fresh(ctx, options); err != nil {
		return fmt.Errorf("%s: %w", c.Service, err)
	}
	if a.firmware.StandIn && a.cfg.RealFC(e2e.Adapter(c.Name)) {
		return notReady{fmt.Errorf("%s runs a stand-in, and this run needs real firmware\n  give that service real firmware, or ask for less with --fc stand-in", c.Service)}
	}
	a.used(c.Name, c.StandIn, a.firmware.StandIn)
	a.learn(func(facts *results.Run) { facts.Versions[c.Name] = a.firmware.Version })
	if options.Loop != nil && c.RelayedFixes && !a.firmware.StandIn {
		a.outcome.Notef("the harness relayed the SUT's fixes into %s's simulator link, which takes no others", c.Title)
	}
	a.tap = client
	write := map[fc.Protocol]linkWriter{fc.MAVLink: link.WriteTlog, fc.MSP: link.WriteMSPLog}[c.Protocol]
	stopRecording, err := a.record(client, c.LogFile, write)
	if err != nil {
		return err
	}
	a.afterwards(func(ctx context.Context) error {
		return errors.Join(a.checkFirmware(ctx), stopRecording(ctx), client.Stop(ctx))
	})
	return nil
}

// checkFirmware stops the scenario if its firmware has died.
func (a *attempt) checkFirmware(ctx context.Context) error {
	status, err := a.tap.Status(ctx)
	if err != nil || status.Err() == nil {
		return err
	}
	if status.KilledBySUT {
		a.outcome.Crashf("%v", status.Err())
	} else {
		a.outcome.Breakf("%v", status.Err())
	}
	a.halt()
	return nil
}

func (a *attempt) freshGroundStation(ctx context.Context) error {
	client, options := a.stack.services[compose.GCS].link, a.firmwareOptions()
	if _, err := client.Fresh(ctx, control.Options{Epoch: options.Epoch, Unsigned: options.Unsigned}); err != nil {
		return err
	}
	stopRecording, err := a.record(client, results.GCSTlog, link.WriteTlog)
	if err == nil {
		a.afterwards(stopRecording)
	}
	return err
}

type linkWriter func(io.Writer, iter.Seq2[link.Record, error]) error

// record streams a link's window to a file, until stop has let it run out.
func (a *attempt) record(client *control.Client, name string, write linkWriter) (stop func(context.Context) error, err error) {
	subscription, err := client.Subscribe(a.stack.ctx)
	if err != nil {
		return nil, err
	}
	written := make(chan error, 1)
	go func() {
		defer subscription.Close()
		written <- a.writeFile(name, func(w io.Writer) error { return write(w, subscription.All()) })
	}()
	return func(ctx context.Context) error {
		_ = subscription.End() // whatever broke it, the writer reports
		select {
		case err := <-written:
			return err
		case <-ctx.Done():
			return errors.Join(fmt.Errorf("%s: %w", name, context.Cause(ctx)), subscription.Close())
		}
	}, nil
}

func (a *attempt) freshMock(ctx context.Context) error {
	mock := a.stack.services[compose.Satellite].mock
	a.afterwards(func(ctx context.Context) error {
		entries, err := mock.MockAudit(ctx)
		if err != nil {
			return err
		}
		return a.writeFile(results.SatAudit, func(w io.Writer) error {
			for _, entry := range entries {
				if err := json.NewEncoder(w).Encode(entry); err != nil {
					return err
				}
			}
			return nil
		})
	})
	return mock.Reset(ctx)
}

// freshPeer waits for a service and makes it fresh.
func (a *attempt) freshPeer(ctx context.Context, name string) error {
	if err := a.stack.services[name].await(ctx); err != nil {
		return notReady{err}
	}
	ctx, cancel := a.withTimeout(ctx, name)
	defer cancel()
	switch name {
	case compose.GCS:
		return a.freshGroundStation(ctx)
	case compose.Satellite:
		return a.freshMock(ctx)
	}
	return a.freshFlightController(ctx)
}

// notReady is a service that never became what the run needs. A new stack would not help,
// and scenarios that do not need the service can still use this one.
type notReady struct{ error }

// withTimeout bounds a call to a service, which may have frozen.
func (a *attempt) withTimeout(ctx context.Context, who string) (context.Context, context.CancelFunc) {
	timeout := max(a.cfg.Stack.ReadyTimeout, 10*time.Second)
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%s has not answered for %v", who, timeout))
}

func (a *attempt) writeFile(name string, write func(io.Writer) error) error {
	f, err := os.OpenFile(a.file(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(write(f), f.Close())
}
