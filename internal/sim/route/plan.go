package route

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

// planItem is an item of QGroundControl's .plan file.
type planItem struct {
	Type            string
	Command, Frame  uint32
	DoJumpID        int
	Params          [7]float64
	Coordinate      []float64 // before version 3.3, in place of the last three Params
	ComplexItemType string
	Transects       struct{ Items []planItem } `json:"TransectStyleComplexItem"`
}

func parsePlan(text []byte) (m mission, err error) {
	var plan struct {
		FileType string
		Mission  struct {
			CruiseSpeed         float64
			PlannedHomePosition [3]float64
			Items               []planItem
		}
	}
	if err := json.Unmarshal(text, &plan); err != nil {
		return m, fmt.Errorf("not a QGroundControl plan: %w", err)
	}
	if plan.FileType != "Plan" {
		return m, errors.New(`not a QGroundControl plan: its fileType is not "Plan"`)
	}
	m.airspeed, m.homeAltM = plan.Mission.CruiseSpeed, plan.Mission.PlannedHomePosition[2]
	for _, p := range plan.Mission.Items {
		switch {
		case p.Type != "ComplexItem":
			m.items = append(m.items, p.item())
		case len(p.Transects.Items) > 0: // a survey or a corridor scan
			for _, part := range p.Transects.Items {
				m.items = append(m.items, part.item())
			}
		case p.ComplexItemType == "fwLandingPattern" || p.ComplexItemType == "vtolLandingPattern":
			m.items = append(m.items, item{command: common.MAV_CMD_DO_LAND_START})
		default:
			return m, fmt.Errorf("its %.40q pattern is saved without waypoints: upload the plan, download it and save that", p.ComplexItemType)
		}
	}
	return m, nil
}

func (p planItem) item() item {
	copy(p.Params[4:], p.Coordinate)
	return item{p.DoJumpID, common.MAV_CMD(p.Command), common.MAV_FRAME(p.Frame), p.Params}
}
