package scenario

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/api"
	"tierloop/internal/sim/airframe"
)

const (
	maxFlight = 24 * time.Hour
	// runUp is how much of a flight before its start serves as its lead-in.
	runUp = 4 * time.Second
	// firstRunUp is the end of that, and all that a quick SUT needs. For a slower one the whole is repeated.
	firstRunUp = 2 * time.Second
	// maxLeadIn is what the default limit on the first fix, and the hand-over after it, can take.
	maxLeadIn = 48 * time.Second
)

func (s *session) cameraTimes() cameraTimes { return cameraTimes{rateHz: s.World.Camera.RateHz} }

func (s *session) generated() *generated {
	return &generated{motion: airframe.NewFlight(s.World.Conditions), camera: s.cameraTimes()}
}

func (s *session) fly(ctx context.Context, plan flight.Plan) (api.Flown, error) {
	plan.Length = cmp.Or(plan.Length, s.Length)
	if err := plan.Check(); err != nil {
		return api.Flown{}, api.Errorf(api.BadRequest, "%v", err)
	}
	loop := s.needs(api.NeedClosedLoop)
	for _, fault := range plan.Faults {
		if loop && !s.SecondReceiver && (fault.Kind == flight.Jam || fault.Spoofer(0) != nil) {
			return api.Flown{}, api.Errorf(api.BadRequest, "the aircraft has no GPS of its own to %s: make the SUT its second receiver", fault.Kind)
		}
	}
	f := &sortie{plan: plan, judged: true, leadIn: true, handOverEvery: time.Second}
	return s.takeOff(ctx, f, func() error {
		switch {
		case loop && len(s.flying) > 0:
			return api.Errorf(api.BadRequest, "the aircraft is in a flight already")
		case loop:
			f.source, f.route = &live{&s.loopTruth, s.cameraTimes()}, &s.World.Conditions.Route
		case s.recorded():
			recording, err := s.recording()
			if err != nil {
				return err
			}
			rest := recording.Slice(max(window(recording, plan.Length)-runUp, 0), recording.Length)
			f.source, f.startsOver = &listed{Flight: rest, repeats: true}, rest.Length
		default:
			f.source, f.route = s.generated(), &s.World.Conditions.Route
		}
		return nil
	})
}

