package input_test

import (
	"slices"
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/data/input"
	"tierloop/internal/test/autopilotlog"
	"tierloop/internal/test/testenv"
)

func TestAViewersExportIsTimedByTheAutopilotsClock(t *testing.T) {
	rows := testenv.Must(input.ReadTelemetry("testdata/no-time-column.csv", nil))
	if err := input.CheckTelemetry(rows); err != nil || rows[0].At != 0 || rows[7].At != 700*time.Millisecond || rows[7].BootMS != 60700 {
		t.Errorf("%+v: %v", rows, err)
	}
}

func TestAFileInSIUnitsContradictsItself(t *testing.T) {
	err := input.CheckTelemetry(testenv.Must(input.ReadTelemetry("testdata/si-units.csv", nil)))
	testenv.WantError(t, err, "want them in cm/s", "want the first in mm", "want centidegrees", "want milli-g")
}

func TestEachWrongColumnIsFoundAlone(t *testing.T) {
	sound := autopilotlog.Rows(autopilotlog.Conditions(1), time.Minute)
	scale := func(v *[3]float64, by float64) { v[0], v[1], v[2] = v[0]*by, v[1]*by, v[2]*by }
	for _, c := range []struct {
		want   string // empty for what a sound recording may have
		change func(i int, r *flight.Row)
	}{
		{"", func(int, *flight.Row) {}},
		{"", func(i int, r *flight.Row) { r.Position = sound[i/25*25].Position }},
		{"", func(_ int, r *flight.Row) { r.HeadingDeg, r.Acc, r.Gyro = 0, [3]float64{}, [3]float64{} }},
		{"", func(i int, r *flight.Row) { r.AltM += float64(i) / 100 }},
		{"the position jumps by 44", func(i int, r *flight.Row) { r.Position.Lat -= float64(min(i/700, 1) * 40) }},
		{"want them in cm/s", func(_ int, r *flight.Row) { scale(&r.Velocity, 0.01) }},
		{"want north and east", func(_ int, r *flight.Row) { r.Velocity[0], r.Velocity[1] = r.Velocity[1], r.Velocity[0] }},
		{"want the first in mm", func(_ int, r *flight.Row) { r.AltM /= 1000 }},
		{"the second in m", func(_ int, r *flight.Row) { r.RelativeAltM *= 100 }},
		{"want centidegrees", func(_ int, r *flight.Row) { r.HeadingDeg /= 100 }},
		{"want milli-g", func(_ int, r *flight.Row) { scale(&r.Acc, 0.00981) }},
		{"want mrad/s", func(_ int, r *flight.Row) { scale(&r.Gyro, 0.001) }},
		{"Time spans 60.0 s, and timestamp(ms) 0.1 s", func(_ int, r *flight.Row) { r.BootMS /= 1000 }},
	} {
		rows := slices.Clone(sound)
		for i := range rows {
			c.change(i, &rows[i])
		}
		if err := input.CheckTelemetry(rows); c.want != "" {
			testenv.WantError(t, err, c.want)
		} else if err != nil {
			t.Error(err)
		}
	}
}
