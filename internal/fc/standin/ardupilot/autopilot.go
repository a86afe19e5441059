package ardupilot

import (
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"tierloop/e2e/mavlink"
)

// Times since power-on.
const (
	loopPeriod     = 20 * time.Millisecond
	firstHeartbeat = 1000 * time.Millisecond
	bootTime       = 1760 * time.Millisecond
	firstStreams   = 2040 * time.Millisecond
)

// autopilot is the model. It has no goroutine and no clock of its own, so a
// recording can drive it.
type autopilot struct {
	now      time.Duration // simulated, since power-on
	wall     func() time.Time
	ports    []*port
	routes   map[mavlink.Address]*port
	verifier *mavlink.Verifier // nil until it has a key
	params   params
	misroute int // the port that gets the next PARAM_ERROR of a read
	gps      receiver
	ekf      estimator
}

func newAutopilot(options Options, wall func() time.Time) *autopilot {
	a := &autopilot{wall: wall, routes: map[mavlink.Address]*port{}, params: newParams(options.Params)}
	a.gps = newReceiver(a.params.get("GPS1_TYPE"), options.Home, a.say)
	a.ekf = estimator{say: a.say, sourceSet: 1}
	return a
}

func (a *autopilot) booted() bool { return a.now >= bootTime }

func (a *autopilot) skipBoot() {
	a.now = bootTime - loopPeriod
	a.advance(firstStreams)
}

// advance runs the main loop up to a time.
func (a *autopilot) advance(to time.Duration) {
	for a.now+loopPeriod <= to {
		a.now += loopPeriod
		if a.now == bootTime {
			a.broadcast(a.heartbeat())
			a.say("ArduPilot Ready")
			a.say("AHRS: DCM active")
			a.gps.start(a.now)
		}
		if a.booted() {
			a.gps.step(a.now)
			a.ekf.step(a.now, &a.gps, a.params.positionSource(a.ekf.sourceSet) == sourceGPS)
		}
		for _, p := range a.ports {
			a.stream(p)
		}
	}
}

func (a *autopilot) say(text string) {
	a.broadcast(&apm.MessageStatustext{Severity: apm.MAV_SEVERITY_INFO, Text: text})
}

func (a *autopilot) handle(from *port, f mavlink.Frame) error {
	switch m := f.Message().(type) {
	case *apm.MessageGpsInput:
		return a.gps.input(a.now, m)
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

func (a *autopilot) command(from *port, source mavlink.Address, id apm.MAV_CMD, param1, param2 float32) {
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
