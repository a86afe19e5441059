package ardupilot

import (
	"fmt"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
)

// Times since power-on.
const (
	loopPeriod     = 20 * time.Millisecond
	firstHeartbeat = 1000 * time.Millisecond
	bootTime       = 1760 * time.Millisecond
	firstStreams   = 2040 * time.Millisecond
)

// Autopilot is the model. It has no goroutine and no clock of its own.
type Autopilot struct {
	now      time.Duration // since power-on
	loop     time.Duration // when the main loop last ran
	wall     func() time.Time
	ports    []*port
	routes   map[mavlink.Address]*port
	verifier *mavlink.Verifier // nil until it has a key
	params   params
	misroute int // the port that gets the next PARAM_ERROR of a read
	gps      [2]receiver
	ekf      estimator
	flight   *navigator // nil while it stands still
}

// New powers an autopilot on. Params override the factory settings, in which GPS1_TYPE
// is 1; unknown names are ignored, as in a defaults file. Home is where the
// simulated receiver reports, and wall gives the date.
func New(params map[string]float32, home geo.Point, wall func() time.Time) *Autopilot {
	a := &Autopilot{wall: wall, routes: map[mavlink.Address]*port{}, params: newParams(params)}
	for i, name := range []string{"GPS1_TYPE", "GPS2_TYPE"} {
		a.gps[i] = newReceiver(i+1, a.params.get(name), home, a.say)
	}
	a.ekf = estimator{say: a.say, params: a.params, sourceSet: 1}
	return a
}

// Now is the time since power-on.
func (a *Autopilot) Now() time.Duration { return a.now }

func (a *Autopilot) booted() bool { return a.now >= bootTime }

// Advance runs the main loop up to a time. It returns an error where the firmware would crash.
func (a *Autopilot) Advance(to time.Duration) error {
	for a.loop+loopPeriod <= to {
		a.loop += loopPeriod
		if a.now = a.loop; a.now == bootTime {
			a.broadcast(a.heartbeat())
			a.say("ArduPilot Ready")
			a.say("AHRS: DCM active")
			a.gps[0].start(a.now)
			a.gps[1].start(a.now)
		}
		if a.booted() {
			a.navigate()
		}
		if a.now == a.ekf.origin && a.ekf.altitude >= fatalAltitudeMM {
			return fmt.Errorf("floating point exception: the barometer cannot be calibrated for a GPS altitude of %d m", a.ekf.altitude/1000)
		}
		for _, p := range a.ports {
			a.stream(p)
		}
	}
	a.now = max(a.now, to)
	return nil
}

func (a *Autopilot) navigate() {
	a.gps[0].step(a.now)
	a.gps[1].step(a.now)
	sourceIsGPS := a.params.source(a.ekf.sourceSet, "POSXY") == sourceGPS
	if gps := a.receiverInUse(); a.flight != nil {
		a.flight.step(a, gps, sourceIsGPS)
	} else {
		a.ekf.step(a.now, gps, sourceIsGPS)
	}
}

// receiverInUse is the primary one, unless only the other has a fix and it may switch.
func (a *Autopilot) receiverInUse() *receiver {
	primary, other := &a.gps[0], &a.gps[1]
	if a.params.get("GPS_PRIMARY") == 1 {
		primary, other = other, primary
	}
	if !primary.hasFix() && other.hasFix() && a.params.get("GPS_AUTO_SWITCH") != 0 {
		return other
	}
	return primary
}

func (a *Autopilot) say(text string) {
	a.broadcast(&apm.MessageStatustext{Severity: apm.MAV_SEVERITY_INFO, Text: text})
}

func (a *Autopilot) handle(from *port, f mavlink.Frame) error {
	switch m := f.Message().(type) {
	case *apm.MessageGpsInput:
		if int(m.GpsId) < len(a.gps) {
			return a.gps[m.GpsId].input(a.now, m)
		}
	case *apm.MessageTimesync:
		if m.Tc1 == 0 {
			from.send(&apm.MessageTimesync{Tc1: a.now.Nanoseconds(), Ts1: m.Ts1})
		}
	case *apm.MessageParamRequestRead:
		a.readParam(from, f.Source(), m)
	case *apm.MessageParamRequestList:
		for i := range a.params {
			from.send(a.params.value(i, uint16(i)))
		}
	case *apm.MessageParamSet:
		a.setParam(from, f.Source(), m)
	case *apm.MessageCommandLong:
		a.command(from, f.Source(), apm.MAV_CMD(m.Command), m.Param1, m.Param2)
	case *apm.MessageCommandInt:
		a.command(from, f.Source(), apm.MAV_CMD(m.Command), m.Param1, m.Param2)
	case *apm.MessageAutopilotVersionRequest:
		from.send(a.version())
	case *apm.MessageRequestDataStream:
		from.requestStream(a.now, m)
	case *apm.MessageSetupSigning:
		a.setupSigning(m)
	}
	return nil
}

func (a *Autopilot) command(from *port, source mavlink.Address, id apm.MAV_CMD, param1, param2 float32) {
	result := apm.MAV_RESULT_ACCEPTED
	var answer mavlink.Message
	switch id {
	case apm.MAV_CMD_REQUEST_MESSAGE:
		if i := reportIndex(param1); i < 0 {
			result = apm.MAV_RESULT_FAILED
		} else if a.now >= reports[i].from {
			answer = reports[i].make(a)
		}
	case apm.MAV_CMD_REQUEST_AUTOPILOT_CAPABILITIES:
		answer = a.version()
	case apm.MAV_CMD_SET_MESSAGE_INTERVAL:
		if !from.setInterval(a.now, reportIndex(param1), param2) {
			result = apm.MAV_RESULT_DENIED
		}
	case apm.MAV_CMD_GET_MESSAGE_INTERVAL:
		from.send(from.intervalOf(param1))
	case apm.MAV_CMD_SET_EKF_SOURCE_SET:
		if param1 >= 1 && param1 < 4 {
			a.ekf.sourceSet = int(param1)
		} else {
			result = apm.MAV_RESULT_DENIED
		}
	default:
		result = apm.MAV_RESULT_UNSUPPORTED
	}
	from.send(&apm.MessageCommandAck{Command: common.MAV_CMD(id), Result: result, TargetSystem: source.System, TargetComponent: source.Component})
	if answer != nil {
		from.send(answer)
	}
}
