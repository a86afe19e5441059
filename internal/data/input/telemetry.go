// Package input owns the formats of a user's flight data: data_imu.csv, the
// stills' ground truth, and the video. Whatever is wrong with one is a usage error.
package input

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/base/exit"
	"tierloop/internal/data/table"
)

// MaxRows is the most that data_imu.csv may have: more than five hours at 50 Hz.
const MaxRows = 1_000_000

const (
	radian  = math.Pi / 180 // in a degree
	maxStep = 10 * time.Second

	bootColumn = "timestamp(ms)"
	timeColumn = "Time"
	yawColumn  = "ATTITUDE.yaw"
	imu        = "SCALED_IMU2."
	position   = "GLOBAL_POSITION_INT."
)

// channel is a column that is copied into a row, after division by its scale.
type channel struct {
	name      string
	field     *float64
	scale     float64
	low, high float64 // in the file's unit
}

// channels returns the columns before and after the latitude and longitude.
func channels(row *flight.Row) (before, after []channel) {
	for _, sensor := range []struct {
		name string
		axes *[3]float64
	}{{"acc", &row.Acc}, {"gyro", &row.Gyro}, {"mag", &row.Mag}} {
		for i, axis := range []string{"x", "y", "z"} {
			before = append(before, channel{imu + axis + sensor.name, &sensor.axes[i], 1, math.MinInt16, math.MaxInt16})
		}
	}
	return before, []channel{
		{position + "alt", &row.AltM, 1000, -1e6, 1e8},
		{position + "relative_alt", &row.RelativeAltM, 1, -1e4, 2e4},
		{position + "vx", &row.Velocity[0], 100, math.MinInt16, math.MaxInt16},
		{position + "vy", &row.Velocity[1], 100, math.MinInt16, math.MaxInt16},
		{position + "vz", &row.Velocity[2], 100, math.MinInt16, math.MaxInt16},
		{position + "hdg", &row.HeadingDeg, 100, 0, 36000},
	}
}

// optionalChannels are the columns that a recording may lack. Its yaw, when it has one, is the row's heading.
func optionalChannels(row *flight.Row, yawDeg *float64) []channel {
	return []channel{
		{"ATTITUDE.roll", &row.RollDeg, radian, -3.2, 3.2},
		{"ATTITUDE.pitch", &row.PitchDeg, radian, -1.6, 1.6},
		{yawColumn, yawDeg, radian, -3.2, 6.3},
		{"VFR_HUD.airspeed", &row.Airspeed, 1, -10, 400},
	}
}

func telemetryHeader() []string {
	before, after := channels(new(flight.Row))
	header := []string{bootColumn, timeColumn}
	for _, c := range before {
		header = append(header, c.name)
	}
	header = append(header, position+"lat", position+"lon")
	for _, c := range after {
		header = append(header, c.name)
	}
	return header
}

