package tap

import (
	"fmt"
	"slices"
	"time"

	"tierloop/internal/fc/control"
	"tierloop/internal/fc/firmware"
)

const (
	// A crash comes a moment after its cause, by when harmless frames may have
	// followed. So the last frame of each of a few message types is kept.
	keptTypes = 5
	// crashWithin is how long before a crash a frame counts as a possible cause.
	crashWithin = 3 * time.Second
)

type sender string

const (
	bySUT           sender = "the SUT"
	byScenario      sender = "the scenario"
	byObserver      sender = "an observer"
	byGroundStation sender = "the ground station"
)

type sentFrame struct {
	piece
	messageType uint32
	role        firmware.Role
	by          sender
	at          time.Time
}

func (s *session) noteSent(by sender, p piece) {
	sent := sentFrame{piece: p, messageType: ^uint32(0), by: by, at: s.now()}
	if !p.noise {
		sent.messageType, sent.role = s.protocol.Classify(p.bytes)
	}
	if sent.role != firmware.Question {
		s.lastChange[by] = sent.at
	}
	s.sent = slices.DeleteFunc(s.sent, func(old sentFrame) bool { return old.messageType == sent.messageType && old.by == by })
	if len(s.sent) >= keptTypes {
		// An observer's polls must not push out what the SUT sent.
		i := oldestOfMost(s.sent)
		s.sent = slices.Delete(s.sent, i, i+1)
	}
	s.sent = append(s.sent, sent)
}

// oldestOfMost returns the first frame of the sender that has the most.
func oldestOfMost(sent []sentFrame) (index int) {
	most := 0
	for i, frame := range sent {
		n := 0
		for _, other := range sent[i:] {
			if other.by == frame.by {
				n++
			}
		}
		if n > most {
			index, most = i, n
		}
	}
	return index
}

func (s *session) status() control.Status {
	status := control.Status{Firmware: s.firmware.Info, Death: s.firmware.Death()}
	if status.Alive = status.Death == ""; status.Alive {
		return status
	}
	status.Log = s.firmware.LastLines()
	s.mu.Lock()
	defer s.mu.Unlock()
	for by, at := range s.lastChange {
		if s.reached.Sub(at) > crashWithin {
			continue
		}
		if status.KilledBySUT = by == bySUT && s.firmware.Crashed(); !status.KilledBySUT {
			break
		}
	}
	for _, f := range slices.Backward(s.sent) {
		what := fmt.Sprintf("%d bytes that are no frame", len(f.bytes))
		if !f.noise {
			what = s.protocol.Describe(f.bytes)
		}
		status.LastFrames = append(status.LastFrames, fmt.Sprintf("%s (from %s at %s)", what, f.by, f.at.UTC().Format("15:04:05.000")))
	}
	return status
}
