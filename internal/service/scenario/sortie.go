package scenario

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/internal/api"
	"tierloop/internal/evidence/track"
	"tierloop/internal/fc/control"
	"tierloop/internal/service/scenario/fixcheck"
)

// maxExtension is how much longer than planned a flight may go on, to find a turn.
const maxExtension = time.Minute

// sortie is one flight of a scenario, from its lead-in to its end.
type sortie struct {
	plan  flight.Plan
	given *flight.Flight // played from the hand-over on; nil when source goes on
	route *flight.Route

	leadIn        bool
	handOverEvery time.Duration // the hand-over falls on a multiple of this, in the source's time
	skipped       time.Duration // of the source's start
	alwaysGPS     bool
	judged        bool          // every fix after the hand-over counts towards the row
	startsOver    time.Duration // the length of the recording, if source is one

	session *session
	number  int
	source  source
	random  *rand.Rand
	truth   *fixcheck.Truth
	track   *track.Writer // nil unless it is judged

	zero       time.Time // when the lead-in began
	sourceZero time.Time
	cuedUntil  time.Time // what is due before this has been sent on its way
	handOver   time.Time // zero until it is decided
	end        time.Time // likewise; it can still be put off
	jumpedAt   time.Time // when the truth first jumped, from where on it judges nothing
	blindUntil time.Time // a given flight has had black frames, or none
	inFlight   bool      // the cues have passed the hand-over
	stopped    bool
	over       bool

	faults            []*fault
	agenda            []appointment
	demand            demand
	firstFrame        int
	frames            int // since the hand-over
	rows              int
	unshown           int // frames that are on their way
	firstFix          *output.Fix
	lastUsable        time.Time
	truthRecorded     time.Time
	lastSpoof         *flight.Fix
	lastFrame         []byte
	lastCued, lastDue time.Time // of the frame before
	newest            shown     // of the frames that have appeared
}

// appointment is an action that was decided while cueing ahead, and is done when the clock reaches its time.
type appointment struct {
	at time.Time
	do func()
}

func (f *sortie) start(s *session) (err error) {
	f.session, f.number, f.truth = s, len(s.flights)+1, new(fixcheck.Truth)
	f.random = rand.New(rand.NewPCG(s.Env.Seed, uint64(f.number)))
	if s.needs(api.NeedClosedLoop) {
		f.truth = &s.loopTruth
	}
	f.plan.Unaided = f.plan.Unaided || !s.needs(api.NeedTileCache)
	for _, planned := range f.plan.Faults {
		f.faults = append(f.faults, &fault{Fault: planned})
	}
	if s.frames == nil {
		if s.frames, err = s.openFrames(); err != nil {
			return err
		}
		if err := s.report(api.Finding{Flew: true}); err != nil {
			return err
		}
	}

	// On the stepped clock the SUT has had its step at the present time already.
	f.zero = s.began.Add(s.now.Sub(s.began).Truncate(tickPeriod) + tickPeriod)
	if !s.Env.Stepped {
		f.zero = wallClock().Add(s.ahead()/2 + tickPeriod).Truncate(time.Millisecond)
	}
	if f.sourceZero, f.cuedUntil = f.zero.Add(-f.skipped), f.zero; !f.leadIn {
		f.handOverAt(f.zero)
		f.enterFlight()
	}
	if f.judged {
		f.track = track.NewWriter(s.createEvidence, track.Options{Number: f.number, Zero: f.zero, Route: f.route, Pictures: s.Pictures})
	}
	s.flights, s.flying = append(s.flights, f), append(s.flying, f)
	return nil
}

func (f *sortie) handOverAt(at time.Time) {
	f.handOver, f.end, f.lastUsable = at, at.Add(f.plan.Length), at
	f.agenda = append(f.agenda, appointment{at, func() { f.event(at, track.HandOver, "") }})
}

func (f *sortie) handedOver(at time.Time) bool { return !f.handOver.IsZero() && !at.Before(f.handOver) }

// enterFlight moves the cues from the lead-in to the flight itself.
func (f *sortie) enterFlight() {
	s := f.session
	if f.inFlight, f.firstFrame = true, s.nextFrame; f.given == nil {
		return
	}
	f.source, f.sourceZero = &listed{Flight: *f.given}, f.handOver
	s.nextFrame += len(f.given.Frames)
	if len(f.given.Seams) > 0 {
		f.jumpedAt = f.handOver.Add(f.given.Seams[0])
	}
}

// nextCue says when the next row or frame is due. A frame comes before a row of the same time.
func (f *sortie) nextCue() (at time.Time, isFrame bool) {
	row, frame := f.source.next()
	return f.sourceZero.Add(min(row, frame, 4*maxFlight)), frame <= row
}

// nextFrameAt is when the flight next needs a tick.
func (f *sortie) nextFrameAt() time.Time {
	_, frame := f.source.next()
	at := f.sourceZero.Add(min(frame, 4*maxFlight))
	if !f.end.IsZero() {
		at = earlier(at, f.end)
	}
	return at
}

func (s *session) cueFlights() error {
	for _, f := range s.flying {
		if err := f.cue(s.now.Add(s.ahead())); err != nil {
			return err
		}
	}
	return nil
}

