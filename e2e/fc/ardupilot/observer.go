// Package ardupilot observes an ArduPilot flight controller over a MAVLink link
// of its own. It claims only what the wire shows, and each wait ends with its
// context and says what it last saw.
package ardupilot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/fc"
	"tierloop/e2e/mavlink"
	"tierloop/internal/wire"
)

// Source is the observer's own address, which is no ground station's.
var Source = mavlink.Address{System: 250, Component: 190}

// Options configure an Observer.
type Options struct {
	// Key signs what the observer sends. An autopilot that has a key ignores
	// anything else on every port but its first. The default is unsigned.
	Key *mavlink.Key
}

// Observer is safe for concurrent use.
type Observer struct {
	link      io.Closer
	conn      *mavlink.Conn
	key       *mavlink.Key
	outbox    chan mavlink.Message
	ended     context.Context // its cause says why the link is gone
	paramTurn chan struct{}   // held for the length of a parameter read
	marker    uint16          // guarded by paramTurn

	mu       sync.Mutex
	state    state
	watchers map[*watcher]struct{}
}

var _ fc.Observer = (*Observer)(nil)

// Dial connects to a TCP address, such as "ardupilot-plane-sitl:5760".
func Dial(ctx context.Context, dial wire.DialFunc, address string, options Options) (*Observer, error) {
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("connecting to ArduPilot: %w", err)
	}
	return New(conn, options), nil
}

// New observes through link, a stream or a datagram socket, which it owns.
func New(link io.ReadWriteCloser, options Options) *Observer {
	ended, end := context.WithCancelCause(context.Background())
	o := &Observer{
		link:      link,
		conn:      mavlink.NewConn(link, mavlink.Encoder{Source: Source, Key: options.Key}),
		key:       options.Key,
		outbox:    make(chan mavlink.Message, 16),
		ended:     ended,
		paramTurn: make(chan struct{}, 1),
		state:     newState(),
		watchers:  map[*watcher]struct{}{},
	}
	go func() { end(fmt.Errorf("the link to ArduPilot ended: %w", o.read())) }()
	go o.write()
	return o
}

// Close ends the link and every wait on it.
func (o *Observer) Close() error {
	if err := o.link.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// Send queues a message for the autopilot.
func (o *Observer) Send(ctx context.Context, m mavlink.Message) error {
	select {
	case o.outbox <- m:
		return nil
	case <-o.ended.Done():
		return context.Cause(o.ended)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// write keeps a link that has stalled from holding a caller past its deadline.
// The heartbeats matter: ArduPilot sends no texts to a link that is silent.
func (o *Observer) write() {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	heartbeat := mavlink.Heartbeat(apm.MAV_TYPE_GCS)
	for next := heartbeat; ; {
		_ = o.conn.Send(next) // read reports a broken link
		select {
		case next = <-o.outbox:
		case <-tick.C:
			next = heartbeat
		case <-o.ended.Done():
			return
		}
	}
}

func (o *Observer) read() error {
	for {
		f, err := o.conn.Next()
		if errors.Is(err, syscall.ECONNREFUSED) {
			continue // a UDP peer that is not there yet
		}
		if err != nil {
			return err
		}
		o.observe(f)
	}
}

func (o *Observer) observe(f mavlink.Frame) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.state.add(time.Now(), f) {
		return
	}
	if o.key != nil && f.SignedWith(*o.key) {
		_, timestamp := f.Signature()
		o.conn.Advance(timestamp) // its clock runs ahead after a restart, and it drops what lags
	}
	for w := range o.watchers {
		if w.match(f) {
			delete(o.watchers, w)
			close(w.matched)
		}
	}
}

// look reads the state.
func look[T any](o *Observer, f func(*state) T) T {
	o.mu.Lock()
	defer o.mu.Unlock()
	return f(&o.state)
}

// Target is the autopilot's address: 1/1 until its heartbeat says otherwise.
func (o *Observer) Target() mavlink.Address {
	return look(o, func(s *state) mavlink.Address { return s.autopilot })
}

// Autopilots lists all whose heartbeats have arrived. The first is the Target.
func (o *Observer) Autopilots() []mavlink.Address {
	return look(o, func(s *state) []mavlink.Address { return slices.Clone(s.autopilots) })
}
