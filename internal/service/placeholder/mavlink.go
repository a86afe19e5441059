package placeholder

import (
	"iter"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
)

// mavLink is what the links to ArduPilot and to the ground station share.
type mavLink struct {
	sut       *sut
	encoder   mavlink.Encoder
	queue     *[][]byte
	heartbeat schedule
}

// A message is one that is about to be sent, and the encoder that will frame it.
type message struct {
	mavlink.Message
	encoder *mavlink.Encoder
}

func newMAVLink(s *sut, id uint8, queue *[][]byte) *mavLink {
	return &mavLink{sut: s, encoder: mavlink.Encoder{Source: mavlink.Companion, Key: s.key, LinkID: id}, queue: queue}
}

func (l *mavLink) write(m mavlink.Message) {
	if out := (message{m, &l.encoder}); pass(l.sut, &out) {
		*l.queue = append(*l.queue, l.encoder.Encode(out.Message))
	}
}

func (l *mavLink) say(words string) {
	if t := (text{words}); pass(l.sut, &t) {
		l.write(&apm.MessageStatustext{Severity: apm.MAV_SEVERITY_INFO, Text: t.text})
	}
}

func (l *mavLink) beat() {
	if s := l.sut; s.now >= s.tuning.firstBeat && l.heartbeat.due(s.now, 1) {
		l.write(mavlink.Heartbeat(apm.MAV_TYPE_ONBOARD_CONTROLLER))
	}
}

// frames yields the frames in whole datagrams. It keeps up with the sender's
// signing clock, since a board may boot in 1970.
func (l *mavLink) frames(data []byte) iter.Seq[mavlink.Frame] {
	return func(yield func(mavlink.Frame) bool) {
		for f := range mavlink.Split(data) {
			if key := l.encoder.Key; key != nil && !l.sut.tuning.ownSigningClock && f.SignedWith(*key) {
				_, timestamp := f.Signature()
				l.encoder.Advance(timestamp)
			}
			if !yield(f) {
				return
			}
		}
	}
}
