package flightlog

import (
	"math"
	"slices"
	"strings"

	"tierloop/internal/data/table"
)

// rowClocks are the columns that may hold a row's time, with the milliseconds in their unit.
var rowClocks = []struct {
	column string
	ms     float64
}{{"timestamp(ms)", 1}, {"Time", 1000}, {"timestamp", 1000}}

// csvColumns are named MESSAGE.field, or MESSAGE[0].field for the first of several sensors.
func csvColumns() (columns []table.Column) {
	for _, clock := range rowClocks {
		columns = append(columns, table.Column{Name: clock.column, Optional: true})
	}
	add := func(message, field string, bare bool) {
		column := table.Column{Name: message + "." + field, Aliases: []string{message + "[0]." + field}, Optional: true}
		if bare {
			column.Aliases = append(column.Aliases, field)
		}
		columns = append(columns, column)
	}
	for _, s := range sources {
		for _, field := range s.fields {
			add(s.message, field, s.message == mavlinkPosition || s.message == "SCALED_IMU2") // as data_imu.csv may have them
		}
		for _, clock := range clocks {
			add(s.message, strings.TrimPrefix(clock.field, s.message+"."), false)
		}
	}
	return columns
}

// readCSV reads what UAV Log Viewer and mavlogdump export. A row without a message's cells does not have that message.
func (c *collector) readCSV(path string) error {
	t, err := table.Open(path, csvColumns()...)
	if err != nil {
		return err
	}
	defer t.Close()
	var bound []binding
	for i, s := range sources {
		if !slices.ContainsFunc(sources[:i], func(other source) bool { return other.message == s.message }) {
			bound = append(bound, bind(s.message, func(field string) int { return t.Index(s.message + "." + field) })...)
		}
	}
	// Messages are timed all by their own clocks, or all by their rows'.
	clock, clockMS := -1, 0.0
	if slices.ContainsFunc(bound, func(b binding) bool { return b.clock < 0 && sources[b.source].quantity < tilt }) {
		for _, candidate := range rowClocks {
			if clock < 0 {
				clock, clockMS = t.Index(candidate.column), candidate.ms
			}
		}
		if clock < 0 {
			return t.Errorf(0, "the header has no column timestamp(ms), Time or timestamp")
		}
		for i := range bound {
			bound[i].clock, bound[i].clockMS = clock, clockMS
		}
	}

	var startMS float64
	lat := t.Index(mavlinkPosition + ".lat")
	for r, err := range t.Rows() {
		if err != nil {
			return err
		}
		for _, b := range bound {
			if !slices.ContainsFunc(b.places, r.HasAt) {
				continue
			}
			ms, v := b.read(r.NumberAt)
			if clock >= 0 && (ms < 0 || ms >= 1e12) && startMS == 0 { // a date, or a count towards some event
				startMS = ms
			}
			// UAV Log Viewer turns these into degrees and metres, and leaves the rest of the message as it is.
			if s := &sources[b.source]; s.message == mavlinkPosition && r.HasAt(lat) && math.Abs(r.NumberAt(lat)) <= 90 {
				switch s.quantity {
				case position:
					v[0], v[1] = v[0]*1e7, v[1]*1e7
				case height:
					v[0] *= 1000
				}
			}
			if r.Err() != nil {
				return r.Err()
			} else if err := c.add(0, b.source, ms-startMS, v); err != nil {
				return t.Errorf(r.Line, "%w", err)
			}
		}
	}
	return nil
}
