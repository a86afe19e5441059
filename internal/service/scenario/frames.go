package scenario

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/api"
	"tierloop/internal/evidence/results"
	"tierloop/internal/service/site"
	"tierloop/internal/sim/camera"
	"tierloop/internal/sim/route"
	"tierloop/internal/wire"
)

// maxUnshown is how many frames may be on their way before the link to the SUT counts as lost.
const maxUnshown = 256

// outbound is a frame that has been made.
type outbound struct {
	shown
	data   []byte
	flight *sortie
	phase  phase
}

// frameSink takes frames to the SUT's site, which says when each has appeared.
type frameSink struct {
	roundTrip time.Duration
	out       chan site.Frame
	appeared  chan time.Time // closed when the stream has ended

	waiting []outbound // in order of Due
	sent    []outbound
	newest  int // the number of the last that has appeared
}

func (s *session) openFrames() (*frameSink, error) {
	if err := s.pictures.open(s); err != nil {
		return nil, err
	}
	sink := &frameSink{out: make(chan site.Frame, maxUnshown), appeared: make(chan time.Time, maxUnshown), newest: -1}
	var stream io.ReadWriteCloser
	if s.Env.Tier == results.Tier1 {
		stream = s.server.Site.Frames(s.ctx)
	} else {
		clock, err := api.Session.Skew.Do(s.ctx, s.peer, wire.None{})
		if err != nil {
			return nil, err
		}
		if stream, err = api.Session.Frames.Open(s.ctx, s.peer, clock.Skew); err != nil {
			return nil, err
		}
		sink.roundTrip = clock.RoundTrip
	}
	go func() {
		defer stream.Close()
		for out := gob.NewEncoder(stream); ; {
			select {
			case frame := <-sink.out:
				if out.Encode(frame) != nil {
					return
				}
			case <-s.ctx.Done():
				return
			}
		}
	}()
	go func() {
		defer close(sink.appeared)
		var at time.Time
		for in := gob.NewDecoder(bufio.NewReader(stream)); in.Decode(&at) == nil; {
			sink.appeared <- at
		}
	}()
	return sink, nil
}

// cueFrame makes the source's next frame, with the faults that are in force.
func (f *sortie) cueFrame(at time.Time) error {
	s := f.session
	frame, state := f.source.takeFrame()
	captured := at
	if s.needs(api.NeedClosedLoop) {
		// On the wall clock the latest truth is from before the frame is due. That of a starved firmware stays behind.
		if early := min(at.Sub(s.Booted)-state.At, 2*s.ahead()); early > 0 {
			state = camera.Advanced(state, early.Truncate(time.Microsecond))
		}
		captured = s.Booted.Add(state.At)
	} else {
		f.addTruth(state, at)
	}
	if f.inFlight {
		f.switchFaults(at, state)
		f.demand.add(state, at.Sub(f.handOver))
		// A given flight has its faults built in.
		if gap := at.Sub(f.lastCued); f.given != nil && (frame.Kind == flight.Black || f.frames > 0 && gap > 3*s.Env.FramePeriod) {
			f.blindUntil = at.Add(recoveryTime)
		}
	}
	f.lastCued = at

	flaws := s.World.Flaws
	if fault := f.active(flight.CameraFlaws); fault != nil {
		flaws = fault.Flaws
	}
	dropped, frozen, seed := f.random.Float64() < flaws.Dropped, f.random.Float64() < flaws.Frozen, f.random.Uint64()
	if fault := f.active(flight.OutlierFrames); fault != nil {
		if fault.frames++; fault.frames%cmp.Or(fault.Every, flight.Medium) == 0 {
			frame = flight.Frame{Kind: flight.Outlier}
		}
	}
	data := f.lastFrame
	switch {
	case dropped || f.active(flight.NoFrames) != nil:
		frame.Kind, data = flight.Missing, nil
	case f.active(flight.BlackFrames) != nil:
		frame.Kind, data = flight.Black, s.pictures.black
	case !frozen || data == nil:
		var err error
		if data, err = s.pictures.take(s, frame, state, flaws, seed); err != nil {
			return f.noPicture(err, state)
		}
		f.lastFrame = data
	}
	if frame.Kind != flight.Malformed {
		data = stamped(data, captured.Sub(s.Booted))
	}
	made := shown{Kind: frame.Kind, Captured: captured, Due: at.Add(flaws.Late), Position: state.Position, ReachM: s.pictures.reach(state)}
	f.send(made, data)
	if fault := f.active(flight.MalformedFrames); fault != nil {
		images := flight.BadImages(s.Env.Seed)
		made.Kind, made.Due = flight.Malformed, made.Due.Add((s.Env.FramePeriod / 2).Truncate(time.Microsecond))
		f.send(made, images[fault.frames%len(images)].Data)
		fault.frames++
	}
	return nil
}

