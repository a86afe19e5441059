package scenario

import (
	"context"
	"math"
	"slices"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/link"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/internal/api"
	"tierloop/internal/evidence/track"
	"tierloop/internal/fc/control"
	"tierloop/internal/service/scenario/fixcheck"
)

type (
	shown  = flight.Shown
	sample = flight.Sample
	text   = output.Text
)

// recoveryTime is how long after a fault the SUT is excused from being accurate.
const recoveryTime = 15 * time.Second

// observations is what has been seen of the SUT.
type observations struct {
	fixes, positions, rawPositions spool[output.Fix]
	texts                          spool[text]
	labels                         spool[output.Labelled]
	shown                          spool[shown]
	samples                        spool[sample]

	label        output.Label // in force; empty until this start of the SUT has named one
	labelsOnLink bool         // the SUT names its labels to the autopilot, so the ground station's are echoes
	impairment   link.Impairment
	excusedUntil time.Time // the SUT was stopped, or its link was impaired
	restarting   bool      // and has sent no usable fix since
	loopTruth    fixcheck.Truth

	inspector     fixcheck.Inspector
	tally         fixcheck.Tally
	firstFixTaken bool
	recent        output.Fixes   // with a position, of the last two seconds
	stationErrors []float64      // how far the ground station's positions were from those
	sentTrail     fixcheck.Trail // of all fixes
	judgedTrail   fixcheck.Trail // of those in judged flights
	reachM        float64        // the farthest from the aircraft that a frame has shown ground
}

func (o *observations) close() {
	for _, s := range []interface{ close() }{&o.fixes, &o.positions, &o.rawPositions, &o.texts, &o.labels, &o.shown, &o.samples} {
		s.close()
	}
}

func (s *session) observe(fromTap, fromStation control.Stepped) error {
	if v := s.inspector.Verifier; v != nil {
		defer func() { v.Clock = max(v.Clock, fromTap.SigningClock) }() // these frames may have moved it
	}
	if s.needs(api.NeedClosedLoop) {
		if err := s.observeLoop(fromTap); err != nil {
			return err
		}
	}
	// A label counts for the fixes that were sent with it, so the texts of one time come first.
	texts := s.textsIn(fromTap.FromSUT, fromStation.FromSUT)
	for _, record := range fromTap.FromSUT {
		if fix, ok := s.inspector.Inspect(record); ok {
			for ; len(texts) > 0 && !texts[0].At.After(fix.At); texts = texts[1:] {
				s.observeText(texts[0])
			}
			s.observeFix(fix)
		}
	}
	for _, said := range texts {
		s.observeText(said)
	}
	for _, record := range fromStation.FromSUT {
		if position, raw, ok := output.PositionIn(record); ok && raw {
			s.rawPositions.add(position)
		} else if ok {
			s.positions.add(position)
			s.compareWithLink(position)
		}
	}
	return nil
}

// said is a text, and where it was heard.
type said struct {
	text
	onLink bool
}

func (s *session) textsIn(onLink, atStation []link.Record) (texts []said) {
	for i, record := range slices.Concat(onLink, atStation) {
		if t, ok := output.TextIn(record); ok {
			texts = append(texts, said{t, i < len(onLink)})
		}
	}
	slices.SortStableFunc(texts, func(a, b said) int { return a.At.Compare(b.At) })
	return texts
}

func (s *session) observeText(t said) {
	if !t.onLink {
		s.texts.add(t.text)
	}
	names := s.Env.Texts
	label, isLabel := t.Label(map[output.Label]string{
		output.Anchored: names.Anchored, output.Propagated: names.Propagated, output.DeadReckoned: names.DeadReckoned,
	})
	if s.labelsOnLink = s.labelsOnLink || isLabel && t.onLink; isLabel && t.onLink == s.labelsOnLink {
		s.label = label.Label
		s.labels.add(label)
	}
	if f := s.flightAt(t.At); f != nil && !isLabel && !s.SecretTexts && (!t.onLink || s.GroundStation == "") {
		f.event(t.At, track.SUTText, t.Text)
	}
}

