// Package probe shows the state of one flight controller, simulated or real,
// and tests whether it takes an injected position.
package probe

import (
	"context"
	"fmt"
	"io"
	"time"

	"tierloop/e2e/mavlink"
	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/fc/firmware"
)

// Options say what to probe, and how.
type Options struct {
	Driver  firmware.Driver
	Address string // see AddressForms
	Baud    int
	Key     *mavlink.Key
	Timeout time.Duration // for the controller to answer and be ready

	Inject        *Fix // the default only looks
	InjectFor     time.Duration
	AllowHardware bool
}

type printer func(label, format string, args ...any)

// Run prints what it finds to out. Its error carries the exit code.
func Run(ctx context.Context, out io.Writer, options Options) error {
	show := func(label, format string, args ...any) {
		fmt.Fprintf(out, "%-10s %s\n", label, text.Line(fmt.Sprintf(format, args...)))
	}
	looking, cancel := context.WithTimeoutCause(ctx, options.Timeout, fmt.Errorf("gave up after %s", options.Timeout))
	defer cancel()
	link, err := open(looking, options.Address, options.Baud)
	if exit.Of(err) == exit.NoVerdict {
		return fmt.Errorf("%w\n  check that the controller is running, and that no other program holds its port", err)
	}
	if err != nil {
		return err
	}
	c := options.Driver.Observe(link, options.Key)
	defer c.Close()

	simulated, err := inspect(looking, c, show)
	if err != nil {
		return fmt.Errorf("%s: %w", options.Address, err)
	}
	if options.Inject == nil {
		return nil
	}
	if !simulated && !options.AllowHardware {
		return exit.Errorf(exit.Usage, "%s is not known to be a simulator, so nothing was injected\n"+
			"  for a disarmed controller on a bench, add --allow-hardware", options.Address)
	}
	return inject(ctx, c, options, simulated, show)
}

func inspect(ctx context.Context, c firmware.Observer, show printer) (simulated bool, err error) {
	version, err := c.Version(ctx)
	if err != nil {
		return false, err
	}
	show("firmware", "%s", version)
	unready := c.Ready(ctx)
	if unready != nil && ctx.Err() != nil {
		return false, fmt.Errorf("not ready: %w", unready)
	}
	// If the link is what failed, the next question says so.
	if simulated, err = c.Simulated(ctx); err != nil {
		return false, err
	}
	show("simulator", "%s", yesNo(simulated))
	armed, err := c.Armed(ctx)
	if err != nil {
		return false, err
	}
	show("armed", "%s", yesNo(armed))
	if err := c.Describe(ctx, show); err != nil {
		return false, err
	}
	show("ready", "%s", yesNo(unready == nil))
	return simulated, exit.With(exit.Failed, unready)
}

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}