// watch flies for the first scenario that asks, and gives the others the same flight.
func (s *session) watch(ctx context.Context, _ api.None) (flown api.Flown, err error) {
	s.mu.Lock()
	watched, plan := s.watched, flight.Plan{Length: s.Length, Demanding: true}
	if watched == nil && s.recorded() && s.err == nil {
		var recording flight.Flight
		// The lead-in needs some of it too.
		if recording, err = s.recording(); err == nil && recording.Length > 2*maxLeadIn && recording.Length-maxLeadIn < plan.Length {
			plan.Length = (recording.Length - maxLeadIn).Truncate(time.Second)
			s.notef("the recording has room for only %v of flight", plan.Length)
		}
	}
	s.mu.Unlock()
	if watched != nil {
		return *watched, nil
	}
	if err == nil {
		flown, err = s.fly(ctx, plan)
	}
	if err == nil {
		flown, err = s.waitFlight(ctx, flown.Number)
	}
	if err == nil {
		err = s.conclude(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.watched = &flown
	}
	return flown, err
}

func (s *session) play(ctx context.Context, given api.Given) (api.Flown, error) {
	g := given.Flight
	switch {
	case s.needs(api.NeedClosedLoop):
		return api.Flown{}, api.Errorf(api.BadRequest, "a closed loop flies its route, and plays no given flight")
	case g.Length < 0 || g.Length > maxFlight:
		return api.Flown{}, api.Errorf(api.BadRequest, "a flight of %v: want at most %v", g.Length, maxFlight)
	case given.LeadIn && (len(g.Rows) == 0 || len(g.Frames) == 0):
		return api.Flown{}, api.Errorf(api.BadRequest, "a lead-in needs a flight with a row and a frame")
	case !slices.IsSortedFunc(g.Rows, func(a, b flight.Row) int { return cmp.Compare(a.At, b.At) }),
		!slices.IsSortedFunc(g.Frames, func(a, b flight.Frame) int { return cmp.Compare(a.At, b.At) }):
		return api.Flown{}, api.Errorf(api.BadRequest, "the flight's rows and frames are not in order of time")
	}
	f := &sortie{
		plan: flight.Plan{Length: g.Length, Unaided: g.Length == 0}, given: &g,
		judged: given.LeadIn && g.Length > 0, leadIn: given.LeadIn, alwaysGPS: given.GPS,
	}
	return s.takeOff(ctx, f, func() error {
		if !given.LeadIn {
			return nil
		}
		lead, err := s.leadInTo(g)
		f.handOverEvery, f.skipped = lead.Length, max(lead.Length-firstRunUp, 0)
		skipped := lead.Cut(f.skipped)
		f.source = &listed{Flight: lead, repeats: true, rows: len(skipped.Rows), frames: len(skipped.Frames)}
		return err
	})
}

// leadInTo returns the seconds before a given flight's start or, if there are none, a hover
// there. A part of a repeated recording has none when it starts past the recording's end.
func (s *session) leadInTo(g flight.Flight) (flight.Flight, error) {
	if before := min(g.Start, runUp).Truncate(time.Second); before > 0 {
		if lead, err := s.slice(g.Start-before, g.Start); err != nil || len(lead.Rows) > 0 && len(lead.Frames) > 0 {
			return lead, err
		}
	}
	return flight.Hover(g.ColdBoot(), g.Frames[0], time.Second), nil
}

// takeOff starts a flight, once prepare has given it its source, and returns at its hand-over.
func (s *session) takeOff(ctx context.Context, f *sortie, prepare func() error) (api.Flown, error) {
	if f.leadIn && !s.needs(api.NeedFlightController) {
		return api.Flown{}, api.Errorf(api.Undeclared, "the scenario uses %s without declaring it: add it to its needs", api.NeedFlightController)
	}
	err := s.settled(func() error {
		if err := prepare(); err != nil {
			return err
		}
		return s.halt(f.start(s))
	})
	if err == nil && f.leadIn {
		err = s.await(ctx, f.zero.Add(maxFlight), func() bool { return f.handedOver(s.now) })
	}
	if err != nil {
		return api.Flown{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return f.flown(), nil
}

func (s *session) waitFlight(ctx context.Context, number int) (api.Flown, error) {
	return s.finish(ctx, number, func(*sortie) {})
}

func (s *session) stopFlight(ctx context.Context, number int) (api.Flown, error) {
	return s.finish(ctx, number, (*sortie).stop)
}

func (s *session) finish(ctx context.Context, number int, first func(*sortie)) (flown api.Flown, err error) {
	var f *sortie
	if err := s.settled(func() error {
		if number < 1 || number > len(s.flights) {
			return api.Errorf(api.BadRequest, "there is no flight %d", number)
		}
		f = s.flights[number-1]
		first(f)
		return nil
	}); err != nil {
		return flown, err
	}
	err = s.await(ctx, f.zero.Add(2*maxFlight), func() bool {
		if f.over {
			flown = f.flown()
		}
		return f.over
	})
	return flown, err
}

// listFlight gives a scenario the rows and frames of a flight, for it to change and play.
func (s *session) listFlight(_ context.Context, length time.Duration) (f flight.Flight, err error) {
	if length <= 0 || length > maxFlight {
		return f, api.Errorf(api.BadRequest, "a flight of %v: want more than 0 and at most %v", length, maxFlight)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	start := runUp
	if s.recorded() {
		recording, err := s.recording()
		if err != nil {
			return f, err
		}
		if length > recording.Length {
			return recording.Repeat(length), nil
		}
		start = window(recording, length)
	}
	return s.slice(start, start+length)
}

// slice returns a part of the recording, or of the generated flight.
func (s *session) slice(from, to time.Duration) (flight.Flight, error) {
	if s.recorded() {
		recording, err := s.recording()
		return recording.Slice(from, to), err
	}
	f, source := flight.Flight{Length: to, Synthetic: s.World.Synthetic()}, s.generated()
	for row, frame := source.next(); min(row, frame) < to; row, frame = source.next() {
		if row < frame {
			taken, _ := source.takeRow()
			f.Rows = append(f.Rows, taken)
			continue
		}
		taken, state := source.takeFrame()
		taken.Path = s.pictures.name(state)
		f.Frames = append(f.Frames, taken)
	}
	return f.Slice(from, to), nil
}
