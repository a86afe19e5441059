package tap

import (
	"fmt"
	"slices"
	"time"

	"tierloop/e2e/link"
	"tierloop/internal/fc/firmware"
)

// A crash comes a moment after its cause, by when harmless frames may have
// followed. So the last frame of each of a few message types is kept.
const keptTypes = 5

type sentFrame struct {
	piece
	messageType uint32
	by          string
	at          time.Time
}

func (s *session) toFirmware(port *firmware.Port, by string, p piece) {
	select {
	case <-s.firmware.Done():
		return
	default:
	}
	sent := sentFrame{piece: p, messageType: ^uint32(0), by: by, at: time.Now()}
	if !p.noise {
		sent.messageType = s.protocol.messageType(p.bytes)
	}
	s.sent = slices.DeleteFunc(s.sent, func(old sentFrame) bool { return old.messageType == sent.messageType && old.by == by })
	if len(s.sent) >= keptTypes {
		// An observer's polls must not push out what the SUT sent.
		i := oldestOfMost(s.sent)
		s.sent = slices.Delete(s.sent, i, i+1)
	}
	s.sent = append(s.sent, sent)
	port.Send(p.bytes)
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

func (s *session) status() link.Status {
	status := link.Status{Firmware: s.firmware.Info, Death: s.firmware.Death()}
	if status.Alive = status.Death == ""; status.Alive {
		return status
	}
	status.Log = s.firmware.LastLines()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range slices.Backward(s.sent) {
		what := fmt.Sprintf("%d bytes that are no frame", len(f.bytes))
		if !f.noise {
			what = s.protocol.describe(f.bytes)
		}
		status.LastFrames = append(status.LastFrames, fmt.Sprintf("%s (from %s at %s)", what, f.by, f.at.UTC().Format("15:04:05.000")))
	}
	return status
}
