package scenario

import (
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/output"
	"tierloop/internal/evidence/track"
)

// judges reports whether what the SUT says at a time counts towards the row.
func (f *sortie) judges(at time.Time) bool {
	return f.judged && f.handedOver(at) && at.Before(f.end) && (f.jumpedAt.IsZero() || at.Before(f.jumpedAt))
}

// judge fills in a fix's errors, and counts it.
func (f *sortie) judge(fix *output.Fix) {
	s := f.session
	fix.Disturbed = f.disturbed(fix.At)
	var truth flight.State
	if _, known := f.truth.Last(); known {
		if truth = f.truth.At(fix.At.Sub(s.Booted)); fix.HasPosition() {
			f.truth.Judge(fix, truth.At)
		}
	}
	if fix.Usable() && f.firstFix == nil {
		f.firstFix = new(*fix)
	}
	var breach string
	if f.judges(fix.At) {
		if breach = s.tally.Add(*fix, truth); fix.Usable() {
			f.watchSilence(fix.At)
			f.lastUsable = later(f.lastUsable, fix.At)
			if !fix.Disturbed { // a SUT with no frames need have no estimates
				s.judgedTrail.Add(fix.Point)
			}
		}
	}
	if f.track == nil {
		return
	}
	line := track.Fix{
		At: fix.At.Sub(f.zero), Position: fix.Point, AltM: fix.AltM, Velocity: fix.Velocity, YawDeg: fix.YawDeg,
		Type: fix.Type, Satellites: fix.Satellites, AccuracyM: fix.AccuracyM, Delivered: fix.Delivered, Truth: truth,
		ErrorM: fix.ErrorM, AltErrorM: fix.AltErrorM, VelocityError: fix.VelocityError,
		Age: -1, Frame: -1, Label: string(fix.Label), Fault: f.faultsAt(fix.At), Breach: breach,
	}
	if !f.newest.Captured.IsZero() {
		line.Age, line.Frame = fix.At.Sub(f.newest.Captured), f.newest.Number
	}
	if f.lastSpoof != nil {
		line.Spoof = f.lastSpoof.Position
	}
	f.track.Fix(line)
}

// watchSilence measures how long the SUT has gone without a usable fix, and without an excuse.
func (f *sortie) watchSilence(at time.Time) {
	switch {
	case !f.judges(at):
	case f.disturbed(at):
		f.lastUsable = later(f.lastUsable, at)
	default:
		f.session.tally.Silence(f.lastUsable, at.Sub(f.lastUsable))
	}
}

func (f *sortie) recordTruth(state flight.State) {
	at := f.session.Booted.Add(state.At)
	if f.track != nil && !at.Before(f.zero) && !at.Before(f.truthRecorded.Add(rowPeriod*9/10)) {
		state.At, f.truthRecorded = at.Sub(f.zero), at
		f.track.Truth(state)
	}
}

func (f *sortie) event(at time.Time, kind track.EventKind, text string) {
	if f.track != nil {
		f.track.Event(at.Sub(f.zero), kind, text)
	}
}

func (f *sortie) note(at time.Time, text string)   { f.event(at, track.Note, text) }
func (f *sortie) breach(at time.Time, text string) { f.event(at, track.Breach, text) }

func (f *sortie) closeTrack() error {
	if f.track == nil {
		return nil
	}
	defer func() { f.track = nil }()
	return f.track.Close()
}
