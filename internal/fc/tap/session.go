package tap

import (
	"context"
	"net"
	"sync"
	"time"

	"tierloop/e2e/link"
	"tierloop/internal/fc/control"
	"tierloop/internal/fc/firmware"
)

// session is one firmware's time behind the tap. Nothing in it outlasts it.
//
// What goes to the firmware waits in inbox, and what goes to the SUT in outbox,
// each until its time on the run's clock. On the stepped clock a Step empties
// them; on the wall clock a goroutine and a timer do.
type session struct {
	firmware *firmware.Instance
	options  control.Options
	journal  *control.Journal
	protocol firmware.Protocol
	stepped  bool
	ctx      context.Context
	end      context.CancelFunc

	held                  control.Held
	sutTurn, observerTurn chan struct{}
	wake                  chan struct{} // the inbox has something new
	groundStation         net.Conn      // nil on the stepped clock, or when there is none

	running sync.Mutex // held while the firmware's Machine is in use; taken before mu

	mu            sync.Mutex
	clock         time.Time // the stepped one
	reached       time.Time // how far the firmware has run
	inbox, outbox schedule
	timer         *time.Timer // for the outbox
	up, down      direction
	gps           control.GPS
	output        [firmware.ObserverPort + 1]cutter
	peers         []*peer // the SUT's sockets
	observers     []*client
	sent          []sentFrame
	lastChange    map[sender]time.Time // when each sent something other than a question
	next          control.Stepped      // the answer to the next Step, so far
}

// begin starts a session on a booted firmware, which it closes if that fails.
func begin(ctx context.Context, instance *firmware.Instance, driver firmware.Driver, options control.Options,
	journal *control.Journal, groundStation net.Conn,
) (*session, error) {
	s := &session{
		firmware: instance, options: options, journal: journal, groundStation: groundStation,
		stepped: !options.Epoch.IsZero(), clock: options.Epoch,
		sutTurn: make(chan struct{}, 1), observerTurn: make(chan struct{}, 1), wake: make(chan struct{}, 1),
		up: direction{stream: 1}, down: direction{stream: 2}, lastChange: map[sender]time.Time{},
	}
	s.ctx, s.end = context.WithCancel(context.Background())
	s.protocol = driver.Protocol(instance.Spec.Key, s.now)
	for port := range s.output {
		s.output[port].protocol = s.protocol
	}
	if groundStation != nil {
		context.AfterFunc(s.ctx, func() { _ = groundStation.Close() })
	}
	err := instance.Guard(ctx, func(ctx context.Context) (err error) {
		instance.Info.Booted, err = instance.Begin(ctx, s.now, s.fromFirmware)
		return err
	})
	if err != nil {
		s.end()
		return nil, err
	}
	s.locked(func() { s.reached = s.now() })
	go s.keepRunning()
	if groundStation != nil {
		go s.readGroundStation()
	}
	return s, nil
}

// close returns once the session can no longer record or send anything.
func (s *session) close() { s.locked(s.end) }

// closeFirmware follows close.
func (s *session) closeFirmware() {
	s.running.Lock()
	defer s.running.Unlock()
	s.firmware.Close()
}

// locked runs f under the lock, unless the session is over.
func (s *session) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		f()
	}
}

// now is the run's clock. It and the methods below it in this file need the lock.
func (s *session) now() time.Time {
	if s.stepped {
		return s.clock
	}
	return time.Now()
}

func (s *session) record(d link.Direction, origin link.Origin, p piece) {
	s.journal.Add(link.Record{Time: s.now(), Direction: d, Origin: origin, Noise: p.noise, Bytes: p.bytes})
}

func (s *session) fromSUT(p piece) {
	arrives, lost := s.up.carry(s.now())
	switch {
	case lost || len(s.inbox) >= maxScheduled:
		s.record(link.FromSUT, link.Dropped, p)
	case s.options.Loop != nil && !s.gps.HandedOver && s.isFix(p):
		s.record(link.FromSUT, link.Withheld, p)
	default:
		s.record(link.FromSUT, link.Forwarded, p)
		s.toFirmware(arrives, firmware.SUTPort, bySUT, p)
	}
}

func (s *session) isFix(p piece) bool {
	if p.noise {
		return false
	}
	_, role := s.protocol.Classify(p.bytes)
	return role == firmware.Fix
}

func (s *session) toFirmware(at time.Time, port firmware.Port, by sender, p piece) {
	s.inbox.add(at, func() {
		s.locked(func() { s.noteSent(by, p) })
		s.firmware.Send(port, p.bytes)
	})
	if !s.stepped || by == byObserver { // an observer knows nothing of steps
		select {
		case s.wake <- struct{}{}:
		default:
		}
	}
}

func (s *session) screen(p piece) {
	instead, withheld := []byte(nil), s.options.Replay
	if withheld && !p.noise {
		instead, withheld = s.protocol.Screen(p.bytes)
	}
	if !withheld {
		s.toSUT(link.Forwarded, p)
		return
	}
	s.record(link.ToSUT, link.Dropped, p)
	if instead != nil {
		s.toSUT(link.Substituted, piece{bytes: instead})
	}
}

func (s *session) toSUT(origin link.Origin, p piece) {
	now := s.now()
	switch arrives, lost := s.down.carry(now); {
	case lost || arrives.After(now) && len(s.outbox) >= maxScheduled:
		s.record(link.ToSUT, link.Dropped, p)
	case !arrives.After(now) && (len(s.outbox) == 0 || s.outbox[0].at.After(now)):
		s.deliver(origin, p)
	default:
		s.later(arrives, func() { s.deliver(origin, p) })
	}
}

func (s *session) deliver(origin link.Origin, p piece) {
	if len(s.peers) == 0 || !s.peers[0].hasRoom() {
		s.record(link.ToSUT, link.Dropped, p)
		return
	}
	// Recording comes first, so that the SUT's answer cannot be recorded before it.
	s.record(link.ToSUT, origin, p)
	for _, peer := range s.peers {
		peer.send(p.bytes)
		s.next.Sent += int64(len(p.bytes))
	}
}

// later puts an event into the outbox.
func (s *session) later(at time.Time, do func()) {
	s.outbox.add(at, do)
	s.setTimer()
}

func (s *session) setTimer() {
	switch {
	case s.stepped || len(s.outbox) == 0:
	case s.timer == nil:
		s.timer = time.AfterFunc(time.Until(s.outbox[0].at), func() { s.locked(func() { s.moveTo(time.Now()) }) })
	default:
		s.timer.Reset(time.Until(s.outbox[0].at))
	}
}

// moveTo sends the SUT what is due by a time. It takes the stepped clock along, and never back.
func (s *session) moveTo(to time.Time) {
	for {
		e, due := s.outbox.takeDue(to)
		if !due {
			break
		}
		s.clock = latest(s.clock, e.at)
		e.do()
	}
	s.clock = latest(s.clock, to)
	s.setTimer()
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
