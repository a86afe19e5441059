package ardupilot

import (
	"context"
	"fmt"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/mavlink"
	"tierloop/internal/fc/aircraft"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/fc/telemetry"
)

// These are on the firmware's clock.
const (
	loopPeriod   = 20 * time.Millisecond
	askAgain     = 200 * time.Millisecond
	stageTimeout = 2 * time.Minute
	sutInterval  = 100 * time.Millisecond // of the SUT's telemetry in a closed loop, until it asks for another
)

// until runs the firmware until done holds, and repeats the question, if there is one.
func (m *machine) until(ctx context.Context, what string, question mavlink.Message, done func() bool) error {
	for waited := time.Duration(0); !done(); waited += loopPeriod {
		if waited > stageTimeout {
			return fmt.Errorf("no %s in %s of its own time; it said %q", what, stageTimeout, m.watcher.lastTexts())
		}
		if question != nil && waited%askAgain == 0 {
			m.tell(question)
		}
		if err := m.Advance(ctx, m.now+loopPeriod); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}
	return nil
}

// ask returns the first message of its type that is accepted.
func ask[M mavlink.Message](ctx context.Context, m *machine, what string, question mavlink.Message, accept func(M) bool) (answer M, err error) {
	done := false
	m.listener = func(message mavlink.Message) {
		if typed, ok := message.(M); ok && !done && accept(typed) {
			answer, done = typed, true
		}
	}
	defer func() { m.listener = nil }()
	err = m.until(ctx, what, question, func() bool { return done })
	return answer, err
}

func command(id common.MAV_CMD, param1, param2 float32) *apm.MessageCommandLong {
	return &apm.MessageCommandLong{TargetSystem: 1, TargetComponent: 1, Command: id, Param1: param1, Param2: param2}
}

func request(message mavlink.Message) mavlink.Message {
	return command(common.MAV_CMD_REQUEST_MESSAGE, float32(message.GetID()), 0)
}

func interval(message mavlink.Message, d time.Duration) mavlink.Message {
	return command(common.MAV_CMD_SET_MESSAGE_INTERVAL, float32(message.GetID()), float32(d.Microseconds()))
}

// configure waits until the firmware would take a fix, sets its streams and its key, and returns its version.
func (m *machine) configure(ctx context.Context) (string, error) {
	heartbeat, err := ask(ctx, m, "heartbeat on standby", nil, func(h *apm.MessageHeartbeat) bool { return h.SystemStatus >= apm.MAV_STATE_STANDBY })
	if err != nil {
		return "", err
	}
	_, err = ask(ctx, m, "GPS driver", request(new(apm.MessageGpsRawInt)), func(g *apm.MessageGpsRawInt) bool { return g.FixType > apm.GPS_FIX_TYPE_NO_GPS })
	if err != nil {
		return "", err
	}
	if m.spec.Loop != nil {
		m.tell(interval(new(apm.MessageGlobalPositionInt), aircraft.FixPeriod))
		m.tell(interval(new(apm.MessageEkfStatusReport), aircraft.FixPeriod))
		for _, message := range new(telemetry.Moment).Messages() { // the same as in a replay
			m.Send(firmware.SUTPort, m.encoder.Encode(interval(message, sutInterval)))
		}
	}
	version, err := ask(ctx, m, "version", request(new(apm.MessageAutopilotVersion)), func(*apm.MessageAutopilotVersion) bool { return true })
	if err == nil && m.spec.Key != nil {
		// The signing clock only moves forward, so it starts before any run's.
		m.tell(&apm.MessageSetupSigning{TargetSystem: 1, TargetComponent: 1, SecretKey: *m.spec.Key, InitialTimestamp: 1})
		err = m.until(ctx, "signed frame", nil, func() bool { return m.signingClock != 0 })
	}
	if err != nil {
		return "", err
	}
	return ardupilot.VersionIn(heartbeat, version), nil
}

// lastTexts is for an error.
func (w *watcher) lastTexts() (texts []string) {
	for _, state := range w.states {
		texts = append(texts, state.Texts...)
	}
	texts = append(texts, w.texts...)
	return texts[max(len(texts)-3, 0):]
}
