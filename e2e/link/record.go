// Package link has what a scenario sees of the SUT's links, and does to them. The
// tap in front of each flight controller, and the ground station, record every frame.
package link

import (
	"fmt"
	"time"
)

// Direction says which way a frame was going.
type Direction uint8

// The directions.
const (
	FromSUT Direction = iota // towards the flight controller or ground station
	ToSUT
)

func (d Direction) String() string { return [...]string{"from_sut", "to_sut"}[d] }

// MarshalText gives its String.
func (d Direction) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText undoes MarshalText.
func (d *Direction) UnmarshalText(text []byte) error { return named(d, text, FromSUT, ToSUT) }

// Origin says what the tap had to do with a frame.
type Origin uint8

// The origins.
const (
	Forwarded   Origin = iota // passed on untouched
	Substituted               // replayed telemetry, sent in the firmware's place
	Injected                  // sent to the firmware by a scenario, in the SUT's place
	Dropped                   // not passed on: lost, cut off, or kept from the SUT in a replay
	Withheld                  // a fix of the SUT's, kept from the firmware during a closed loop's lead-in
)

func (o Origin) String() string {
	return [...]string{"forwarded", "substituted", "injected", "dropped", "withheld"}[o]
}

// MarshalText gives its String.
func (o Origin) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText undoes MarshalText.
func (o *Origin) UnmarshalText(text []byte) error {
	return named(o, text, Forwarded, Substituted, Injected, Dropped, Withheld)
}

func named[T fmt.Stringer](target *T, name []byte, values ...T) error {
	for _, v := range values {
		if v.String() == string(name) {
			*target = v
			return nil
		}
	}
	return fmt.Errorf("%q is none of %v", name, values)
}

// Record is one frame on a link.
type Record struct {
	// Time is taken at the SUT's end of the link: when its frame arrived, or
	// when a frame was sent to it.
	Time      time.Time `json:"time"`
	Direction Direction `json:"direction"`
	Origin    Origin    `json:"origin"`
	Noise     bool      `json:"noise"` // Bytes is no valid frame
	Bytes     []byte    `json:"bytes"` // one whole frame, unless Noise
}

// SentBySUT reports whether r is a frame that the SUT itself sent, whether or
// not it reached the other end.
func (r Record) SentBySUT() bool { return r.Direction == FromSUT && r.Origin != Injected && !r.Noise }

// ReachedSUT reports whether r is a frame that was sent to the SUT.
func (r Record) ReachedSUT() bool { return r.Direction == ToSUT && r.Origin != Dropped && !r.Noise }
