package tap

import (
	"math/rand/v2"
	"time"

	"tierloop/e2e/link"
)

// maxInFlight bounds the memory that a flood on a delayed link can take.
const maxInFlight = 1 << 16

// lane is one direction of the link, with its impairment. Its methods run
// under the session's lock.
type lane struct {
	locked func(func())
	stream uint64 // tells the two directions' random numbers apart

	impairment link.Impairment
	random     *rand.Rand
	inFlight   []delivery
}

type delivery struct {
	due     time.Time
	deliver func()
}

func (l *lane) set(i link.Impairment) {
	l.impairment, l.random = i, rand.New(rand.NewPCG(i.Seed, l.stream))
}

// passes decides the fate of the next frame.
func (l *lane) passes() bool {
	lost := l.impairment.Loss > 0 && l.random.Float64() < l.impairment.Loss
	return !lost && !l.impairment.Cut && len(l.inFlight) < maxInFlight
}

// carry calls deliver after the delay, and never ahead of an earlier frame.
func (l *lane) carry(deliver func()) {
	if l.impairment.Delay == 0 && len(l.inFlight) == 0 {
		deliver()
		return
	}
	l.inFlight = append(l.inFlight, delivery{time.Now().Add(l.impairment.Delay), deliver})
	if len(l.inFlight) == 1 {
		l.deliverDue()
	}
}

func (l *lane) deliverDue() {
	for len(l.inFlight) > 0 {
		if wait := time.Until(l.inFlight[0].due); wait > 0 {
			time.AfterFunc(wait, func() { l.locked(l.deliverDue) })
			return
		}
		l.inFlight[0].deliver()
		l.inFlight = l.inFlight[1:]
	}
}
