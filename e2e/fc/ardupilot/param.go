package ardupilot

import (
	"context"
	"errors"
	"fmt"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
)

// ErrNoParam reports a name that the firmware does not have. Case matters.
var ErrNoParam = errors.New("no such parameter")

const (
	maxParamName = 16
	markers      = 16 // the lowest parameter indexes, taken in turn
	proofs       = 3  // marker answers that show a name to be absent, on a lossy link too
)

// Param reads a parameter. Integers come converted by value.
func (o *Observer) Param(ctx context.Context, name string) (float32, error) {
	if len(name) == 0 || len(name) > maxParamName {
		return 0, fmt.Errorf("%q: %w: names have 1 to %d characters", name, ErrNoParam, maxParamName)
	}
	select {
	case o.paramTurn <- struct{}{}:
		defer func() { <-o.paramTurn }()
	case <-ctx.Done():
		return 0, fmt.Errorf("no value of %s: other reads were under way: %w", name, context.Cause(ctx))
	}

	// For an unknown name 4.6 is silent, and 4.7 often sends its error to another
	// link. A timeout would take a slow autopilot for one without the parameter.
	// But reads are answered in order, so each retry also reads a marker that
	// exists: an answer to that, with none to ours, is proof.
	o.marker = (o.marker + 1) % markers
	marker, passed := o.marker, 0
	var answer *apm.MessageParamValue
	err := o.exchange(ctx, "value of "+name, func(to mavlink.Address, try int) []mavlink.Message {
		return []mavlink.Message{
			&apm.MessageParamRequestRead{TargetSystem: to.System, TargetComponent: to.Component, ParamId: name, ParamIndex: -1},
			&apm.MessageParamRequestRead{TargetSystem: to.System, TargetComponent: to.Component, ParamIndex: int16(marker)},
		}[:min(try+1, 2)]
	}, func(f mavlink.Frame) bool {
		if value, ok := mavlink.As[*apm.MessageParamValue](f); ok && value.ParamId == name {
			answer = value
		} else if ok && value.ParamIndex == marker {
			passed++
		}
		failure, failed := mavlink.As[*apm.MessageParamError](f)
		return answer != nil || passed == proofs ||
			failed && failure.ParamId == name && failure.TargetSystem == Source.System && failure.Error == apm.MAV_PARAM_ERROR_DOES_NOT_EXIST
	})
	switch {
	case err != nil:
		return 0, err
	case answer == nil:
		return 0, fmt.Errorf("%s: %w", name, ErrNoParam)
	}
	return answer.ParamValue, nil
}

// SetParam sets a parameter and waits until the autopilot echoes that value.
// Some, such as GPS1_TYPE, take effect only after a reboot.
func (o *Observer) SetParam(ctx context.Context, name string, value float32) error {
	last, err := o.Param(ctx, name)
	if err != nil {
		return err
	}
	err = o.exchange(ctx, fmt.Sprintf("echo of %s = %v", name, value), func(to mavlink.Address, _ int) []mavlink.Message {
		return []mavlink.Message{&apm.MessageParamSet{
			TargetSystem: to.System, TargetComponent: to.Component,
			ParamId: name, ParamValue: value, ParamType: apm.MAV_PARAM_TYPE_REAL32,
		}}
	}, func(f mavlink.Frame) bool {
		echo, ok := mavlink.As[*apm.MessageParamValue](f)
		if !ok || echo.ParamId != name {
			return false
		}
		last = echo.ParamValue
		return last == value
	})
	if err != nil {
		return fmt.Errorf("%s is still %v: %w", name, last, err)
	}
	return nil
}

// setting returns the first of the names that exists. It reads each only once,
// because the autopilot announces every change on every link.
func (o *Observer) setting(ctx context.Context, names ...string) (name string, value float32, err error) {
	for _, name := range names {
		if look(o, func(s *state) (known bool) { value, known = s.params[name]; return known }) {
			return name, value, nil
		}
	}
	for _, name := range names {
		if value, err = o.Param(ctx, name); !errors.Is(err, ErrNoParam) {
			return name, value, err
		}
	}
	return "", 0, err
}
