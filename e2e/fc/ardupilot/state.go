package ardupilot

import (
	"slices"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
)

// state is what the autopilot has said so far.
type state struct {
	autopilot  mavlink.Address
	autopilots []mavlink.Address // all that have sent a heartbeat
	frames     int               // from anyone
	latest     map[uint32]sighting
	params     map[string]float32
	texts      textLog
}

type sighting struct {
	at    time.Time
	frame mavlink.Frame
}

func newState() state {
	return state{autopilot: mavlink.Autopilot, latest: map[uint32]sighting{}, params: map[string]float32{}}
}

// add reports whether f is the autopilot's own. It forwards what other parties
// send, their GPS_INPUT and heartbeats included, and that proves nothing.
func (s *state) add(at time.Time, f mavlink.Frame) bool {
	s.frames++
	s.identify(f)
	if f.Source() != s.autopilot {
		return false
	}
	if f.Known() {
		s.latest[f.ID()] = sighting{at, f}
	}
	if value, ok := mavlink.As[*apm.MessageParamValue](f); ok {
		s.params[value.ParamId] = value.ParamValue
	}
	if text, ok := mavlink.As[*apm.MessageStatustext](f); ok {
		s.texts.add(at, text)
	}
	return true
}

func (s *state) identify(f mavlink.Frame) {
	heartbeat, ok := mavlink.As[*apm.MessageHeartbeat](f)
	// A companion computer may claim any autopilot type, but not that component.
	if !ok || heartbeat.Autopilot == apm.MAV_AUTOPILOT_INVALID || f.Source().Component != mavlink.Autopilot.Component {
		return
	}
	if len(s.autopilots) == 0 && f.Source() != s.autopilot {
		*s = newState()
		s.autopilot = f.Source()
	}
	if !slices.Contains(s.autopilots, f.Source()) {
		s.autopilots = append(s.autopilots, f.Source())
	}
}

// recent returns the autopilot's last M, unless that is older than age.
func recent[M mavlink.Message](o *Observer, age time.Duration) (M, bool) {
	var none M
	last := look(o, func(s *state) sighting { return s.latest[none.GetID()] })
	if last.frame == nil || time.Since(last.at) > age {
		return none, false
	}
	return mavlink.As[M](last.frame)
}
