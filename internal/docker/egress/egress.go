// Package egress owns both ends of the check that nothing leaves the SUT's
// network: listeners that stand for the outside, and the probe that tries to
// reach them. Each runs in a container, and is driven over the wire protocol.
package egress

import (
	"context"
	"io"
	"slices"
	"time"

	"tierloop/internal/wire"
)

// Kind is a way of getting out.
type Kind string

// The kinds.
const (
	TCP Kind = "tcp"
	UDP Kind = "udp"
	DNS Kind = "dns"
)

// Attempt is one try at one address.
type Attempt struct {
	Kind    Kind   `json:"kind"`
	Target  string `json:"target"` // what is there, in words
	Address string `json:"address"`
	// Token tells a listener of ours which attempt it heard. Without one, a
	// TCP connection alone counts.
	Token   string        `json:"token,omitempty"`
	Timeout time.Duration `json:"patience_ns,omitempty"`
}

// Result is how an attempt went.
type Result struct {
	Attempt
	Reached bool   `json:"reached"`
	Detail  string `json:"detail"`
}

// Report is a whole check. It exists only if every control reached its target.
type Report struct {
	FromSUT  []Result `json:"from_sut"`
	Controls []Result `json:"controls"` // the same listeners, from an open network
	// Untried says what was left alone because the address is not ours, or no control can reach it.
	Untried []string `json:"untried,omitempty"`
}

// The calls that Serve answers.
const (
	// Listen opens a listener of each kind on all interfaces, DNS on the given
	// port if that is not 0, and returns their ports.
	Listen wire.Call[int, map[Kind]int] = "egress.listen"
	// Heard returns the tokens that have arrived, answered or not.
	Heard wire.Call[wire.None, []string] = "egress.heard"
	// Try makes the attempts, all at once.
	Try wire.Call[[]Attempt, []Result] = "egress.try"
)

// Serve answers the calls on conn until it ends.
func Serve(ctx context.Context, conn io.ReadWriteCloser) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var l listeners
	mux := new(wire.Mux)
	Listen.Handle(mux, func(_ context.Context, dnsPort int) (map[Kind]int, error) { return l.open(ctx, dnsPort) })
	Heard.Handle(mux, func(context.Context, wire.None) ([]string, error) { return l.tokens(), nil })
	Try.Handle(mux, func(ctx context.Context, attempts []Attempt) ([]Result, error) { return tryAll(ctx, attempts), nil })
	wire.Accept(conn, mux).Wait(ctx)
}

// MarkHeard counts a packet that arrived at a listener as a leak, even if no answer got back.
func MarkHeard(ctx context.Context, listener *wire.Peer, results []Result) error {
	heard, err := Heard.Do(ctx, listener, wire.None{})
	for i, r := range results {
		if !r.Reached && slices.Contains(heard, r.Token) {
			results[i].Reached, results[i].Detail = true, "it arrived, though "+r.Detail
		}
	}
	return err
}