// ReadTelemetry reads data_imu.csv. Its first row is at time zero. An optional column of
// attitude or airspeed counts only if every row fills it; warn hears of one that only some do.
func ReadTelemetry(path string, warn func(string)) ([]flight.Row, error) {
	var columns []table.Column
	for _, name := range telemetryHeader() {
		columns = append(columns, table.Column{Name: name, Aliases: []string{name[strings.IndexByte(name, '.')+1:]}, Optional: name == timeColumn})
	}
	var row flight.Row
	var yawDeg float64
	optional := optionalChannels(&row, &yawDeg)
	for _, c := range optional {
		columns = append(columns, table.Column{Name: c.name, Optional: true})
	}
	t, err := table.Open(path, columns...)
	if err != nil {
		return nil, err
	}
	defer t.Close()

	var rows []flight.Row
	var start float64
	clock, perSecond := timeColumn, 1.0
	if t.Index(timeColumn) < 0 { // as UAV Log Viewer exports it
		clock, perSecond = bootColumn, 1000
	}
	before, after := channels(&row)
	required := append(before, after...)
	var yaws []float64
	filled := map[string]int{} // rows, by optional column
	for r, err := range t.Rows() {
		if err != nil {
			return nil, err
		}
		seconds := r.Number(clock, -1e10*perSecond, 1e10*perSecond) / perSecond
		if len(rows) == 0 {
			start = seconds
		}
		row.At = time.Duration(math.Round((seconds-start)*1e6)) * time.Microsecond
		row.BootMS = r.Number(bootColumn, 0, 1e13)
		row.Position = point(r, position+"lat", position+"lon")
		for _, c := range required {
			*c.field = r.Number(c.name, c.low, c.high) / c.scale
		}
		for _, c := range optional {
			if r.Has(c.name) {
				*c.field = r.Number(c.name, c.low, c.high) / c.scale
				filled[c.name]++
			}
		}
		if len(rows) > 0 {
			checkStep(r, clock, row.At-rows[len(rows)-1].At)
		}
		if len(rows) == MaxRows {
			r.Failf("more than %d rows: cut the flight", MaxRows)
		}
		if r.Err() != nil {
			return nil, r.Err()
		}
		rows, yaws = append(rows, row), append(yaws, yawDeg)
	}
	if len(rows) < 2 {
		return nil, t.Errorf(0, "one row is no flight: want at least two")
	}
	for _, c := range optional {
		switch count := filled[c.name]; {
		case count == len(rows) && c.name == yawColumn:
			for i := range rows {
				rows[i].HeadingDeg = math.Mod(yaws[i]+360, 360)
			}
		case count > 0 && count < len(rows):
			warn(fmt.Sprintf("%s: %s is left out, since it is empty in %d of %d rows: fill it in all", path, c.name, len(rows)-count, len(rows)))
			for i := range rows {
				row = rows[i]
				*c.field = 0 // of row
				rows[i] = row
			}
		}
	}
	return rows, nil
}

func checkStep(r *table.Row, clock string, step time.Duration) {
	switch {
	case step <= 0:
		r.Failf("%s is %s, which is not after the row before: sort the rows by %[1]s and remove duplicates", clock, r.Text(clock))
	case step > maxStep:
		r.Failf("%s is %s, %v after the row before: want seconds, and gaps of at most %v", clock, r.Text(clock), step, maxStep)
	}
}

func point(r *table.Row, lat, lon string) geo.Point {
	p := geo.Point{Lat: r.Degrees(lat, "NS"), Lon: r.Degrees(lon, "EW")}
	if p == (geo.Point{}) {
		r.Failf("the position is 0, 0, which is what a GPS without a fix reports: remove the row")
	}
	return p
}

// WriteTelemetry writes data_imu.csv, with the optional columns if any row has an attitude or an airspeed.
func WriteTelemetry(w io.Writer, rows []flight.Row) error {
	out := bufio.NewWriter(w)
	header := telemetryHeader()
	var row flight.Row
	var yawDeg float64
	before, after := channels(&row)
	if slices.ContainsFunc(rows, func(r flight.Row) bool { return r.RollDeg != 0 || r.PitchDeg != 0 || r.Airspeed != 0 }) {
		for _, c := range optionalChannels(&row, &yawDeg) {
			header, after = append(header, c.name), append(after, c)
		}
	}
	_, _ = out.WriteString(strings.Join(header, ",") + "\n") // Flush reports the first failure
	var line []byte
	cell := func(value float64) { line = append(appendDecimal(line, value), ',') }
	plain := slices.Concat(before, after)
	for _, row = range rows {
		yawDeg, line = math.Remainder(row.HeadingDeg, 360), line[:0]
		for _, c := range plain {
			if value := *c.field * c.scale; !(value >= c.low && value <= c.high) {
				return exit.Errorf(exit.Usage, "%s is %g at %.1f s of the flight, want %g to %g", c.name, value, row.At.Seconds(), c.low, c.high)
			}
		}
		cell(row.BootMS)
		cell(row.At.Seconds())
		for _, c := range before {
			cell(*c.field * c.scale)
		}
		cell(row.Position.Lat)
		cell(row.Position.Lon)
		for _, c := range after {
			cell(*c.field * c.scale)
		}
		_, _ = out.Write(append(line[:len(line)-1], '\n'))
	}
	return out.Flush()
}

func decimal(value float64) string { return string(appendDecimal(nil, value)) }

// appendDecimal stops at seven places, which hides what scaling added.
func appendDecimal(text []byte, value float64) []byte {
	return strconv.AppendFloat(text, math.Round(value*1e7)/1e7, 'f', -1, 64)
}
