// Package firmware starts flight controller firmware, real or stand-in, and
// deals with its habits, so that a tap sees both alike: a configured, keyed and
// ready instance with fresh state, whose links are always drained.
package firmware

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
)

// BootTimeout is how long a firmware has to become ready.
const BootTimeout = 60 * time.Second

// Launcher boots instances of one firmware.
type Launcher struct {
	Adapter e2e.Adapter
	Binary  string       // the makers' simulator; empty means the stand-in
	Key     *mavlink.Key // ArduPilot's signing key; nil leaves signing off
	Log     io.Writer    // gets the firmware's output, a line at a time

	mu     sync.Mutex
	eeprom []byte // iNav's configuration, made by the first boot
}

// Boot returns a ready instance, which lasts until it is closed.
func (l *Launcher) Boot(ctx context.Context) (*Instance, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, BootTimeout, fmt.Errorf("not ready after %s", BootTimeout))
	defer cancel()
	began := time.Now()
	boot := l.bootArduPilot
	if l.Adapter == e2e.INav {
		boot = l.bootINav
	}
	i, err := boot(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s did not boot: %w", l.name(), err)
	}
	i.Info = link.Firmware{Version: i.Info.Version, StandIn: l.Binary == "", BootTime: time.Since(began)}
	return i, nil
}

func (l *Launcher) name() string {
	if l.Binary == "" {
		return fmt.Sprintf("the %s stand-in", l.Adapter)
	}
	return l.Binary
}

// launch runs start, and then talk on the observer's link. If the firmware
// ends meanwhile, that is the error.
func (l *Launcher) launch(ctx context.Context, start func(*Instance) error, talk func(context.Context, *Instance, io.ReadWriteCloser) error) (*Instance, error) {
	i := newInstance(l.Log)
	if err := start(i); err != nil {
		i.Close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(i.life, cancel)()
	conn := i.Observer.borrow()
	err := talk(ctx, i, conn)
	_ = conn.Close()
	if err == nil {
		return i, nil
	}
	if death := i.Death(); death != "" {
		err = errors.New("it ended: " + death)
	}
	i.Close()
	for _, line := range i.LastLines() {
		err = fmt.Errorf("%w\n  log: %s", err, line)
	}
	return nil, err
}