// cue sends on their way the rows and frames that are due by a time.
func (f *sortie) cue(until time.Time) error {
	s := f.session
	if err := f.followLeadIn(); err != nil {
		return err
	}
	for {
		at, isFrame := f.nextCue()
		if !f.inFlight && f.handedOver(earlier(at, until)) {
			f.enterFlight()
			continue
		}
		if f.inFlight && !earlier(at, until).Before(f.end) {
			if longer, err := f.extend(); err != nil {
				return err
			} else if longer {
				continue
			}
		}
		if at.After(until) || !f.end.IsZero() && !at.Before(f.end) {
			break
		}
		if err := f.checkSeam(at); err != nil {
			return err
		}
		cue := f.cueRow
		if isFrame {
			cue = f.cueFrame
		}
		if err := cue(at); err != nil {
			return err
		}
	}
	f.cuedUntil = later(f.cuedUntil, until.Add(time.Microsecond))
	for ; len(f.agenda) > 0 && !f.agenda[0].at.After(s.now); f.agenda = f.agenda[1:] {
		f.agenda[0].do()
	}
	if s.needs(api.NeedClosedLoop) {
		f.steerGPS()
	}
	return nil
}

// extend puts the end off by a second, while a fault waits for a turn or a demanding flight could still be passed without navigating.
func (f *sortie) extend() (bool, error) {
	waiting := slices.IndexFunc(f.faults, func(fault *fault) bool { return fault.InTurn && fault.span.From.IsZero() })
	if f.stopped || waiting < 0 && (!f.plan.Demanding || f.demand.met()) {
		return false, nil
	}
	if flown := f.end.Sub(f.handOver); flown >= f.plan.Length+maxExtension && waiting >= 0 {
		return false, fmt.Errorf("the flight has no turn in %v, and the scenario needs one", flown)
	} else if flown >= f.plan.Length+maxExtension {
		return false, fmt.Errorf("a SUT that %s would pass on these %v of flight: it needs more speed, and a turn", f.demand.lazy(), flown)
	}
	f.end = f.end.Add(time.Second)
	return true, nil
}

// checkSeam notes when a recording starts over, where its truth jumps. That is an error in a flight that must be in one piece.
func (f *sortie) checkSeam(at time.Time) error {
	if f.startsOver == 0 || at.Sub(f.zero) < f.startsOver || !f.jumpedAt.IsZero() {
		return nil
	}
	if f.jumpedAt = f.zero.Add(f.startsOver); f.plan.Repeats || !f.inFlight && f.firstFix == nil {
		return nil
	}
	if f.inFlight && f.end.Sub(f.handOver) > f.plan.Length && f.plan.Demanding && !f.demand.met() {
		return fmt.Errorf("a SUT that %s would pass on this recording: it needs more speed, and a turn", f.demand.lazy())
	}
	return fmt.Errorf("the recording ends %v after the lead-in began, and the scenario needs %v in one piece after the hand-over: give a shorter --duration",
		f.startsOver.Round(time.Second), f.plan.Length)
}

func (f *sortie) cueRow(at time.Time) error {
	s := f.session
	row, state := f.source.takeRow()
	f.addTruth(state, at)
	if spoof := f.spoof(row, at); spoof != nil {
		row.Spoof = spoof
	}
	f.lastSpoof = row.Spoof
	if s.Tap == "" {
		return nil
	}
	if s.ReplayCeilingM > 0 && row.AltM > s.ReplayCeilingM {
		return fmt.Errorf("the flight is %.0f m above sea level, and this simulator survives no replay above %.0f m", row.AltM, s.ReplayCeilingM)
	}
	// A given flight may not follow on from its lead-in, so its first row says where it starts.
	reveal := !f.inFlight || f.alwaysGPS || f.given != nil && f.leadIn && f.rows == 0
	s.tap.next.Telemetry = append(s.tap.next.Telemetry, control.Telemetry{Row: row, Due: at, Reveal: reveal})
	sent := at
	if !s.Env.Stepped {
		sent = later(at, wallClock())
	}
	s.late("the telemetry", sent.Sub(at))
	s.replayLog.add(s, "telemetry", f.rows, f.phase(), at, sent)
	if f.inFlight {
		f.rows++
	}
	return nil
}

func (f *sortie) addTruth(state flight.State, at time.Time) {
	if state.At = at.Sub(f.session.Booted); track.Placed(state.Position) {
		f.truth.Add(state)
		f.recordTruth(state)
	}
}

// stop ends the flight after the rows and frames that have been cued already.
func (f *sortie) stop() {
	if f.stopped = true; f.handOver.IsZero() || f.cuedUntil.Before(f.handOver) {
		f.handOver, f.end = f.cuedUntil, f.cuedUntil
	}
	f.end = earlier(f.end, f.cuedUntil)
}

// landFlights finishes the flights whose time is up, and whose frames have all appeared.
func (s *session) landFlights() (err error) {
	wasFlying := len(s.flying) > 0
	s.flying = slices.DeleteFunc(s.flying, func(f *sortie) bool {
		f.watchSilence(s.now)
		if f.over = f.inFlight && !s.now.Before(f.end) && f.unshown == 0 && err == nil; f.over {
			for _, fault := range f.faults {
				f.endFault(fault, f.end)
			}
			for _, rest := range f.agenda {
				rest.do()
			}
			err, f.given, f.source, f.lastFrame = f.closeTrack(), nil, nil, nil
		}
		return f.over
	})
	if wasFlying && len(s.flying) == 0 {
		s.tap.next.Telemetry = append(s.tap.next.Telemetry, control.Telemetry{Due: s.now, Over: true})
	}
	return err
}

func (f *sortie) flown() api.Flown {
	flown := api.Flown{Number: f.number, Span: stats.Span{From: f.handOver, To: f.end}, FirstFrame: f.firstFrame, FirstFix: f.firstFix, Route: f.route}
	for _, fault := range f.faults {
		flown.Faults = append(flown.Faults, fault.span)
	}
	return flown
}
