package ardupilot

import (
	"context"
	"fmt"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"tierloop/e2e/mavlink"
)

func command(id apm.MAV_CMD, params ...float32) request {
	var p [7]float32
	copy(p[:], params)
	return func(to mavlink.Address, try int) []mavlink.Message {
		return []mavlink.Message{&apm.MessageCommandLong{
			TargetSystem: to.System, TargetComponent: to.Component,
			Command: common.MAV_CMD(id), Confirmation: uint8(min(try, 255)),
			Param1: p[0], Param2: p[1], Param3: p[2], Param4: p[3], Param5: p[4], Param6: p[5], Param7: p[6],
		}}
	}
}

// Command sends a COMMAND_LONG with up to seven parameters, again and again
// until it is acknowledged, and returns the autopilot's result.
func (o *Observer) Command(ctx context.Context, id apm.MAV_CMD, params ...float32) (apm.MAV_RESULT, error) {
	if len(params) > 7 {
		return 0, fmt.Errorf("%s: %d parameters, want at most 7", id, len(params))
	}
	result := apm.MAV_RESULT_FAILED
	err := o.exchange(ctx, "answer to "+id.String(), command(id, params...), func(f mavlink.Frame) bool {
		ack, ok := mavlink.As[*apm.MessageCommandAck](f)
		if !ok || ack.Command != common.MAV_CMD(id) || ack.TargetSystem != Source.System {
			return false
		}
		result = ack.Result
		return true
	})
	return result, err
}

func (o *Observer) order(ctx context.Context, id apm.MAV_CMD, params ...float32) error {
	result, err := o.Command(ctx, id, params...)
	if err == nil && result != apm.MAV_RESULT_ACCEPTED {
		return fmt.Errorf("%s %v: %s", id, params, result)
	}
	return err
}

// SelectSourceSet makes the estimator use EK3_SRC1, 2 or 3. Nothing on the wire
// says which set is active: Took shows the effect.
func (o *Observer) SelectSourceSet(ctx context.Context, set int) error {
	return o.order(ctx, apm.MAV_CMD_SET_EKF_SOURCE_SET, float32(set))
}

// SetRate streams messages like m on the observer's link, at up to 40 Hz. Zero
// stops them.
func (o *Observer) SetRate(ctx context.Context, m mavlink.Message, hz float64) error {
	interval := float32(-1)
	if hz > 0 {
		interval = float32(1e6 / hz)
	}
	return o.order(ctx, apm.MAV_CMD_SET_MESSAGE_INTERVAL, float32(m.GetID()), interval)
}

// Rate counts the autopilot's messages like m for a window of wall time, and
// returns how many came each second.
func (o *Observer) Rate(ctx context.Context, m mavlink.Message, window time.Duration) (float64, error) {
	count := 0
	_, stop := o.watch(func(f mavlink.Frame) bool {
		if f.ID() == m.GetID() {
			count++
		}
		return false
	})
	var err error
	select {
	case <-time.After(window):
	case <-o.ended.Done():
		err = context.Cause(o.ended)
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	stop()
	if err != nil {
		return 0, fmt.Errorf("counting %s, at %d: %w", mavlink.Name(m.GetID()), count, err)
	}
	return float64(count) / window.Seconds(), nil
}
