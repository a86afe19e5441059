package firmware

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"tierloop/e2e/fc/inav"
	"tierloop/internal/base/poll"
	standin "tierloop/internal/fc/standin/inav"
)

const (
	eepromFile = "eeprom.bin"
	// gpsDelay is from iNav's first answer until its GPS task starts. Nothing
	// on the wire marks that moment, and a position sent earlier is wiped.
	gpsDelay = 1500 * time.Millisecond
)

func (l *Launcher) bootINav(ctx context.Context) (*Instance, error) {
	var eeprom []byte
	if l.Binary != "" {
		var err error
		if eeprom, err = l.configuredEEPROM(ctx); err != nil {
			return nil, fmt.Errorf("first boot: %w", err)
		}
	}
	return l.launchINav(ctx, eeprom, func(ctx context.Context, i *Instance, o *inav.Observer) (err error) {
		if err := o.Ready(ctx); err != nil {
			return err
		}
		if i.Info.Version, err = o.Version(ctx); err != nil || l.Binary == "" {
			return err
		}
		i.Pause() // it goes by the wall clock, so it need not spin meanwhile
		defer i.Resume()
		if !poll.Sleep(ctx, gpsDelay) {
			return context.Cause(ctx)
		}
		return nil
	})
}

// configuredEEPROM has the firmware itself write its configuration, once. Every
// instance then starts from a copy.
func (l *Launcher) configuredEEPROM(ctx context.Context) ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.eeprom != nil {
		return l.eeprom, nil
	}
	i, err := l.launchINav(ctx, nil, func(ctx context.Context, _ *Instance, o *inav.Observer) error { return o.EnableMSPGPS(ctx) })
	if err != nil {
		return nil, err
	}
	defer i.Close()
	l.eeprom, err = os.ReadFile(filepath.Join(i.dir, eepromFile))
	return l.eeprom, err
}

func (l *Launcher) launchINav(ctx context.Context, eeprom []byte, talk func(context.Context, *Instance, *inav.Observer) error) (*Instance, error) {
	var connected [2]<-chan struct{}
	start := func(i *Instance) error {
		ports, err := AdjacentPorts()
		if err != nil {
			return err
		}
		if l.Binary == "" {
			i.runStandIn(func(ctx context.Context) error {
				return standin.Run(ctx, standin.Options{Ports: ports, Settings: standin.Configured(), Booted: true})
			})
		} else if err := i.runINav(l.Binary, eeprom, ports); err != nil {
			return err
		}
		connected[0] = i.holdTCP(i.SUT, ports[0].Addr().String())
		connected[1] = i.holdTCP(i.Observer, ports[1].Addr().String())
		return nil
	}
	return l.launch(ctx, start, func(ctx context.Context, i *Instance, conn io.ReadWriteCloser) error {
		for n, port := range connected {
			select {
			case <-port:
			case <-ctx.Done():
				return fmt.Errorf("UART%d takes no connection: %w", n+1, context.Cause(ctx))
			}
		}
		return talk(ctx, i, inav.New(conn))
	})
}

func (i *Instance) runINav(binary string, eeprom []byte, ports []net.Listener) error {
	for _, port := range ports {
		_ = port.Close() // the firmware binds them itself
	}
	files := map[string][]byte{}
	if eeprom != nil {
		files[eepromFile] = eeprom
	}
	signal.Ignore(syscall.SIGPIPE) // inherited: else a reply to a closed connection kills iNav
	base := ports[0].Addr().(*net.TCPAddr).Port
	process, err := i.runProcess(binary, files, "--path="+eepromFile, "--tcpbaseport="+strconv.Itoa(base))
	if err != nil {
		return err
	}
	// It spins a core even when idle. A death is noticed by Wait, not here.
	i.pause = func() { _ = process.Signal(syscall.SIGSTOP) }
	i.resume = func() { _ = process.Signal(syscall.SIGCONT) }
	return nil
}

// AdjacentPorts listens on two loopback ports in a row, as iNav's UARTs need.
func AdjacentPorts() (ports []net.Listener, err error) {
	for range 100 {
		var first, second net.Listener
		if first, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			break
		}
		if second, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(first.Addr().(*net.TCPAddr).Port+1)); err == nil {
			return []net.Listener{first, second}, nil
		}
		_ = first.Close()
	}
	return nil, fmt.Errorf("no two free ports in a row: %w", err)
}
