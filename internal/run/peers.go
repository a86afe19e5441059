package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/link"
	"tierloop/internal/docker/compose"
	"tierloop/internal/evidence/results"
	"tierloop/internal/fc"
)

// Each of these makes one of the SUT's peers fresh for a scenario, and arranges
// for its evidence to be stored afterwards.

func (a *attempt) freshFlightController(ctx context.Context) error {
	adapter := e2e.Adapter(a.item.Adapter)
	name := tapService[adapter]
	client := a.stack.services[name].link
	var options link.FreshOptions
	if a.needs(e2e.GroundStation) {
		options.GroundStation = compose.GCS + ":14551"
	}
	firmware, err := client.Fresh(ctx, options)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if firmware.StandIn && a.cfg.RealFC(adapter) {
		return notReady{fmt.Errorf("%s runs a stand-in, and this run needs real firmware\n  give that service real firmware, or ask for less with --fc stand-in", name)}
	}
	file, write, standIn := results.FCTlog, link.WriteTlog, results.StandInArduPilot
	if adapter == e2e.INav {
		file, write, standIn = results.FCMSPLog, link.WriteMSPLog, results.StandInINav
	}
	a.used(string(adapter), standIn, firmware.StandIn)
	a.learn(func(facts *results.Run) { facts.Versions[string(adapter)] = firmware.Version })
	a.tap = client
	a.env.Tap = controlAddress(name)
	a.env.Observer = observerAddress(adapter)

	if a.needs(e2e.FlightData) {
		// The simulated aircraft stands somewhere else, and the SUT must not hear of it.
		if err := client.Substitute(ctx); err != nil {
			return err
		}
	}
	stopRecording, err := a.record(client, file, write)
	if err != nil {
		return err
	}
	a.afterwards(func(ctx context.Context) error {
		return errors.Join(a.checkFirmware(ctx), stopRecording(ctx), client.Stop(ctx))
	})
	return nil
}

func observerAddress(adapter e2e.Adapter) string {
	c, _ := fc.Named(string(adapter))
	return c.ObserverAddress()
}

// checkFirmware stops the scenario if its firmware has died.
func (a *attempt) checkFirmware(ctx context.Context) error {
	status, err := a.tap.Status(ctx)
	if err == nil && status.Err() != nil {
		a.outcome.Breakf("%v", status.Err())
		a.halt()
	}
	return err
}

func (a *attempt) freshGroundStation(ctx context.Context) error {
	client := a.stack.services[compose.GCS].link
	if err := client.Reset(ctx); err != nil {
		return err
	}
	a.env.GroundStation = controlAddress(compose.GCS)
	stopRecording, err := a.record(client, results.GCSTlog, link.WriteTlog)
	if err == nil {
		a.afterwards(stopRecording)
	}
	return err
}

// record streams a link's window to a file, until stop has let it run out.
func (a *attempt) record(client *link.Client, name string, write func(io.Writer, iter.Seq2[link.Record, error]) error) (stop func(context.Context) error, err error) {
	subscription, err := client.Subscribe(a.stack.ctx, link.FromWindow)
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
	a.env.SatelliteMock = true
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