// noPicture blames an aircraft that has left the map on the SUT, if it is far from its route.
func (f *sortie) noPicture(err error, state flight.State) error {
	s := f.session
	if !s.needs(api.NeedClosedLoop) || !errors.Is(err, camera.ErrOffMap) && !errors.Is(err, camera.ErrGrounded) {
		return err
	}
	if errors.Is(err, camera.ErrGrounded) {
		return s.lost("the aircraft hit the ground")
	}
	if off, _, _ := route.Distance(s.World.Conditions.Route, state.Position); off > 100 {
		return s.lost(fmt.Sprintf("the aircraft flew off the map, %.0f m from its route", off))
	}
	return fmt.Errorf("%w: give world.map more ground around the route", err)
}

// send numbers a frame, and queues it until it is due.
func (f *sortie) send(frame shown, data []byte) {
	s := f.session
	if f.inFlight && f.given != nil {
		frame.Number = f.firstFrame + f.frames
	} else {
		frame.Number = s.nextFrame
		s.nextFrame++
	}
	if f.inFlight {
		f.frames++
	}
	f.unshown++
	frame.Due = later(frame.Due, f.lastDue) // a late frame holds up those behind it
	f.lastDue, s.reachM = frame.Due, max(s.reachM, frame.ReachM)
	s.frames.waiting = append(s.frames.waiting, outbound{frame, data, f, f.phase()})
	slices.SortStableFunc(s.frames.waiting, func(a, b outbound) int { return a.Due.Compare(b.Due) })
}

// showFrames sends the frames that are due, and notes those that have appeared. The stepped clock waits for them.
func (s *session) showFrames() error {
	sink := s.frames
	if sink == nil {
		return nil
	}
	for ; len(sink.waiting) > 0 && !sink.waiting[0].Due.After(s.now.Add(s.ahead())); sink.waiting = sink.waiting[1:] {
		frame := sink.waiting[0]
		if len(sink.sent) == maxUnshown {
			return fmt.Errorf("%d frames of about %d kB have not reached the SUT in %v: its link is too slow for this camera",
				maxUnshown, len(frame.data)/1000, s.now.Sub(sink.sent[0].Due).Round(time.Second))
		}
		sink.sent = append(sink.sent, frame)
		if s.Env.Stepped {
			frame.Due = time.Time{}
		}
		out := site.Frame{Number: frame.Number, Due: frame.Due, Data: frame.data}
		if s.World.RTSP {
			out.Captured, out.SinceBoot = frame.Captured, frame.Captured.Sub(s.Booted)
		}
		if frame.Kind != flight.Missing {
			sink.out <- out
		}
	}
	for ; len(sink.sent) > 0 && !sink.sent[0].Due.After(s.now); sink.sent = sink.sent[1:] {
		frame := sink.sent[0]
		if frame.Appeared = frame.Due; frame.Kind != flight.Missing {
			if !s.Env.Stepped && len(sink.appeared) == 0 && s.now.Sub(frame.Due) < linkTimeout {
				s.lateFrame(frame, s.now.Sub(frame.Due)-sink.roundTrip-tickPeriod)
				break
			}
			at, err := sink.await()
			if err != nil {
				return err
			}
			if !s.Env.Stepped {
				frame.Appeared = at
			}
		}
		s.appear(frame)
	}
	return nil
}

func (sink *frameSink) await() (time.Time, error) {
	select {
	case at, ok := <-sink.appeared:
		if ok {
			return at, nil
		}
	case <-time.After(linkTimeout):
	}
	return time.Time{}, errors.New("a frame could not be put into the SUT's frame folder")
}

func (s *session) lateFrame(frame outbound, by time.Duration) {
	if by > maxLate && s.Env.Tier == results.Tier2 {
		s.unfair("a frame", fmt.Sprintf("a frame of %d kB was %v late on the link to the bench, which has a round trip of %v and must carry %g of them a second",
			len(frame.data)/1000, by.Round(time.Millisecond), s.frames.roundTrip.Round(time.Millisecond), s.World.Camera.RateHz))
	}
	s.late("a frame", by)
}

func (s *session) appear(frame outbound) {
	f := frame.flight
	f.unshown--
	s.shown.add(frame.shown)
	if frame.Kind == flight.Missing {
		return
	}
	s.frames.newest, f.newest = max(s.frames.newest, frame.Number), frame.shown
	s.lateFrame(frame, frame.Appeared.Sub(frame.Due))
	s.replayLog.add(s, "frame", frame.Number, frame.phase, frame.Due, frame.Appeared)
	if f.track != nil {
		f.track.Frame(frame.Number, frame.Appeared.Sub(f.zero), frame.Kind, frame.data)
	}
}