// flightAt returns the latest flight that was under way at a time, if any.
func (s *session) flightAt(at time.Time) *sortie {
	for _, f := range slices.Backward(s.flights[max(len(s.flights)-4, 0):]) {
		if !at.Before(f.zero) && (f.end.IsZero() || at.Before(f.end)) {
			return f
		}
	}
	return nil
}

// excused reports whether the scenario has hindered the SUT, by other means than a flight's faults.
func (s *session) excused(at time.Time) bool {
	return at.Before(s.excusedUntil) || s.impairment != link.Impairment{Seed: s.impairment.Seed}
}

func (s *session) observeFix(fix output.Fix) {
	fix.Label, fix.Counts, fix.Delay = s.label, fix.Usable(), s.impairment.Delay
	if fix.Usable() && s.restarting {
		s.restarting, s.excusedUntil = false, fix.At.Add(recoveryTime)
	}
	if f := s.flightAt(fix.At); f != nil {
		f.judge(&fix)
	}
	if fix.HasPosition() {
		s.sentTrail.Add(fix.Point)
		s.recent = append(s.recent.Since(fix.At.Add(-2*time.Second)), fix)
	}
	s.fixes.add(fix)
}

// errorM is the distance between two positions, and infinite if one is off the globe.
// geo.Distance gives NaN then, which is greater than no limit and spoils every summary.
func errorM(a, b geo.Point) float64 {
	if !a.Valid() || !b.Valid() {
		return math.Inf(1)
	}
	return geo.Distance(a, b)
}

// compareWithLink notes how far a position at the ground station is from the nearest recent fix.
func (s *session) compareWithLink(position output.Fix) {
	f, recent := s.flightAt(position.At), s.recent.Since(position.At.Add(-2*time.Second))
	if f == nil || !f.judges(position.At) || len(recent) == 0 {
		return
	}
	nearest := math.Inf(1)
	for _, fix := range recent {
		nearest = min(nearest, errorM(fix.Point, position.Point))
	}
	// The aircraft has flown on since the last fix.
	last := recent[len(recent)-1]
	since := position.At.Sub(last.At).Seconds()
	nearest = min(nearest, errorM(fixcheck.Moved(last.Point, since*last.Velocity[0], since*last.Velocity[1]), position.Point))
	s.stationErrors = append(s.stationErrors, nearest)
}

func (s *session) listFixes(ctx context.Context, span stats.Span) (output.Fixes, error) {
	return during(func(s *session) *spool[output.Fix] { return &s.fixes })(s, ctx, span)
}

// listPositions gives GLOBAL_POSITION_INT or, from a SUT that sends none, GPS_RAW_INT.
func (s *session) listPositions(ctx context.Context, span stats.Span) (output.Fixes, error) {
	return during(func(s *session) *spool[output.Fix] {
		if s.positions.count == 0 {
			return &s.rawPositions
		}
		return &s.positions
	})(s, ctx, span)
}

func (s *session) listLabels(ctx context.Context, _ api.None) (output.Labels, error) {
	labels, err := during(func(s *session) *spool[output.Labelled] { return &s.labels })(s, ctx, stats.Span{})
	if err == nil && len(labels) == 0 {
		s.notef("the SUT has named no source label, such as %s, in a STATUSTEXT", s.Env.Texts.Anchored)
	}
	return labels, err
}

func (s *session) awaitFixes(ctx context.Context, a api.Awaited) (fixes output.Fixes, err error) {
	if a.Span.To.IsZero() || a.Seen < 0 {
		return nil, api.Errorf(api.BadRequest, "a wait for fixes needs a span with an end, and no negative count")
	}
	counted := -1
	if waitErr := s.await(ctx, a.Span.To, func() bool {
		if counted != s.fixes.count {
			counted = s.fixes.count
			fixes, err = s.fixes.during(a.Span)
		}
		return err != nil || len(fixes) > a.Seen
	}); waitErr != nil {
		return nil, waitErr
	}
	return fixes[min(a.Seen, len(fixes)):], err
}
