package ardupilot

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"tierloop/e2e/flight"
	"tierloop/e2e/mavlink"
	"tierloop/internal/fc/firmware"
)

const (
	forceArming = 2989 // the checks that it skips wait on sensors and receivers that are not there
	// settleFor is from the launch until the aircraft has its cruise speed and height back.
	settleFor = 5 * time.Second
)

// prepare takes the aircraft from standby on the ground to flying its mission.
func (s *sitl) prepare(ctx context.Context) error {
	defer s.process.Pause() // one of its threads polls a thousand times a second, even while it waits for us
	m := s.machine
	if err := m.checkParameters(ctx); err != nil || m.aircraft == nil {
		return err
	}
	if err := m.upload(ctx, mission(m.aircraft.Conditions)); err != nil {
		return err
	}
	if err := m.until(ctx, "healthy estimator", nil, m.watcher.healthy); err != nil {
		return err
	}
	if err := m.order(ctx, command(common.MAV_CMD_COMPONENT_ARM_DISARM, 1, forceArming)); err != nil {
		return err
	}
	m.aircraft.Hoist.From = m.now
	if err := m.Advance(ctx, m.now+m.aircraft.Hoist.Length()); err != nil {
		return err
	}
	if err := m.order(ctx, command(common.MAV_CMD_DO_SET_MODE, 1, float32(apm.PLANE_MODE_AUTO))); err != nil {
		return err
	}
	m.aircraft.Launch()
	if err := m.Advance(ctx, m.now+settleFor); err != nil {
		return err
	}
	m.watcher.reached = 0 // the start is not one
	return m.until(ctx, "flight in AUTO", nil, func() bool { return m.watcher.onMission() && m.watcher.healthy() && m.aircraft.Flying() })
}

func (m *machine) order(ctx context.Context, c *apm.MessageCommandLong) error {
	_, err := ask(ctx, m, "acceptance of "+c.Command.String(), c, func(ack *apm.MessageCommandAck) bool {
		return ack.Command == c.Command && ack.Result == apm.MAV_RESULT_ACCEPTED
	})
	return err
}

// checkParameters matters because the firmware passes over an unknown name in its defaults.
func (m *machine) checkParameters(ctx context.Context) error {
	const answerWithin = 400 * time.Millisecond
	answered := map[string]bool{}
	m.listener = func(message mavlink.Message) {
		if p, ok := message.(*apm.MessageParamValue); ok {
			answered[p.ParamId] = true
		}
	}
	defer func() { m.listener = nil }()
	for _, name := range slices.Sorted(maps.Keys(m.spec.Params)) {
		if _, ours := pinned[name]; ours {
			continue
		}
		question, giveUp := &apm.MessageParamRequestRead{TargetSystem: 1, TargetComponent: 1, ParamId: name, ParamIndex: -1}, m.now+answerWithin
		if err := m.until(ctx, name, question, func() bool { return answered[name] || m.now > giveUp }); err != nil {
			return err
		}
		if !answered[name] {
			return fmt.Errorf("%w: this firmware has no %s", firmware.ErrParameter, name)
		}
	}
	return nil
}

// mission flies the route for ever. Item 0 is home. Item 1 is where the aircraft
// starts: towards a first item ArduPlane flies straight, and holds no leg.
func mission(c flight.Conditions) (items []apm.MessageMissionItemInt) {
	waypoints := c.Route.Waypoints
	for _, w := range slices.Concat(waypoints[:1], waypoints) {
		item := apm.MessageMissionItemInt{Command: common.MAV_CMD_NAV_WAYPOINT, Frame: common.MAV_FRAME_GLOBAL, Z: float32(c.GroundAltM + w.HeightM)}
		item.X, item.Y = w.E7()
		items = append(items, item)
	}
	return append(items, apm.MessageMissionItemInt{Command: common.MAV_CMD_DO_JUMP, Param1: 1, Param2: -1})
}

func (m *machine) upload(ctx context.Context, items []apm.MessageMissionItemInt) error {
	var ack *apm.MessageMissionAck
	m.listener = func(message mavlink.Message) {
		switch message := message.(type) {
		case *apm.MessageMissionRequest:
			item := items[min(int(message.Seq), len(items)-1)]
			item.TargetSystem, item.TargetComponent, item.Seq, item.Autocontinue = 1, 1, message.Seq, 1
			m.tell(&item)
		case *apm.MessageMissionAck:
			ack = message
		}
	}
	defer func() { m.listener = nil }()
	m.tell(&apm.MessageMissionCount{TargetSystem: 1, TargetComponent: 1, Count: uint16(len(items))})
	if err := m.until(ctx, "end of the mission's upload", nil, func() bool { return ack != nil }); err != nil {
		return err
	}
	if ack.Type != apm.MAV_MISSION_ACCEPTED {
		return fmt.Errorf("it refused a mission of %d items: %s", len(items), ack.Type)
	}
	return nil
}
