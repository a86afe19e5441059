package ardupilot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
	"tierloop/internal/base/poll"
)

// Ready waits until the autopilot would take a GPS_INPUT. It answers parameter
// reads well before that, and loses what is sent in between. A wrong GPS type
// is an error at once, since only a reboot can change it.
func (o *Observer) Ready(ctx context.Context) error {
	err := until(ctx, o, func(h *apm.MessageHeartbeat) string {
		if h.Autopilot != apm.MAV_AUTOPILOT_ARDUPILOTMEGA || h.SystemStatus < apm.MAV_STATE_STANDBY {
			return fmt.Sprintf("HEARTBEAT has %s and %s, want ArduPilot on standby", h.Autopilot, h.SystemStatus)
		}
		return ""
	})
	if err != nil {
		return err
	}
	wrong, err := o.checkGPSType(ctx)
	if err != nil {
		return err
	}
	if wrong != "" {
		return fmt.Errorf("%s: set it and reboot the autopilot", wrong)
	}
	return until(ctx, o, func(gps *apm.MessageGpsRawInt) string {
		if gps.FixType == apm.GPS_FIX_TYPE_NO_GPS {
			return "GPS_RAW_INT has fix_type 0 (no receiver), want 1 or more"
		}
		return ""
	})
}

// until requests an M again and again, until check finds nothing wrong with it.
func until[M mavlink.Message](ctx context.Context, o *Observer, check func(M) string) error {
	var lost error
	err := poll.Until(ctx, func(ctx context.Context) error {
		m, err := Request[M](ctx, o)
		if err != nil && o.ended.Err() != nil {
			lost = err
			return nil // no use in waiting
		}
		if err != nil {
			return err
		}
		if wrong := check(m); wrong != "" {
			return errors.New(wrong)
		}
		return nil
	})
	return errors.Join(err, lost)
}

// Version is the vehicle, release and commit, such as "ArduPlane 4.7.0 (1511f271)".
func (o *Observer) Version(ctx context.Context) (string, error) {
	heartbeat, err := Request[*apm.MessageHeartbeat](ctx, o)
	if err != nil {
		return "", err
	}
	version, err := Request[*apm.MessageAutopilotVersion](ctx, o)
	if err != nil {
		return "", err
	}
	return VersionIn(heartbeat, version), nil
}

// VersionIn is Observer.Version for messages that are at hand.
func VersionIn(heartbeat *apm.MessageHeartbeat, version *apm.MessageAutopilotVersion) string {
	name := "ArduPilot"
	switch {
	case heartbeat.Autopilot != apm.MAV_AUTOPILOT_ARDUPILOTMEGA:
		name = heartbeat.Autopilot.String()
	case heartbeat.Type == apm.MAV_TYPE_FIXED_WING:
		name = "ArduPlane"
	}
	v := version.FlightSwVersion
	name += fmt.Sprintf(" %d.%d.%d", byte(v>>24), byte(v>>16), byte(v>>8))
	name += [...]string{"-dev", "-alpha", "-beta", "-rc", ""}[(v&0xFF+1)/64]
	commit := strings.TrimRight(string(version.FlightCustomVersion[:]), "\x00")
	if commit != "" && !strings.ContainsFunc(commit, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsPrint(r) }) {
		name += " (" + commit + ")"
	}
	return name
}

// Armed reports what a new heartbeat says.
func (o *Observer) Armed(ctx context.Context) (bool, error) {
	heartbeat, err := Request[*apm.MessageHeartbeat](ctx, o)
	if err != nil {
		return false, err
	}
	return heartbeat.BaseMode&apm.MAV_MODE_FLAG_SAFETY_ARMED != 0, nil
}

// Simulated reports whether the firmware has a simulator built in.
func (o *Observer) Simulated(ctx context.Context) (bool, error) {
	_, err := o.Param(ctx, "SIM_SPEEDUP")
	if errors.Is(err, ErrNoParam) {
		return false, nil
	}
	return err == nil, err
}

// GPS returns the first receiver's current state.
func (o *Observer) GPS(ctx context.Context) (*apm.MessageGpsRawInt, error) {
	return Request[*apm.MessageGpsRawInt](ctx, o)
}

// EKF returns the estimator's current state.
func (o *Observer) EKF(ctx context.Context) (*apm.MessageEkfStatusReport, error) {
	return Request[*apm.MessageEkfStatusReport](ctx, o)
}

// Estimate returns where the autopilot believes that it is. That follows a
// single fix even while the estimator uses nothing: ask Took instead.
func (o *Observer) Estimate(ctx context.Context) (*apm.MessageGlobalPositionInt, error) {
	return Request[*apm.MessageGlobalPositionInt](ctx, o)
}
