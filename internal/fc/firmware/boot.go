package firmware

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/mavlink"
	"tierloop/internal/fc"
	"tierloop/internal/sim/airframe"
)

// BootTimeout is how long a firmware has to become ready.
const BootTimeout = 60 * time.Second

// Source is where a tap gets its firmware.
type Source struct {
	Controller fc.Controller
	Driver     Driver
	Binary     string    // the makers' simulator; empty means the stand-in
	Log        io.Writer // gets the firmware's output, a line at a time
}

// Spec is all that a boot depends on; see control.Options.
type Spec struct {
	Key            *mavlink.Key // nil leaves signing off
	Loop           *flight.Conditions
	SecondReceiver bool
	Params         map[string]string
}

// Boot returns a ready instance, which lasts until it is closed.
func (s Source) Boot(ctx context.Context, spec Spec) (*Instance, error) {
	if err := s.check(spec); err != nil {
		return nil, err
	}
	began := time.Now()
	i := NewInstance(s.Binary, spec, s.Log)
	err := i.Guard(ctx, func(ctx context.Context) (err error) {
		i.Machine, err = s.Driver.Boot(ctx, i)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s did not boot: %w", cmp.Or(s.Binary, "the "+s.Controller.StandIn), err)
	}
	i.Info.StandIn, i.Info.BootTime = s.Binary == "", time.Since(began)
	return i, nil
}

func (s Source) check(spec Spec) error {
	switch {
	case spec.SecondReceiver && !s.Controller.SecondReceiver:
		return fmt.Errorf("%s cannot take a second GPS receiver", s.Controller.Title)
	case spec.SecondReceiver && spec.Loop == nil:
		return errors.New("the SUT can be the second GPS receiver only in a closed loop")
	case spec.Loop != nil:
		return airframe.Check(*spec.Loop)
	}
	return nil
}

// Guard runs a stage of the boot within BootTimeout. If that fails, it closes
// the instance, and adds the firmware's death and last lines to the error.
func (i *Instance) Guard(ctx context.Context, stage func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, BootTimeout, fmt.Errorf("not ready after %s", BootTimeout))
	defer cancel()
	defer context.AfterFunc(i.ctx, cancel)()
	err := stage(ctx)
	if err == nil {
		return nil
	}
	if death := i.Death(); death != "" {
		err = errors.New("it ended: " + death)
	}
	i.Close()
	if errors.Is(err, ErrParameter) {
		return err
	}
	for _, line := range i.LastLines() {
		err = fmt.Errorf("%w\n  log: %s", err, line)
	}
	return err
}

// ErrParameter marks a fault in the user's own firmware parameters.
var ErrParameter = errors.New("bad firmware parameter")
