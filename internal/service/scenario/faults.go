package scenario

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/link"
	"tierloop/e2e/stats"
	"tierloop/internal/evidence/track"
)

// turnRate is the least that counts as a turn, in rad/s.
const turnRate = 0.15

// fault is a planned fault in flight.
type fault struct {
	flight.Fault
	span    stats.Span // each end is zero until it is reached
	frames  int        // since it began
	spoofer func(flight.Row, time.Duration) *flight.Fix
}

func (f *fault) inForce(at time.Time, lasting time.Duration) bool {
	return !f.span.From.IsZero() && !at.Before(f.span.From) && (f.span.To.IsZero() || at.Before(f.span.To.Add(lasting)))
}

// switchFaults begins and ends the faults whose time has come with a frame.
func (f *sortie) switchFaults(at time.Time, state flight.State) {
	const slack = time.Millisecond // frame times are rounded
	for _, fault := range f.faults {
		planned := f.handOver.Add(fault.At)
		turning := math.Hypot(state.Rates[1], state.Rates[2]) >= turnRate
		if fault.span.From.IsZero() && !at.Add(slack).Before(planned) && (turning || !fault.InTurn) {
			fault.span.From, fault.spoofer = at, fault.Spoofer(f.random.Uint64())
			if fault.InTurn {
				f.end = later(f.end, at.Add(f.plan.Length-fault.At))
			}
			f.scheduleSwitch(fault, at, track.FaultBegins)
		}
		if fault.For > 0 && at.Add(slack).Sub(fault.span.From) >= fault.For {
			f.endFault(fault, at)
		}
	}
}

func (f *sortie) endFault(fault *fault, at time.Time) {
	if fault.span.From.IsZero() || !fault.span.To.IsZero() {
		return
	}
	fault.span.To = at
	f.scheduleSwitch(fault, at, track.FaultEnds)
}

// scheduleSwitch has a fault's beginning or end recorded, and applied to the link, when the clock reaches it.
func (f *sortie) scheduleSwitch(fault *fault, at time.Time, kind track.EventKind) {
	f.agenda = append(f.agenda, appointment{at, func() {
		if f.event(at, kind, string(fault.Kind)); fault.Kind == flight.BadLink {
			f.session.setImpairment(f.impairmentAt(at))
		}
	}})
}

// impairmentAt is that of the link fault in force at a time. Of several, the one that began last counts.
func (f *sortie) impairmentAt(at time.Time) (impairment link.Impairment) {
	var began time.Time
	for _, fault := range f.faults {
		if fault.Kind == flight.BadLink && fault.inForce(at, 0) && !fault.span.From.Before(began) {
			began, impairment = fault.span.From, fault.Link
			impairment.Seed = cmp.Or(impairment.Seed, f.session.Env.Seed)
		}
	}
	return impairment
}

// active returns a fault of a kind that is in force for the next cue, or nil.
func (f *sortie) active(kind flight.FaultKind) *fault {
	for _, fault := range f.faults {
		if fault.Kind == kind && !fault.span.From.IsZero() && fault.span.To.IsZero() {
			return fault
		}
	}
	return nil
}

// spoof returns what a spoofed GPS reports, or nil.
func (f *sortie) spoof(row flight.Row, at time.Time) *flight.Fix {
	f.lastSpoof = nil
	for _, fault := range f.faults {
		if fault.spoofer != nil && fault.inForce(at, 0) {
			f.lastSpoof = fault.spoofer(row, at.Sub(fault.span.From))
		}
	}
	return f.lastSpoof
}

// disturbed reports whether the SUT is excused from being accurate. Faults that
// leave it a camera to navigate by, such as spoofs and outliers, excuse nothing.
func (f *sortie) disturbed(at time.Time) bool {
	blinding := []flight.FaultKind{flight.BlackFrames, flight.NoFrames, flight.CameraFlaws}
	return f.plan.Unaided || f.session.excused(at) || at.Before(f.blindUntil) ||
		slices.ContainsFunc(f.faults, func(fault *fault) bool {
			return slices.Contains(blinding, fault.Kind) && fault.inForce(at, recoveryTime)
		})
}

func (f *sortie) faultsAt(at time.Time) string {
	var kinds []string
	for _, fault := range f.faults {
		if fault.inForce(at, 0) {
			kinds = append(kinds, string(fault.Kind))
		}
	}
	return strings.Join(kinds, "+")
}
