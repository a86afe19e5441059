package route

import (
	"bytes"
	"fmt"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/base/exit"
	"tierloop/internal/data/table"
)

const maxFileMiB = 16

// Read returns the route in a file, which it tells by its content:
// QGroundControl's .plan, Mission Planner's .waypoints, or a CSV list with the
// columns lat, lon and height. Altitudes above sea level count from the
// mission's home or, where that has none, from groundAltM. The Airspeed is zero
// when the file gives none. The route passes Check, and every error is a usage error.
func Read(path string, groundAltM float64) (flight.Route, error) {
	text, err := table.ReadText(path, maxFileMiB)
	if err != nil {
		return flight.Route{}, err
	}
	var parse func([]byte) (mission, error)
	switch start := bytes.TrimSpace(text); {
	case bytes.HasPrefix(start, []byte("{")):
		parse = parsePlan
	case bytes.HasPrefix(start, []byte("QGC WPL")):
		parse = parseWaypoints
	default:
		return readList(path)
	}
	m, err := parse(text)
	if err != nil {
		return flight.Route{}, inFile(path, err)
	}
	r, err := m.route(groundAltM)
	if err != nil {
		return flight.Route{}, inFile(path, err)
	}
	return r, inFile(path, Check(r))
}

func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return exit.With(exit.Usage, fmt.Errorf("%s: %w", path, err))
}

func readList(path string) (r flight.Route, err error) {
	t, err := table.Open(path,
		table.Column{Name: "lat", Aliases: []string{"latitude", "lat_deg"}},
		table.Column{Name: "lon", Aliases: []string{"longitude", "lng", "long", "lon_deg"}},
		table.Column{Name: "height", Aliases: []string{"height_m", "agl", "agl_m", "relative_alt"}})
	if err != nil {
		return r, err
	}
	defer t.Close()
	for row, err := range t.Rows() {
		if err != nil {
			return r, err
		}
		r.Waypoints = append(r.Waypoints, flight.Waypoint{
			Point:   geo.Point{Lat: row.Degrees("lat", "NS"), Lon: row.Degrees("lon", "EW")},
			HeightM: row.Number("height", minHeightM, maxHeightM),
		})
		if row.Err() != nil {
			return r, row.Err()
		}
	}
	return r, inFile(path, Check(r))
}
