package link

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"tierloop/internal/wire"
)

const (
	prepare    wire.Call[wire.None, Firmware]    = "tap.prepare"
	fresh      wire.Call[FreshOptions, Firmware] = "tap.fresh"
	stop       wire.Call[wire.None, wire.None]   = "tap.stop"
	status     wire.Call[wire.None, Status]      = "tap.status"
	impair     wire.Call[Impairment, wire.None]  = "tap.impair"
	substitute wire.Call[wire.None, wire.None]   = "tap.substitute"
	inject     wire.Call[[][]byte, wire.None]    = "tap.inject"
	play       wire.Feed[[]Telemetry, time.Time] = "tap.play"
)

// Firmware describes a booted flight controller.
type Firmware struct {
	Version  string // as read from the wire
	StandIn  bool
	BootTime time.Duration // from its start until it was configured and ready
}

// Prepare boots the firmware that the next Fresh will use, unless one is
// waiting already, and returns when it is ready. It is a tap's readiness probe.
func (c *Client) Prepare(ctx context.Context) (Firmware, error) {
	return prepare.Do(ctx, c.peer, wire.None{})
}

// FreshOptions says what a scenario needs around its firmware.
type FreshOptions struct {
	// GroundStation is the UDP "host:port" that ArduPilot's third link goes to.
	// The default is none. iNav ignores it.
	GroundStation string
}

// Fresh puts a newly booted, configured and keyed firmware behind the tap. It
// disconnects the SUT and observers, clears impairment and substitution, and
// starts a new window of records.
func (c *Client) Fresh(ctx context.Context, options FreshOptions) (Firmware, error) {
	return fresh.Do(ctx, c.peer, options)
}

// Stop ends the firmware in use. One that was prepared keeps waiting.
func (c *Client) Stop(ctx context.Context) error {
	_, err := stop.Do(ctx, c.peer, wire.None{})
	return err
}

// Status is the health of the firmware behind a tap.
type Status struct {
	Firmware Firmware
	Alive    bool
	Death    string // how it ended by itself; empty when it is alive or was stopped
	// LastFrames is what a dead firmware was sent, newest first: the last
	// frame of each of the last few message types.
	LastFrames []string
	Log        []string // a dead firmware's last lines
}

// Err is nil unless the firmware died, and then tells all that is known.
func (s Status) Err() error {
	if s.Death == "" {
		return nil
	}
	lines := []string{fmt.Sprintf("the firmware (%s) died: %s", s.Firmware.Version, s.Death)}
	label := "last frame sent to it: "
	for _, frame := range s.LastFrames {
		lines, label = append(lines, label+frame), "before that: "
	}
	for _, line := range s.Log {
		lines = append(lines, "log: "+line)
	}
	return errors.New(strings.Join(lines, "\n  "))
}

// Status reports on the firmware in use.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return status.Do(ctx, c.peer, wire.None{})
}

// Impairment is what goes wrong between the SUT and the firmware, in both
// directions. The zero value is a sound link.
type Impairment struct {
	Cut   bool
	Delay time.Duration // each way; frames keep their order
	Loss  float64       // the share of frames lost, 0 to 1
	Seed  uint64        // the same seed loses the same frames of each direction
}

// Impair replaces the link's impairment. Injected frames are exempt.
func (c *Client) Impair(ctx context.Context, i Impairment) error {
	_, err := impair.Do(ctx, c.peer, i)
	return err
}

// Inject sends frames to the firmware on the SUT's link, exactly as given.
func (c *Client) Inject(ctx context.Context, frames ...[]byte) error {
	_, err := inject.Do(ctx, c.peer, frames)
	return err
}

// Substitute withholds the firmware's own telemetry from the SUT until the
// next Fresh. Heartbeats, texts, parameters and acknowledgements still pass.
// Call it before the SUT starts, so that it never sees the simulated aircraft.
func (c *Client) Substitute(ctx context.Context) error {
	_, err := substitute.Do(ctx, c.peer, wire.None{})
	return err
}

// Telemetry is one moment of a replay.
type Telemetry struct {
	Due time.Time // zero means at once
	// Frames are whole frames. MAVLink ones are pushed to the SUT with the
	// autopilot's ids and the tap's sequence numbers and signature. MSP ones
	// are replies, which answer the SUT's polls until newer ones replace them.
	Frames [][]byte
}

// Play substitutes, and has the tap release each item when it is due. It
// returns after the last one, or when ctx ends, with the time at which each
// item so far was released.
func (c *Client) Play(ctx context.Context, items []Telemetry) ([]time.Time, error) {
	sent := make([]time.Time, 0, len(items))
	err := play.Each(ctx, c.peer, items, func(at time.Time) error {
		sent = append(sent, at)
		return nil
	})
	return sent, err
}

// Controls is the serving side of a tap's calls, as Client describes them.
type Controls struct {
	Prepare    func(context.Context) (Firmware, error)
	Fresh      func(context.Context, FreshOptions) (Firmware, error)
	Stop       func()
	Status     func() Status
	Impair     func(Impairment) error
	Substitute func() error
	Inject     func(frames [][]byte) error
	Play       func(ctx context.Context, items []Telemetry, released func(time.Time)) error
}

// Handle serves the calls.
func (c Controls) Handle(m *wire.Mux) {
	type none = wire.None
	prepare.Handle(m, func(ctx context.Context, _ none) (Firmware, error) { return c.Prepare(ctx) })
	fresh.Handle(m, c.Fresh)
	stop.Handle(m, func(context.Context, none) (none, error) { c.Stop(); return none{}, nil })
	status.Handle(m, func(context.Context, none) (Status, error) { return c.Status(), nil })
	impair.Handle(m, func(_ context.Context, i Impairment) (none, error) { return none{}, c.Impair(i) })
	substitute.Handle(m, func(context.Context, none) (none, error) { return none{}, c.Substitute() })
	inject.Handle(m, func(_ context.Context, frames [][]byte) (none, error) { return none{}, c.Inject(frames) })
	play.Handle(m, func(ctx context.Context, items []Telemetry, send func(time.Time) error) error {
		// The replay must not wait for a slow client.
		times := make(chan time.Time, len(items))
		var err error
		go func() {
			defer close(times)
			err = c.Play(ctx, items, func(at time.Time) { times <- at })
		}()
		for at := range times {
			_ = send(at) // a lost client cancels ctx
		}
		return err
	})
}
