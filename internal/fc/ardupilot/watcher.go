package ardupilot

import (
	"fmt"
	"strings"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
)

// watcher turns the autopilot's messages into one state for each new estimate.
type watcher struct {
	heartbeat apm.MessageHeartbeat
	ekf       apm.MessageEkfStatusReport
	fallback  bool // DCM is in command, and not the EKF
	reached   int
	texts     []string
	states    []flight.Autopilot
}

func (w *watcher) observe(f mavlink.Frame, waypoints int) {
	switch f.Name() { // decoding all the others would cost more than the flight model
	case "HEARTBEAT", "EKF_STATUS_REPORT", "STATUSTEXT", "MISSION_ITEM_REACHED", "GLOBAL_POSITION_INT":
	default:
		return
	}
	switch m := f.Message().(type) {
	case *apm.MessageHeartbeat:
		w.heartbeat = *m
	case *apm.MessageEkfStatusReport:
		w.ekf = *m
	case *apm.MessageStatustext:
		if w.texts = append(w.texts, m.Text); strings.HasPrefix(m.Text, "AHRS: ") && strings.HasSuffix(m.Text, " active") {
			w.fallback = strings.Contains(m.Text, "DCM")
		}
	case *apm.MessageMissionItemReached:
		if int(m.Seq) <= waypoints {
			w.reached++
		}
	case *apm.MessageGlobalPositionInt:
		w.states, w.texts = append(w.states, w.state(m)), nil
	}
}

func (w *watcher) onMission() bool {
	return w.heartbeat.BaseMode&apm.MAV_MODE_FLAG_SAFETY_ARMED != 0 && w.heartbeat.CustomMode == uint32(apm.PLANE_MODE_AUTO)
}

func (w *watcher) healthy() bool {
	return w.ekf.Flags&(apm.EKF_POS_HORIZ_ABS|apm.EKF_CONST_POS_MODE|apm.EKF_GPS_GLITCHING) == apm.EKF_POS_HORIZ_ABS && !w.fallback
}

func (w *watcher) state(m *apm.MessageGlobalPositionInt) flight.Autopilot {
	status := fmt.Sprintf("EKF flags %d", w.ekf.Flags)
	if w.fallback {
		status += ", DCM active"
	}
	if !w.onMission() {
		status += fmt.Sprintf(", %s, base_mode %d", apm.PLANE_MODE(w.heartbeat.CustomMode), w.heartbeat.BaseMode)
	}
	return flight.Autopilot{
		At: time.Duration(m.TimeBootMs) * time.Millisecond, Position: geo.FromE7(m.Lat, m.Lon), AltM: float64(m.Alt) / 1000,
		Navigating: w.onMission() && w.healthy(), Status: status,
		PositionInnovation: float64(w.ekf.PosHorizVariance), VelocityInnovation: float64(w.ekf.VelocityVariance),
		Reached: w.reached, Texts: w.texts,
	}
}
