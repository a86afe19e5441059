package probe

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"tierloop/e2e/fc"
	"tierloop/e2e/geo"
	"tierloop/internal/base/exit"
	"tierloop/internal/fc/firmware"
)

const (
	fixPeriod    = 200 * time.Millisecond
	armedPeriod  = 250 * time.Millisecond
	armedTimeout = 2 * time.Second
)

// Fix is a position to inject.
type Fix struct {
	geo.Point
	Alt float64 // metres above sea level
}

// ParseFix reads "LAT,LON" or "LAT,LON,ALT".
func ParseFix(s string) (Fix, error) {
	var fix Fix
	numbers := []*float64{&fix.Lat, &fix.Lon, &fix.Alt}
	parts := strings.Split(s, ",")
	if len(parts) < 2 || len(parts) > len(numbers) {
		return fix, errors.New("want LAT,LON or LAT,LON,ALT in decimal degrees and metres, such as 50.0812,36.1123")
	}
	for i, part := range parts {
		var err error
		if *numbers[i], err = strconv.ParseFloat(strings.TrimSpace(part), 64); err != nil {
			return fix, fmt.Errorf("%q is not a decimal number", part)
		}
	}
	switch {
	case !fix.Valid():
		return fix, errors.New("want a latitude within ±90 and a longitude within ±180")
	case fix.Point == geo.Point{}:
		return fix, errors.New("0,0 is what a controller reports when it has no position")
	case !(fix.Alt >= -1000 && fix.Alt <= 30000):
		return fix, errors.New("want an altitude from -1000 to 30000 m")
	}
	return fix, nil
}

func inject(ctx context.Context, c firmware.Observer, options Options, simulated bool, show printer) error {
	if err := checkSafe(ctx, c); err != nil {
		return fmt.Errorf("nothing was injected: %w", err)
	}
	if !simulated {
		defer show("WARNING", "the controller now holds a false position: reboot it before any flight")
	}
	show("injecting", "%s at 5 Hz for up to %s", options.Inject.Point, options.InjectFor)

	injecting, stop := context.WithCancelCause(ctx)
	streamed := make(chan struct{})
	go func() { stop(guard(injecting, c)) }()
	go func() { defer close(streamed); stop(stream(injecting, c, *options.Inject)) }()
	waiting, cancel := context.WithTimeout(injecting, options.InjectFor)
	defer cancel()
	verdict, err := fc.Await(waiting, c, c.Highest(), options.Inject.Point)
	stopped := context.Cause(injecting)
	stop(nil)
	_ = c.Close() // frees a send that is stuck
	<-streamed
	switch {
	case stopped != nil:
		return fmt.Errorf("injection stopped: %w", stopped)
	case err != nil:
		return err
	}
	show("took it", "%s", verdict)
	if verdict.Uptake < c.Highest() {
		return exit.Errorf(exit.Failed, "the position was not %s within %s: %s", c.Highest(), options.InjectFor, verdict.Seen)
	}
	return nil
}

// checkSafe takes only a positive answer as disarmed, never silence.
func checkSafe(ctx context.Context, c firmware.Observer) error {
	if err := c.Alone(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, armedTimeout)
	defer cancel()
	armed, err := c.Armed(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("cannot confirm that the controller is disarmed: %w", err)
	case armed:
		return errors.New("the controller is armed")
	}
	return nil
}

// guard returns as soon as it is no longer safe to inject.
func guard(ctx context.Context, c firmware.Observer) error {
	return every(ctx, armedPeriod, func() error { return checkSafe(ctx, c) })
}

func stream(ctx context.Context, c firmware.Observer, fix Fix) error {
	return every(ctx, fixPeriod, func() error { return c.SendFix(ctx, fix.Point, fix.Alt) })
}

func every(ctx context.Context, period time.Duration, do func() error) error {
	tick := time.NewTicker(period)
	defer tick.Stop()
	for ctx.Err() == nil {
		if err := do(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-tick.C:
		}
	}
	return ctx.Err()
}
