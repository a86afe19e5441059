package flightlog_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	"tierloop/internal/base/exit"
	"tierloop/internal/data/flightlog"
	"tierloop/internal/data/input"
	"tierloop/internal/test/autopilotlog"
	"tierloop/internal/test/testenv"
)

func read(t *testing.T, name string, content []byte) (flightlog.Log, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testenv.Check(t, os.WriteFile(path, content, 0o600))
	log, err := flightlog.Read(t.Context(), path)
	if err != nil && (exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), name)) {
		t.Errorf("%v: want exit code 2, and the file's name", err)
	}
	return log, err
}

func numbers(r flight.Row) []float64 {
	return slices.Concat([]float64{r.BootMS}, r.Acc[:], r.Gyro[:], r.Mag[:], []float64{r.Position.Lat, r.Position.Lon, r.AltM, r.RelativeAltM},
		r.Velocity[:], []float64{r.RollDeg, r.PitchDeg, r.HeadingDeg, r.Airspeed})
}

// near allows for the 32-bit floats of a log.
func near(a, b flight.Row) bool {
	return a.At == b.At && geo.Distance(a.Position, b.Position) < 0.001 &&
		slices.EqualFunc(numbers(a), numbers(b), func(x, y float64) bool { return math.Abs(x-y) < 1e-3 })
}

func wantRows(t *testing.T, what string, got flightlog.Log, want []flight.Row) {
	t.Helper()
	if len(got.Rows) != len(want) {
		t.Fatalf("%s: %d rows, want %d", what, len(got.Rows), len(want))
	}
	for i := range want {
		if !near(got.Rows[i], want[i]) {
			t.Fatalf("%s: row %d is\n%+v, want\n%+v", what, i, got.Rows[i], want[i])
		}
	}
}

// randomRows are anywhere on Earth, in the steps of MAVLink's integers.
func randomRows(seed uint64, count int) []flight.Row {
	random := rand.New(rand.NewPCG(seed, 0))
	within := func(limit int, step float64) float64 { return float64(random.IntN(2*limit)-limit) * step }
	three := func(step float64) [3]float64 {
		return [3]float64{within(8000, step), within(8000, step), within(8000, step)}
	}
	rows, ms := make([]flight.Row, count), 0
	for i := range rows {
		rows[i] = flight.Row{
			At: time.Duration(ms) * time.Millisecond, BootMS: float64(50_000 + ms), Acc: three(1), Gyro: three(1), Mag: three(1), Velocity: three(0.01),
			Position: geo.Point{Lat: within(9e8, 1e-7), Lon: within(1e9, 1.7e-7)}, AltM: within(9e5, 1e-3), RelativeAltM: 1000 + within(9e5, 1e-3),
			RollDeg: within(179, 1), PitchDeg: within(89, 1), HeadingDeg: 180 + within(179, 1), Airspeed: 50 + within(50, 1),
		}
		rows[i].Position = geo.FromE7(rows[i].Position.E7())
		ms += 1 + random.IntN(200)
	}
	return rows
}

func tlogOf(from mavlink.Address, rows []flight.Row) []byte {
	var file bytes.Buffer
	testenv.Must(0, autopilotlog.Tlog(&file, from, rows, 1))
	return file.Bytes()
}

func logsOf(rows []flight.Row) map[string][]byte {
	var dataflash, export bytes.Buffer
	testenv.Must(0, autopilotlog.DataFlash(&dataflash, rows, 1))
	testenv.Must(0, input.WriteTelemetry(&export, rows))
	return map[string][]byte{"f.tlog": tlogOf(mavlink.Autopilot, rows), "f.BIN": dataflash.Bytes(), "f.csv": export.Bytes()}
}

func TestEveryFormatGivesBackItsRows(t *testing.T) {
	for seed := range uint64(10) {
		want := randomRows(seed, 50)
		for name, content := range logsOf(want) {
			wantRows(t, fmt.Sprint(name, ", seed ", seed), testenv.Must(read(t, name, content)), want)
			wantRows(t, name+" without its extension", testenv.Must(read(t, "log", content)), want)
		}
	}
}

