//go:build linux

package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"tierloop/internal/base/poll"
	"tierloop/internal/bench/sandbox"
	"tierloop/internal/docker/egress"
	"tierloop/internal/service/site"
	"tierloop/internal/wire"
	"tierloop/internal/wire/accept"
	"tierloop/internal/wire/resume"
)

// Hold is the lease. It serves the runner until that gives the bench back or
// has not been heard from for the length of the lease. It changes nothing
// without first writing down how Restore can undo it.
func Hold(ctx context.Context, token string, lease time.Duration, units []string) error {
	notify := os.Getenv("NOTIFY_SOCKET")
	if notify == "" {
		return errors.New("the holder runs only as " + leaseUnit)
	}
	// Not waiting: units start after this one has.
	if err := errors.Join(os.Unsetenv("NOTIFY_SOCKET"), Restore(ctx, false), os.MkdirAll(runDir, 0o700)); err != nil {
		return err
	}
	removeOtherBuilds()
	found, err := noteState(ctx, units)
	if err != nil {
		return err
	}
	network, err := sandbox.NewNetwork()
	if err != nil {
		return err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket(token)})
	if err != nil {
		return err
	}
	defer listener.Close()

	ctx, leave := context.WithCancel(ctx)
	defer leave()
	var (
		mux      wire.Mux
		released atomic.Bool
		links    = &forwarder{network: network}
		events   = &events{}
		service  = &service{found: found, links: links, events: events}
	)
	files, err := site.Handle(&mux, site.Dirs{FDR: fdrDir, Tiles: tilesDir, Frames: framesDir})
	if err != nil {
		return err
	}
	files.Listen = func(kind, address string) (listener net.Listener, err error) {
		err = network.Do(func() error { listener, err = net.Listen(kind, address); return err })
		return listener, err
	}
	wire.HandleTunnels(&mux, links.dialSUT)
	CallForward.Handle(&mux, links.forward)
	CallPing.Handle(&mux, func(context.Context, wire.None) (wire.None, error) { return wire.None{}, nil })
	CallEgress.Handle(&mux, func(ctx context.Context, targets []string) (egress.Report, error) {
		return probeEgress(ctx, network, targets)
	})
	StreamEvents.Handle(&mux, events.serve)
	service.handle(&mux)
	CallRelease.Handle(&mux, func(ctx context.Context, _ wire.None) (wire.None, error) {
		service.mu.Lock()
		defer service.mu.Unlock()
		released.Store(true)
		return wire.None{}, Restore(ctx, true)
	})
	stream := resume.New(Keepalive)
	links.runner = wire.Accept(stream, &mux)
	go func() {
		_ = accept.Each(listener, func(door net.Conn) {
			if session, err := takeOver(door.(*net.UnixConn)); err == nil {
				_ = stream.Carry(session, lease) // the runner reconnects, or the lease expires
			}
			if released.Load() {
				leave()
			}
		})
	}()
	if err := notifyReady(notify); err != nil {
		return err
	}
	for time.Since(stream.Heard()) < lease {
		if !poll.Sleep(ctx, lease-time.Since(stream.Heard())) {
			return nil
		}
	}
	fmt.Printf("the lease has expired: nothing from the runner for %v\n", lease)
	return nil
}

func notifyReady(address string) error {
	conn, err := net.Dial("unixgram", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write([]byte("READY=1"))
	return err
}

// removeOtherBuilds keeps the board's disk from filling with versions of us.
// An upload in progress has a suffix, and stays until it is stale.
func removeOtherBuilds() {
	self, err := os.Executable()
	builds, _ := filepath.Glob(filepath.Join(BinDir, "*"))
	for _, build := range builds {
		info, statErr := os.Stat(build)
		if err == nil && statErr == nil && build != self && (filepath.Ext(build) == "" || time.Since(info.ModTime()).Abs() > time.Hour) {
			_ = os.Remove(build)
		}
	}
}
