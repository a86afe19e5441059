// Package input owns the formats of a user's flight data: data_imu.csv, the
// stills' ground truth, and the video. Whatever is wrong with one is a usage error.
package input

import (
	"encoding/csv"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/data/table"
)

const (
	maxRows = 1_000_000 // more than a day at 10 Hz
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
	const radian = math.Pi / 180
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

// ReadTelemetry reads data_imu.csv. Its first row is at time zero.
func ReadTelemetry(path string) ([]flight.Row, error) {
	var columns []table.Column
	for _, name := range telemetryHeader() {
		columns = append(columns, table.Column{Name: name, Aliases: []string{name[strings.IndexByte(name, '.')+1:]}})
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
	before, after := channels(&row)
	plain := append(before, after...)
	for r, err := range t.Rows() {
		if err != nil {
			return nil, err
		}
		seconds := r.Number(timeColumn, -1e10, 1e10)
		if len(rows) == 0 {
			start = seconds
		}
		row.At = time.Duration(math.Round((seconds-start)*1e6)) * time.Microsecond
		row.BootMS = r.Number(bootColumn, 0, 1e13)
		row.Position = point(r, position+"lat", position+"lon")
		for _, c := range plain {
			*c.field = r.Number(c.name, c.low, c.high) / c.scale
		}
		for _, c := range optional {
			if r.Has(c.name) {
				*c.field = r.Number(c.name, c.low, c.high) / c.scale
			}
		}
		if r.Has(yawColumn) {
			row.HeadingDeg = math.Mod(yawDeg+360, 360)
		}
		if len(rows) > 0 {
			checkStep(r, row.At-rows[len(rows)-1].At)
		}
		if len(rows) == maxRows {
			r.Failf("more than %d rows: cut the flight", maxRows)
		}
		if r.Err() != nil {
			return nil, r.Err()
		}
		rows = append(rows, row)
	}
	if len(rows) < 2 {
		return nil, t.Errorf(0, "one row is no flight: want at least two")
	}
	return rows, nil
}

func checkStep(r *table.Row, step time.Duration) {
	switch {
	case step <= 0:
		r.Failf("%s is %s, which is not after the row before: sort the rows by %[1]s and remove duplicates", timeColumn, r.Text(timeColumn))
	case step > maxStep:
		r.Failf("%s is %s, %v after the row before: want seconds, and gaps of at most %v", timeColumn, r.Text(timeColumn), step, maxStep)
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
	out := csv.NewWriter(w)
	header := telemetryHeader()
	var row flight.Row
	var yawDeg float64
	before, after := channels(&row)
	if slices.ContainsFunc(rows, func(r flight.Row) bool { return r.RollDeg != 0 || r.PitchDeg != 0 || r.Airspeed != 0 }) {
		for _, c := range optionalChannels(&row, &yawDeg) {
			header, after = append(header, c.name), append(after, c)
		}
	}
	_ = out.Write(header) // Error reports the first failure
	for _, row = range rows {
		yawDeg = math.Remainder(row.HeadingDeg, 360)
		cells := []string{decimal(row.BootMS), decimal(row.At.Seconds())}
		for _, c := range before {
			cells = append(cells, decimal(*c.field*c.scale))
		}
		cells = append(cells, decimal(row.Position.Lat), decimal(row.Position.Lon))
		for _, c := range after {
			cells = append(cells, decimal(*c.field*c.scale))
		}
		_ = out.Write(cells)
	}
	out.Flush()
	return out.Error()
}

// decimal stops at seven places, which hides what scaling added.
func decimal(value float64) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(value, 'f', 7, 64), "0"), ".")
}
