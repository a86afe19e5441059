package scenario

import (
	"math"
	"time"

	"tierloop/e2e/output"
	"tierloop/internal/api"
	"tierloop/internal/evidence/results"
	"tierloop/internal/service/scenario/fixcheck"
)

// labelWait is how long after its first fix a SUT has to name a label, if it ever does.
const labelWait = 2 * time.Second

func (s *session) firstFix(seconds float64) results.Measurement {
	return s.tally.Harness("first_fix", "s", "Time from the first frame and position until the SUT's first usable fix.", seconds, fixcheck.AtMost(45))
}

// firstFixAllowed is how long a lead-in may last.
func (s *session) firstFixAllowed() time.Duration {
	return time.Duration(min(float64(*s.firstFix(0).Max), time.Hour.Seconds()) * float64(time.Second))
}

// followLeadIn decides on the hand-over, once the SUT navigates by its camera.
func (f *sortie) followLeadIn() error {
	s := f.session
	if !f.handOver.IsZero() {
		return nil
	}
	sees := f.firstFix != nil &&
		(f.plan.Unaided || s.label == output.Anchored || s.label == "" && s.now.Sub(f.firstFix.At) >= labelWait)
	allowed := s.firstFixAllowed()
	if !sees && s.now.Sub(f.zero) <= allowed {
		return nil
	}
	seconds := math.Inf(1)
	if f.firstFix != nil {
		seconds = f.firstFix.At.Sub(f.zero).Seconds()
	}
	if !s.firstFixTaken {
		s.firstFixTaken = true
		if err := s.report(api.Finding{Measurement: new(s.firstFix(seconds))}); err != nil {
			return err
		}
	}
	switch {
	case f.firstFix == nil:
		return sutFailed("no usable fix within %v of the first frame and position: %s", allowed, s.inspector.Explain())
	case !sees:
		return sutFailed("first_anchor: the SUT did not say %s within %v of the first frame and position; its label is %s",
			s.Env.Texts.Anchored, allowed, s.label)
	}
	// The SUT gets a second with both its camera and the GPS, as it would before any jamming.
	ready := f.cuedUntil.Sub(f.sourceZero)
	if f.judged {
		ready += time.Second
	}
	f.handOverAt(f.sourceZero.Add((ready + f.handOverEvery - 1).Truncate(f.handOverEvery)))
	return nil
}
