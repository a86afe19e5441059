package firmware

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	standin "tierloop/internal/fc/standin/ardupilot"
)

// bootSpeedup hurries the real firmware through its boot. It is then set to real time.
const bootSpeedup = "10"

// home is where the simulated aircraft stands. No flight passes through it, so
// a position from the simulated GPS could not be taken for the SUT's.
var home = geo.Point{Lat: 49.9876543, Lon: 36.0123456}

// parameters selects GPS over MAVLink, by its names from 4.6 on and before.
var parameters = map[string]float32{"GPS1_TYPE": 14, "GPS_TYPE": 14}

func (l *Launcher) bootArduPilot(ctx context.Context) (*Instance, error) {
	start := func(i *Instance) error {
		// SERIAL0 takes unsigned frames whatever the key, so it is the ground station's.
		i.GroundStation = new(Port)
		var serial []string
		for _, port := range []*Port{i.GroundStation, i.SUT, i.Observer} {
			address, err := i.listenUDP(port)
			if err != nil {
				return err
			}
			serial = append(serial, address)
		}
		if l.Binary != "" {
			return i.runArduPilot(l.Binary, serial)
		}
		i.runStandIn(func(ctx context.Context) error {
			return standin.Run(ctx, standin.Options{Serial: serial, Params: parameters, Home: home, Booted: true})
		})
		return nil
	}
	return l.launch(ctx, start, func(ctx context.Context, i *Instance, conn io.ReadWriteCloser) (err error) {
		o := ardupilot.New(conn, ardupilot.Options{Key: l.Key})
		defer o.Close()
		if err := o.Ready(ctx); err != nil {
			return err
		}
		if l.Binary != "" {
			if err := o.SetParam(ctx, "SIM_SPEEDUP", 1); err != nil {
				return err
			}
		}
		if i.Info.Version, err = o.Version(ctx); err != nil || l.Key == nil {
			return err
		}
		// Only signed frames move a link's signing clock. After a long wait it would
		// take old signatures, and its own would be too old for the SUT.
		clock := mavlink.Encoder{Source: mavlink.Address{System: 251, Component: 190}, Key: l.Key}
		i.resume = func() {
			for n, port := range []*Port{i.GroundStation, i.SUT, i.Observer} {
				clock.LinkID = uint8(n) // a sender's timestamps must rise in the order that they are read
				port.Send(clock.Encode(&apm.MessagePing{TargetSystem: 1, TargetComponent: 1}))
			}
		}
		return o.EnableSigning(ctx)
	})
}

func (i *Instance) runArduPilot(binary string, serial []string) error {
	const defaultsFile = "tierloop.parm"
	var defaults []byte
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		defaults = fmt.Appendf(defaults, "%s %g\n", name, parameters[name])
	}
	args := []string{"--model", "plane", "--speedup", bootSpeedup, "--home", home.String() + ",150,0", "--defaults", defaultsFile, "--rc-in-port", "0"}
	for n, address := range serial {
		args = append(args, fmt.Sprint("--serial", n), "udpclient:"+address)
	}
	_, err := i.runProcess(binary, map[string][]byte{defaultsFile: defaults}, args...)
	return err
}
