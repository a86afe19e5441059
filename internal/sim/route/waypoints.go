package route

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

// parseWaypoints reads the text format of Mission Planner and MAVProxy. After
// its header, a line is: number, current, frame, command, seven parameters, autocontinue.
func parseWaypoints(text []byte) (m mission, err error) {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")
	for i, line := range lines {
		line, _, _ = strings.Cut(line, "#")
		cells := strings.Fields(line)
		if len(cells) == 0 || cells[0] == "QGC" {
			continue
		}
		var values [12]float64
		if len(cells) != len(values) {
			return m, fmt.Errorf("line %d has %d values, want %d between tabs or spaces", i+1, len(cells), len(values))
		}
		for j, cell := range cells {
			if values[j], err = strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64); err != nil || math.IsInf(values[j], 0) {
				return m, fmt.Errorf("line %d has %.40q, want a number", i+1, cell)
			} else if math.IsNaN(values[j]) { // MAVLink's "not set"
				values[j] = 0
			}
		}
		it := item{int(values[0]), common.MAV_CMD(values[3]), common.MAV_FRAME(values[2]), [7]float64(values[4:11])}
		// ArduPilot keeps home as item 0, above sea level. In a mission for PX4 that is an item like the others.
		if it.number == 0 && it.frame == common.MAV_FRAME_GLOBAL {
			m.homeAltM = it.params[6]
		} else if it.number != 0 || it.params[6] != 0 {
			m.items = append(m.items, it)
		}
	}
	return m, nil
}
