package route

import (
	"cmp"
	"fmt"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

// mission is what a ground station saves.
type mission struct {
	items    []item
	homeAltM float64 // above sea level; zero when unknown
	airspeed float64
}

// item is a MAVLink mission item.
type item struct {
	number  int // by which the ground station shows it, and a jump names it
	command common.MAV_CMD
	frame   common.MAV_FRAME
	params  [7]float64 // the last three are latitude, longitude and altitude
}

// route follows the mission through its jumps, until it ends, lands or starts
// to repeat for ever. A loiter counts as a waypoint. The take-off and commands
// that do not steer are left out, and the first change of speed holds throughout.
func (m mission) route(groundAltM float64) (r flight.Route, err error) {
	places, jumps := map[int]int{}, map[int]int{}
	for i, it := range m.items {
		places[it.number] = i
	}
	for i, done := 0, 0; i < len(m.items); i++ {
		if done++; done > 100*maxWaypoints {
			return r, fmt.Errorf("its jumps make more than %d waypoints", maxWaypoints)
		}
		switch it := m.items[i]; it.command {
		case common.MAV_CMD_NAV_WAYPOINT, common.MAV_CMD_NAV_SPLINE_WAYPOINT, common.MAV_CMD_NAV_LOITER_TURNS,
			common.MAV_CMD_NAV_LOITER_TIME, common.MAV_CMD_NAV_LOITER_TO_ALT, common.MAV_CMD_NAV_LOITER_UNLIM:
			if r.Waypoints, err = it.appendTo(r.Waypoints, cmp.Or(m.homeAltM, groundAltM)); err != nil {
				return r, err
			}
			if it.command == common.MAV_CMD_NAV_LOITER_UNLIM {
				i = len(m.items)
			}
		case common.MAV_CMD_DO_CHANGE_SPEED:
			if level := it.params[0] <= 1; level && r.Airspeed == 0 && it.params[1] > 0 {
				r.Airspeed = it.params[1]
			}
		case common.MAV_CMD_DO_JUMP:
			target, ok := places[int(it.params[0])]
			switch forever := it.params[1] < 0; {
			case !ok:
				return r, fmt.Errorf("item %d jumps to item %g, which is not there", it.number, it.params[0])
			case forever && target <= i:
				i = len(m.items)
			case forever || float64(jumps[i]) < it.params[1]:
				jumps[i]++
				i = target - 1
			}
		case common.MAV_CMD_NAV_RETURN_TO_LAUNCH, common.MAV_CMD_NAV_LAND, common.MAV_CMD_NAV_VTOL_LAND, common.MAV_CMD_DO_LAND_START:
			i = len(m.items)
		default:
		}
	}
	r.Airspeed = cmp.Or(r.Airspeed, m.airspeed)
	return r, nil
}

// appendTo adds the item's waypoint. As in ArduPilot, a position or an altitude of zero means "as before".
func (it item) appendTo(waypoints []flight.Waypoint, groundAltM float64) ([]flight.Waypoint, error) {
	w := flight.Waypoint{Point: geo.Point{Lat: it.params[4], Lon: it.params[5]}, HeightM: it.params[6]}
	if w.Point == (geo.Point{}) {
		return waypoints, nil
	}
	switch it.frame {
	case common.MAV_FRAME_GLOBAL, common.MAV_FRAME_GLOBAL_INT:
		w.HeightM -= groundAltM
	case common.MAV_FRAME_GLOBAL_RELATIVE_ALT, common.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT,
		common.MAV_FRAME_GLOBAL_TERRAIN_ALT, common.MAV_FRAME_GLOBAL_TERRAIN_ALT_INT:
	default:
		return nil, fmt.Errorf("item %d is in frame %d, want a latitude, a longitude and an altitude (frame 0, 3 or 10)", it.number, it.frame)
	}
	if it.params[6] == 0 && len(waypoints) > 0 {
		w.HeightM = waypoints[len(waypoints)-1].HeightM
	}
	if err := checkWaypoint(w); err != nil {
		return nil, fmt.Errorf("item %d %w", it.number, err)
	}
	return append(waypoints, w), nil
}
