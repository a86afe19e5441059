package ardupilot

import (
	"cmp"
	"slices"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
)

const shortestInterval = 25 * time.Millisecond

// schedule says when a port next gets one report. An interval of zero is never.
type schedule struct {
	stream   time.Duration // the interval of its stream, to which it can return
	interval time.Duration
	due      time.Duration
}

func defaultSchedules() []schedule {
	schedules := make([]schedule, len(reports))
	for i, r := range reports {
		if r.stream != onRequest {
			schedules[i] = schedule{time.Second, time.Second, min(r.from, firstStreams)}
		}
	}
	return schedules
}

func (a *Autopilot) stream(p *port) {
	for i, r := range reports {
		s := &p.schedules[i]
		if s.interval == 0 || a.now < s.due {
			continue
		}
		if s.due += s.interval; s.due <= a.now {
			s.due = a.now + s.interval
		}
		if a.now >= r.from {
			p.send(r.make(a))
		}
	}
}

// requestStream overwrites any interval that was set for a single message.
func (p *port) requestStream(now time.Duration, m *apm.MessageRequestDataStream) {
	var interval time.Duration
	if m.StartStop == 1 && m.ReqMessageRate > 0 {
		interval = max(time.Second/time.Duration(m.ReqMessageRate), shortestInterval)
	}
	wanted := m.ReqStreamId
	for i, r := range reports {
		if r.stream < always && (wanted == r.stream || wanted == apm.MAV_DATA_STREAM_ALL) {
			p.schedules[i] = schedule{interval, interval, min(p.schedules[i].due, now+interval)}
		}
	}
}

func (p *port) setInterval(now time.Duration, report int, microseconds float32) bool {
	if report < 0 {
		return false
	}
	s := &p.schedules[report]
	switch interval := time.Duration(min(microseconds, 60e6)) * time.Microsecond; {
	case microseconds == -1:
		s.interval = 0
	case microseconds == 0:
		s.interval = s.stream
	case interval >= shortestInterval:
		s.interval = interval
	default:
		return false
	}
	s.due = min(s.due, now+s.interval)
	return true
}

// intervalOf gives -1 for a message that is stopped, and 0 for an unknown one.
func (p *port) intervalOf(id float32) mavlink.Message {
	m := &apm.MessageMessageInterval{MessageId: uint16(id)}
	if i := reportIndex(id); i >= 0 {
		m.IntervalUs = cmp.Or(int32(p.schedules[i].interval.Microseconds()), -1)
	}
	return m
}

func reportIndex(id float32) int {
	return slices.IndexFunc(reports, func(r report) bool { return float32(r.id) == id })
}

// Streams beyond the protocol's own, which REQUEST_DATA_STREAM does not reach.
const (
	always apm.MAV_DATA_STREAM = 256 + iota
	onRequest
)

type report struct {
	id     uint32
	stream apm.MAV_DATA_STREAM
	from   time.Duration // when it is first available
	make   func(*Autopilot) mavlink.Message
}

func reportOf[M mavlink.Message](stream apm.MAV_DATA_STREAM, from time.Duration, build func(*Autopilot) M) report {
	var m M
	return report{m.GetID(), stream, from, func(a *Autopilot) mavlink.Message { return build(a) }}
}
