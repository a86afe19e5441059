package tap_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"tierloop/internal/fc/control"
	"tierloop/internal/fc/drivers"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/fc/tap"
	"tierloop/internal/test/testenv"
	"tierloop/internal/wire"
)

// starving is a firmware that gets no processor time until it is fed.
type starving struct {
	firmware.Driver
	firmware.Machine
	fed chan struct{}
}

func (s starving) Boot(ctx context.Context, i *firmware.Instance) (_ firmware.Machine, err error) {
	s.Machine, err = s.Driver.Boot(ctx, i)
	return s, err
}

func (s starving) Advance(ctx context.Context, to time.Duration) error {
	<-s.fed
	return s.Machine.Advance(ctx, to)
}

func TestAStarvedFirmwareIsReportedAndCatchesUp(t *testing.T) {
	t.Parallel()
	const stall = 500 * time.Millisecond
	source, fed := testenv.Must(drivers.Named("ardupilot")), make(chan struct{})
	source.Driver = starving{Driver: source.Driver, fed: fed}
	served := testenv.Must(tap.Listen(tap.Config{Source: source, Host: "127.0.0.1"}))
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var serving sync.WaitGroup
	serving.Go(func() { _ = served.Serve(ctx) })
	defer serving.Wait()
	defer stop()
	client := testenv.Must(control.Dial(ctx, wire.Direct, served.Control.String(), ""))
	booted := testenv.Must(client.Fresh(ctx, control.Options{Loop: conditions(1, 0)})).Booted
	steps := testenv.Must(client.Steps(ctx))

	time.Sleep(stall)
	if lag := testenv.Must(steps.Do(control.Step{})).Lag; lag < stall*9/10 {
		t.Errorf("after %s without running, its lag is %s", stall, lag)
	}
	close(fed)
	for now := time.Since(booted); testenv.Must(steps.Do(control.Step{})).Truth.At < now; {
		time.Sleep(10 * time.Millisecond) // the step fails when ctx ends
	}
}
