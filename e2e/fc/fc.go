// Package fc owns what all flight controllers share: the question "did it take
// this position?" and its answer. The observers that answer it are in the
// packages ardupilot and inav.
package fc

import (
	"context"
	"fmt"
	"slices"

	"tierloop/e2e/geo"
)

// Position is a WGS84 position in degrees.
type Position = geo.Point

// Among reports whether p is one of positions, to the last digit on the wire.
func Among(p Position, positions []Position) bool {
	return slices.ContainsFunc(positions, func(other Position) bool {
		return geo.FromE7(other.E7()) == geo.FromE7(p.E7())
	})
}

// Uptake is how far a position got inside a flight controller.
type Uptake int

// The levels, in rising order.
const (
	No       Uptake = iota // nothing shows that it was taken
	Received               // the GPS driver holds it as a current fix
	Used                   // the estimator navigates by it
)

func (u Uptake) String() string { return [...]string{"no", "received", "used"}[u] }

// Verdict answers "did it take this position?".
type Verdict struct {
	Uptake Uptake
	Failed string // the check that stands in the way of the next level; empty at the highest
	Seen   string // what that check saw and wanted, or the evidence when none failed
}

func (v Verdict) String() string {
	if v.Failed == "" {
		return fmt.Sprintf("%s (%s)", v.Uptake, v.Seen)
	}
	return fmt.Sprintf("%s (failed check %q: %s)", v.Uptake, v.Failed, v.Seen)
}

// Observer watches a flight controller over a link of its own. An error means
// that the controller could not be asked, never that it answered no.
type Observer interface {
	// Ready waits until the controller would take a position. If ctx ends
	// first, the error says what was last seen.
	Ready(ctx context.Context) error
	// Version names the firmware as it names itself, such as "ArduPlane 4.7.0".
	Version(ctx context.Context) (string, error)
	// Armed reports whether the motors are armed.
	Armed(ctx context.Context) (bool, error)
	// Took says how far any of the positions has got by now. For a moving
	// source, pass all that it sent in the last second or two.
	Took(ctx context.Context, sent ...Position) (Verdict, error)
	// Highest is the most that this controller's protocol can show.
	Highest() Uptake
	Close() error
}