// Beside each log in the folder is LOG.rows.csv, which testdata/pymavlink_rows.py wrote for it.
func TestRealLogsReadAsPymavlinkReadsThem(t *testing.T) {
	references := testenv.Must(filepath.Glob(filepath.Join(testenv.Optional(t, "TEST_FLIGHT_LOGS"), "*.rows.csv")))
	if len(references) == 0 {
		t.Fatal("TEST_FLIGHT_LOGS holds no *.rows.csv")
	}
	for _, reference := range references {
		name := strings.TrimSuffix(reference, ".rows.csv")
		log := testenv.Must(flightlog.Read(t.Context(), name))
		want := testenv.Must(csv.NewReader(bytes.NewReader(testenv.Must(os.ReadFile(reference)))).ReadAll())
		if len(log.Rows) != len(want) {
			t.Fatalf("%s: %d rows, want %d", name, len(log.Rows), len(want))
		}
		for i, row := range log.Rows {
			for column, got := range numbers(row) {
				if math.Abs(got-testenv.Must(strconv.ParseFloat(want[i][column], 64))) > 1e-9+1e-11*math.Abs(got) {
					t.Fatalf("%s: row %d, column %d is %v, want %s", name, i, column, got, want[i][column])
				}
			}
		}
		if err := input.CheckTelemetry(flightlog.Parts(log.Rows, flightlog.AirborneM)[0]); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestACutLogLosesOnlyWhatWasCut(t *testing.T) {
	want := randomRows(1, 60)
	for _, name := range []string{"f.tlog", "f.BIN"} {
		whole, random := logsOf(want)[name], rand.New(rand.NewPCG(1, 1))
		for range 40 {
			from := len(whole)/4 + random.IntN(len(whole)/2)
			to := from + 1 + random.IntN(30)
			if random.IntN(2) == 0 {
				to = len(whole)
			}
			log := testenv.Must(read(t, name, slices.Concat(whole[:from], whole[to:])))
			same := 0
			for _, row := range log.Rows {
				if slices.ContainsFunc(want, func(w flight.Row) bool { return near(row, w) }) {
					same++
				}
			}
			// What is left of a row's messages is filled in from its neighbours'.
			if kept := len(want) * (len(whole) - to + from) / len(whole); same < len(log.Rows)-2 || same < kept-5 {
				t.Errorf("%s without bytes %d to %d: %d of %d rows are right, want about %d", name, from, to, same, len(log.Rows), kept)
			}
		}
	}
}

func TestRandomDamageGivesAnErrorOrRowsInOrder(t *testing.T) {
	for name, whole := range logsOf(randomRows(2, 20)) {
		for seed := range uint64(150) {
			content, random := slices.Clone(whole), rand.New(rand.NewPCG(seed, 2))
			for range 1 + random.IntN(20) {
				content[random.IntN(len(content))] = byte(random.Uint32())
			}
			log, _ := read(t, name, content)
			for i, row := range log.Rows {
				if i > 0 && row.At <= log.Rows[i-1].At || slices.ContainsFunc(numbers(row), math.IsNaN) {
					t.Fatalf("%s, seed %d: row %d is %+v", name, seed, i, row)
				}
			}
		}
	}
}

func TestATlogsOtherSendersAndRestarts(t *testing.T) {
	want, short := randomRows(3, 200), randomRows(4, 10)
	flown := tlogOf(mavlink.Autopilot, want)
	for what, c := range map[string]struct {
		content []byte
		note    string
	}{
		"a restart after it": {slices.Concat(flown, tlogOf(mavlink.Autopilot, short)), "2 vehicles or starts"},
		"another vehicle":    {slices.Concat(tlogOf(mavlink.Address{System: 2, Component: 1}, short), flown), "2 vehicles or starts"},
		"a gimbal":           {slices.Concat(tlogOf(mavlink.Address{System: 1, Component: 154}, short), flown), "read RAW_IMU"},
		"a second link":      {slices.Concat(flown, tlogOf(mavlink.Autopilot, want[190:])), "read RAW_IMU"},
		"noise":              {slices.Concat([]byte("noise"), flown), "damaged: skipped bytes: 5"},
	} {
		log := testenv.Must(read(t, "f.tlog", c.content))
		if wantRows(t, what, log, want); !strings.Contains(strings.Join(log.Notes, "\n"), c.note) {
			t.Errorf("%s: %q", what, log.Notes)
		}
	}
}

func TestExportsWithOneMessageARow(t *testing.T) {
	const imu = "RAW_IMU.xacc,RAW_IMU.yacc,RAW_IMU.zacc,RAW_IMU.xgyro,RAW_IMU.ygyro,RAW_IMU.zgyro"
	position := strings.ReplaceAll("G.lat,G.lon,G.alt,G.relative_alt,G.hdg", "G", "GLOBAL_POSITION_INT")
	for what, content := range map[string]string{
		"mavlogdump's, by date": "timestamp," + imu + "," + position + `
1700000000.0,0,0,-1000,1,2,3,0,0,0,0,0
1700000000.5,,,,,,,100000000,1799999990,200000,50000,35000
1700000001.0,0,0,-1000,1,2,3,,,,,
1700000001.25,0,0,-1000,1,2,3,,,,,
1700000001.5,,,,,,,100000000,-1799999970,204000,54000,3000`,
		"UAV Log Viewer's of DataFlash": `timestamp(ms),IMU[0].AccX,IMU[0].AccY,IMU[0].AccZ,IMU[0].GyrX,IMU[0].GyrY,IMU[0].GyrZ,POS.Lat,POS.Lng,POS.Alt,POS.RelHomeAlt,ATT.Yaw
0,0,0,-9.80665,0.001,0.002,0.003,,,,,
500,,,,,,,10,179.999999,200,50,350
1000,0,0,-9.80665,0.001,0.002,0.003,,,,,
1250,0,0,-9.80665,0.001,0.002,0.003,,,,,
1500,,,,,,,10,-179.999997,204,54,30`,
	} {
		log, err := read(t, "f.csv", []byte(content))
		testenv.Check(t, err)
		got := log.Rows[0]
		if len(log.Rows) != 2 || got.At != time.Second || math.Abs(got.Position.Lon+179.999999) > 1e-9 || math.Abs(got.HeadingDeg-10) > 1e-9 ||
			math.Abs(got.RelativeAltM-52) > 1e-9 || math.Abs(got.Acc[2]+1000) > 1e-9 || math.Abs(got.Velocity[1]-0.4386) > 1e-3 || got.Velocity[2] != -4 {
			t.Errorf("%s: %+v", what, log)
		}
	}
}

func TestWhatIsNoLogIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"f.tlog", "", "no message of an autopilot"},
		{"f.bin", "hello", "no message of an autopilot"},
		{"f.ulg", "ULog\x01\x12\x35", "PX4 ULog"},
		{"f.log", "FMT, 128, 89", "give the .bin"},
		{"f.csv", "a,b\n1,2\n", "no header row"},
		{"f.csv", "timestamp(ms),lat,lon,alt\n1,2,3,4\n", "it has no IMU: want one of HIGHRES_IMU.xacc"},
		{"f.csv", "lat,lon,alt\n2,3,4\n", "no column timestamp(ms)"},
		{"f.csv", "Time,lat,lon,alt\n1,2,,4\n", "f.csv:2: lon is empty"},
	} {
		_, err := read(t, c[0], []byte(c[1]))
		testenv.WantError(t, err, c[2])
	}
}

func TestNoRowsAreMadeUpInAGap(t *testing.T) {
	rows := randomRows(5, 200)
	log := testenv.Must(read(t, "f.tlog", tlogOf(mavlink.Autopilot, slices.Concat(rows[:50], rows[150:]))))
	if parts := flightlog.Parts(log.Rows, flightlog.AirborneM); len(parts) != 2 || len(parts[0]) != 50 || len(parts[1]) != 50 {
		t.Errorf("%d parts of %d rows", len(parts), len(log.Rows))
	}
}
